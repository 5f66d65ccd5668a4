// One node, or any other location: why it is as it is, and its checks, parts, cables and timeline.
import {actionButton, nodeActionButtons} from './actions.js';
import {h, put} from './dom.js';
import {eventTable} from './event_view.js';
import {get} from './hub.js';
import {here, option, urlOf} from './place.js';
import {badge, facts, heading, mono, nodeLink, panel, quiet, setLink, table, when} from './widgets.js';

/** @param {any} why */
function whyPanel(why) {
  return panel('Why',
    h('p', {id: 'summary', class: 'lead'}, why.summary),
    h('ol', {class: 'story'}, why.story.map((/** @type {any} */ step) => h('li', {},
      h('a', {href: urlOf('node', why.node, {at: `seq:${step.seq}`}), title: 'The node at this moment'}, when(step.time)),
      h('span', {}, step.text)))),
    why.waits_for.map((/** @type {string} */ sentence) => h('p', {}, sentence)),
    why.incident && h('p', {}, h('a', {href: urlOf('incidents', why.incident)}, `Open incident ${why.incident}`)),
    why.next.length > 0 && table(why.next, {'What you can do': (one) => one.text, 'Command': (one) => mono(one.command)}));
}

/** @param {any} health */
function checksPanel(health) {
  return panel('Checks and holds',
    table(health.failures, {
      'Check': (one) => mono(one.check),
      'Result': (one) => badge(one.result, one.action === 'Log' ? 'warn' : 'bad'),
      'Detail': (one) => one.detail,
      'Observed': (one) => one.observed,
      'Expected': (one) => one.expected,
    }, 'No check fails.'),
    health.holds.length > 0 && table(health.holds, {
      'Held by': (one) => one.owner, 'As': (one) => badge(one.health), 'Reason': (one) => one.reason,
      'Since': (one) => when(one.since),
    }));
}

/** @param {any} shown */
function factsPanel(shown) {
  const {plan = {}, management} = shown;
  return panel('Facts', facts({
    'Location': mono(shown.xname),
    'Type': shown.type,
    'Nodes': shown.nodes && setLink(shown.nodes),
    'Nid': plan.nid,
    'Role': plan.role,
    'Groups': shown.groups?.join(', '),
    'Model': shown.model,
    'Serial': shown.serial && mono(shown.serial),
    'Controller': management && [nodeLink(management.xname), ' ', badge(management.status), ' ', management.reason],
    'Firmware': Object.entries(shown.firmware ?? {}).map((pair) => pair.join(' ')).join(', '),
    'Waits for approval': shown.pending && [shown.pending.summary, ' ', approval(shown.xname)],
  }));
}

/** @param {string} set */
export function approval(set, label = 'Approve') {
  return actionButton({label, path: '/approve', given: {set}, effect: 'Muster accepts these changes as they are.',
    preview: (rows) => table(rows, {'Location': (one) => mono(one.name), 'Change': (one) => one.summary})});
}

/**
 * @param {any} shown
 * @param {any} fabric
 */
function cablesPanel(shown, fabric) {
  const cables = (shown.cables ?? []).map((/** @type {any} */ wire) =>
    ({from: wire.device, to: `${wire.switch} port ${wire.port}`, kind: 'management', problems: []}));
  const names = new Map([...fabric.switches, ...fabric.adapters].map((one) => [one.guid, one.name]));
  const own = new Set(fabric.adapters.filter((/** @type {any} */ one) => one.node === shown.xname)
    .map((/** @type {any} */ one) => one.guid));
  for (const link of fabric.links) {
    const [near, far] = own.has(link.a) ? ['a', 'b'] : ['b', 'a'];
    if (!own.has(link[near])) continue;
    cables.push({from: names.get(link[near]), to: `${names.get(link[far])} port ${link[`${far}_port`]}`,
      kind: `InfiniBand ${link.width ?? ''} ${link.speed ?? ''}`, problems: link.problems});
  }
  return panel('Cables and interfaces',
    table(cables, {'From': (one) => mono(one.from), 'To': (one) => mono(one.to), 'Kind': (one) =>
      [one.kind, ' ', one.problems.map((/** @type {string} */ kind) => badge(kind, 'bad'))]}, 'No cable is on record.'),
    shown.interfaces?.length > 0 && table(shown.interfaces, {'Interface': (one) => one.name, 'MAC': (one) => mono(one.mac)}));
}

/** @param {any[]} parts */
function partsPanel(parts) {
  const sought = option('serial').toLowerCase();
  return panel('Parts', table(parts, {
    'Kind': (one) => one.kind,
    'Location': (one) => mono(one.location),
    'Model': (one) => [one.manufacturer, one.model].filter(Boolean).join(' '),
    'Part number': (one) => mono(one.part_number),
    'Serial': (one) => one.serial && h('a', {href: urlOf('events', one.serial), class: 'mono', title: 'Where it has been'},
      one.serial.toLowerCase() === sought ? h('mark', {}, one.serial) : one.serial),
  }, 'No part is on record.'));
}

/** @type {import('./main.js').View} */
export function nodeView(root) {
  /** It is large, and is read again only when the moment changes or it has aged. */
  const fabric = {graph: {switches: [], adapters: [], links: []}, at: '', read: 0};
  return async () => {
    const name = here().subject;
    const shown = await get('/location', {name});
    const isNode = 'state' in shown;
    if (isNode && (fabric.at !== option('at') || Date.now() > fabric.read + 10_000)) {
      Object.assign(fabric, {at: option('at'), read: Date.now(), graph: await get('/fabric/graph')});
    }
    const [history, why, health] = await Promise.all([
      get('/history', {name: shown.xname}), isNode && get('/why', {name}), isNode && get('/health', {set: shown.xname})]);
    put(root,
      heading(shown.name ?? shown.xname,
        isNode && h('span', {id: 'badges'}, badge(shown.state),
          shown.health === 'up' && why.failing ? badge('failing', 'bad') : badge(shown.health),
          shown.flag !== 'OK' && badge(shown.flag)),
        isNode && nodeActionButtons(() => [shown.xname])),
      h('div', {class: 'columns'},
        h('div', {}, why && whyPanel(why), health && checksPanel(health[0]), partsPanel(shown.parts ?? [])),
        h('div', {}, factsPanel(shown), cablesPanel(shown, fabric.graph))),
      panel('Timeline', history.length > 0 ? eventTable(history.reverse()) : quiet('Nothing has happened here.')));
  };
}
