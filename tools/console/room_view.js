// The room: the map, with counts that filter it and actions on what is selected.
import {nodeActionButtons} from './actions.js';
import {stampOf} from './cells.js';
import {colourings} from './colouring.js';
import {h, put} from './dom.js';
import {get} from './hub.js';
import {incidentNotice} from './incident_view.js';
import {RoomMap} from './map.js';
import {option, urlOf, urlWith} from './place.js';
import {badge, counted, fold, heading, mono, notice, number, panel, quiet, setLink, table, tabs,
  watts} from './widgets.js';

/** @typedef {import('./colouring.js').Room} Room */
/** @typedef {import('./colouring.js').Colouring} Colouring */

const mostIncidents = 3;

/** @param {string} set */
async function xnamesIn(set) {
  const hits = set ? await get('/search', {text: set}) : [];
  const hit = hits.find((/** @type {any} */ one) => one.kind === 'node' || one.kind === 'nodes');
  return set ? new Set(hit ? hit.xnames ?? [hit.xname] : []) : null;
}

/**
 * @param {Room} room
 * @param {number} node
 */
function describe(room, node) {
  const jobs = room.jobs.filter((job) => job.nodes.includes(node)).map((job) => `job ${job.id}`);
  const reading = room.watts?.[node];
  return [room.names[node], room.xnames[node], room.states[Number(room.state[node])],
    room.healths[Number(room.health[node])], room.failing[node] === '1' && 'failing',
    reading != null && watts(reading), ...jobs].filter(Boolean).join(' · ');
}

/**
 * @param {Colouring} colouring
 * @param {string[]} wanted
 * @param {(node: number) => boolean} isCounted
 */
function legend({classes, classOf}, wanted, isCounted) {
  const counts = classes.map(() => 0);
  classOf.forEach((kind, node) => counts[kind] += Number(isCounted(node)));
  return classes.map((kind, index) => {
    const isWanted = wanted.includes(kind.key);
    const only = (isWanted ? wanted.filter((key) => key !== kind.key) : [...wanted, kind.key]).join(',');
    const stamp = stampOf(kind, 24);
    stamp.dataset.look = `${kind.shape} ${document.documentElement.dataset.theme}`;
    return (counts[index] > 0 || isWanted) && h('a',
      {class: 'chip', href: urlWith({only}), 'aria-current': isWanted && 'true', 'data-key': kind.key},
      stamp, h('b', {}, number(counts[index])), ' ', kind.label);
  });
}

/** @param {any[]} rows */
function troublesPanel(rows) {
  return panel('Unwell nodes', table(rows, {
    'Count#': (one) => number(one.count), 'Nodes': (one) => setLink(one.nodes),
    'Health': (one) => badge(one.health, one.health === 'failing' ? 'bad' : undefined), 'Reason': (one) => one.reason,
  }));
}

/** @type {import('./main.js').View} */
export function roomView(root) {
  const [top, chips, floor, troubles, bar] =
    ['top', 'chips', 'floor', 'troubles', 'selection'].map((name) => h('div', {class: name}));
  root.append(top, chips, floor, troubles, bar);
  /** @type {RoomMap | undefined} */
  let map;
  let redraw = () => {};

  const chosen = () => map?.room.xnames.flatMap((_, node) => map?.selected[node] ? [node] : []) ?? [];
  const showSelection = () => {
    if (!map) return;
    const {room, selected} = map;
    const nodes = chosen();
    const clear = () => {
      selected.fill(0);
      redraw();
    };
    put(bar, nodes.length > 0 && [
      h('b', {}, `${counted(nodes.length, 'node')} selected`),
      h('span', {class: 'mono clip'}, fold(nodes.slice(0, 5000).map((node) => room.names[node] ?? room.xnames[node]))),
      nodeActionButtons(() => chosen().map((node) => map?.room.xnames[node] ?? '')),
      h('button', {onclick: clear}, 'Clear')]);
  };

  /** @param {Room} fresh */
  const adopt = (fresh) => {
    if (map && !fresh.xnames) {
      Object.assign(map.room, {watts: null}, fresh);
      return map;
    }
    const kept = new Set(chosen().map((node) => map?.room.xnames[node]));
    map?.watcher.disconnect();
    bar.replaceChildren();
    const made = new RoomMap(fresh, (node) => describe(fresh, node), () => redraw());
    if (kept.size > 0) fresh.xnames.forEach((xname, node) => made.selected[node] = Number(kept.has(xname)));
    floor.replaceChildren(fresh.xnames.length > 0 ? made.element :
      quiet('The plan has no nodes. Begin with ', mono('muster plan import FILE'), '.'));
    return made;
  };

  return async () => {
    const by = Object.hasOwn(colourings, option('by')) ? option('by') : 'health';
    const set = option('set');
    const [fresh, incidents, inSet] = await Promise.all([
      get('/room', {revision: map?.room.revision, watts: by === 'power'}), get('/incidents'), xnamesIn(set)]);
    const drawn = map = adopt(fresh);
    const {room} = drawn;
    const colouring = colourings[by](room);
    const wanted = option('only').split(',').filter(Boolean);
    const passes = colouring.classes.map((kind) => wanted.length === 0 || wanted.includes(kind.key));
    /** @param {number} node */
    const isInSet = (node) => inSet?.has(room.xnames[node]) ?? true;
    const shown = colouring.classOf.map((kind, node) => Number(passes[kind] && isInSet(node)));
    const count = shown.reduce((sum, one) => sum + one, 0);
    put(top,
      heading('Room', quiet(`${counted(room.xnames.length, 'node')} in ${counted(room.cabinets.length, 'cabinet')}`),
        tabs('Colour by', Object.keys(colourings).map((name) => [name, urlWith({by: name, only: ''}), name === by]))),
      incidents.slice(0, mostIncidents).map(incidentNotice),
      incidents.length > mostIncidents && notice('bad',
        h('a', {href: urlOf('incidents')}, counted(incidents.length - mostIncidents, 'more incident'))),
      colouring.note && notice('idle', colouring.note));
    put(chips, legend(colouring, wanted, isInSet),
      set && h('a', {class: 'chip', href: urlWith({set: ''}), 'aria-current': 'true', title: 'Show all nodes'},
        h('span', {class: 'mono clip'}, set), ' ×'),
      count > 0 && h('button', {id: 'select-shown', onclick: () => map?.select(0, map.shown.length)},
        count === shown.length ? 'Select all' : `Select these ${number(count)}`),
      h('span', {class: 'quiet hint'}, 'Click opens a node · Ctrl-click or Space selects · Shift extends'));
    redraw = () => {
      drawn.update(colouring, shown);
      showSelection();
    };
    redraw();
    put(troubles, /[^0]/.test(room.health + room.failing) && troublesPanel((await get('/status')).troubles));
  };
}
