// The fabric as a graph of switches. Parallel cables are one line, and adapters are a count.
import {h, put, svg} from './dom.js';
import {get} from './hub.js';
import {option, urlWith} from './place.js';
import {badge, counted, heading, mono, nodeLink, number, panel, quiet, table} from './widgets.js';

const width = 1200;
/** Beyond this only the bad lines and those of the chosen switch are drawn. */
const mostLines = 3000;

/**
 * Rows by level, with the leaves at the bottom; or a ring, if there are no levels.
 * @param {any[]} switches
 */
function arrange(switches) {
  const levels = [...new Set(switches.map((one) => one.level ?? 0))].sort((one, other) => other - one);
  /** @type {Map<string, {x: number, y: number, room: number}>} */
  const places = new Map();
  if (levels.length === 1 && switches.length > 2) {
    switches.forEach((one, index) => {
      const angle = 2 * Math.PI * index / switches.length;
      places.set(one.guid, {x: width / 2 + 480 * Math.sin(angle), y: 250 - 210 * Math.cos(angle), room: 1800 / switches.length});
    });
    return {places, height: 520};
  }
  levels.forEach((level, rank) => {
    const row = switches.filter((one) => (one.level ?? 0) === level);
    row.forEach((one, index) =>
      places.set(one.guid, {x: width * (index + 0.5) / row.length, y: 36 + 150 * rank, room: width / row.length}));
  });
  return {places, height: 150 * levels.length - 50};
}

/**
 * @param {any} graph
 * @param {string} chosen
 */
function drawing({switches, links}, chosen) {
  const {places, height} = arrange(switches);
  /** @type {Map<string, {a: string, b: string, isBad: boolean}>} */
  const lines = new Map();
  const hosts = new Map(switches.map((/** @type {any} */ one) => [one.guid, {all: 0, bad: 0}]));
  for (const {a, b, problems} of links) {
    const own = /** @type {any} */ (hosts.get(a) ?? hosts.get(b));
    const key = [a, b].sort().join();
    if (places.has(a) && places.has(b)) lines.set(key, {a, b, isBad: problems.length > 0 || Boolean(lines.get(key)?.isBad)});
    else if (own) Object.assign(own, {all: own.all + 1, bad: own.bad + Number(problems.length > 0)});
  }
  /** @param {(line: {a: string, b: string, isBad: boolean}) => boolean} wanted */
  const path = (wanted) => [...lines.values()].filter(wanted).map(({a, b}) =>
    `M${[a, b].map((end) => `${places.get(end)?.x.toFixed(1)} ${places.get(end)?.y.toFixed(1)}`).join('L')}`).join('');
  const boxes = switches.map((/** @type {any} */ one) => {
    const {x, y, room} = /** @type {any} */ (places.get(one.guid));
    const {all, bad} = /** @type {any} */ (hosts.get(one.guid));
    const half = Math.max(1, Math.min(room / 2 - 2, 52));
    const letters = Math.floor(half / 3.6);
    return svg('a', {href: urlWith({switch: one.guid === chosen ? '' : one.guid}), 'data-key': one.guid,
      class: `switch${one.guid === chosen ? ' chosen' : ''}${bad ? ' bad' : ''}`},
    svg('title', {}, `${one.name}: ${counted(all, 'adapter')}${bad ? `, ${bad} with a bad link` : ''}`),
    svg('rect', {x: x - half, y: y - 11, width: 2 * half, height: 22, rx: Math.min(3, half / 2)}),
    letters >= 5 && svg('text', {x, y: y + 4}, one.name.length > letters ? `…${one.name.slice(1 - letters)}` : one.name),
    letters >= 5 && all > 0 && svg('text', {x, y: y + 26, class: 'quiet'}, letters >= 10 ? counted(all, 'adapter') : all),
    bad > 0 && svg('text', {x, y: y + (letters >= 5 ? 41 : 26), class: 'bad'}, letters >= 5 ? `✕ ${bad} bad` : '✕'));
  });
  return svg('svg', {class: 'fabric', viewBox: `0 0 ${width} ${height}`, role: 'group', 'aria-label': 'Switches and links'},
    lines.size <= mostLines && svg('path', {class: 'wire', d: path((line) => !line.isBad)}),
    svg('path', {class: 'wire chosen', d: path((line) => !line.isBad && (line.a === chosen || line.b === chosen))}),
    svg('path', {class: 'wire bad', d: path((line) => line.isBad)}), boxes);
}

/** @type {import('./main.js').View} */
export function fabricView(root) {
  return async () => {
    const [graph, findings] = await Promise.all([get('/fabric/graph'), get('/fabric/findings')]);
    if (graph.switches.length === 0) return put(root, heading('Fabric'), quiet('No InfiniBand fabric has been swept.'));
    const devices = new Map([...graph.switches, ...graph.adapters].map((one) => [one.guid, one]));
    const chosen = option('switch');
    /**
     * @param {string} guid
     * @param {number} port
     */
    const end = (guid, port) => {
      const {node, name = guid} = devices.get(guid) ?? {};
      return [node ? nodeLink(node, name) : mono(name), ` port ${port}`];
    };
    const listed = graph.links.filter((/** @type {any} */ link) =>
      chosen ? link.a === chosen || link.b === chosen : link.problems.length > 0);
    const switches = `${number(graph.switches.length)} switch${graph.switches.length === 1 ? '' : 'es'}`;
    put(root,
      heading('Fabric',
        quiet([switches, counted(graph.adapters.length, 'adapter'), counted(graph.links.length, 'link')].join(' · '))),
      h('section', {class: 'panel'}, drawing(graph, chosen),
        quiet('A thick dashed line has a bad cable. Choose a switch to list its links.')),
      panel(chosen ? `Links of ${devices.get(chosen)?.name ?? chosen}` : 'Bad links', table(listed, {
        'One end': (link) => end(link.a, link.a_port), 'Other end': (link) => end(link.b, link.b_port),
        'Runs at': (link) => `${link.width ?? ''} ${link.speed ?? ''}`,
        'Problems': (link) => link.problems.map((/** @type {string} */ kind) => badge(kind, 'bad')),
      })),
      panel('Findings', table(findings, {'Kind': (one) => badge(one.kind, 'warn'), 'Finding': (one) => one.text})));
  };
}
