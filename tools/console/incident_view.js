// Incidents, and the parts and nodes that fail again and again.
import {actionButton} from './actions.js';
import {h, put} from './dom.js';
import {get} from './hub.js';
import {here, urlOf} from './place.js';
import {badge, brief, counted, facts, heading, meter, mono, nodeLink, notice, number, panel, quiet,
  setLink, table, when} from './widgets.js';

/** @param {any} incident */
function isOpen(incident) {
  return !incident.ended;
}

/** @param {any} incident */
export function incidentNotice(incident) {
  return notice('bad',
    h('a', {href: urlOf('incidents', incident.id)}, h('b', {}, `Incident ${incident.id}`)),
    h('span', {}, `${counted(incident.failed, 'failed node')}, put down to `, h('b', {}, incident.cause.text),
      incident.suspends_reboots ? '. Their automatic reboots are suspended.' : '.'),
    h('span', {class: 'quiet end'}, 'since ', when(incident.began)));
}

/** @param {any} incident */
function card(incident) {
  const {id, cause} = incident;
  return panel([`Incident ${id}: ${cause.text} `, badge(incident.status)],
    facts({
      'Failed': [meter(incident.failed, incident.members),
        ` ${number(incident.failed)} of its ${counted(incident.members, 'node')}; ${number(incident.failing)} still fail`],
      'Nodes': setLink(incident.nodes),
      'Symptoms': brief(incident.symptoms),
      'Layout': cause.layout && h('a', {href: urlOf('layouts', cause.layout)}, cause.layout),
      'Same nodes as': incident.alternatives.map((/** @type {any} */ other) => other.text).join(', '),
      'Reboots': incident.suspends_reboots && 'suspended until it is closed',
      'Began': when(incident.began),
      'Ended': when(incident.ended),
      'Note': incident.by && `${incident.by}${incident.note ? `: ${incident.note}` : ''}`,
    }),
    isOpen(incident) && h('div', {class: 'buttons'},
      incident.status === 'open' && actionButton({label: 'Acknowledge', path: '/incidents/acknowledge',
        given: {id}, reason: 'optional', effect: 'Others see that you are on it. Nothing else changes.'}),
      actionButton({label: 'Close', path: '/incidents/close', given: {id}, reason: 'required',
        isDisruptive: incident.suspends_reboots,
        effect: 'The incident ends, and its nodes are repaired one by one like any others.',
        preview: (now) => quiet(`${counted(now.failing, 'node')} still fail, among `, mono(now.nodes.slice(0, 400)))})));
}

/** @param {any[]} suspects */
function repeatOffenders(suspects) {
  return panel('Repeat offenders', table(suspects, {
    'Suspect': (one) => one.suspect === 'part' ? [one.kind, ' ', mono(one.serial)] : 'the node',
    'Now in': (one) => one.name ? nodeLink(one.name) : 'no node',
    'Failures#': (one) => one.failures,
    'Evidence': (one) => one.repairs ? `${one.repairs} repairs in 30 days` :
      `failed in ${one.trail.map((/** @type {any} */ failure) => failure.node).join(' → ')}`,
  }, 'No failure has followed a part, and no node is repaired again and again.'));
}

/** @type {import('./main.js').View} */
export function incidentView(root) {
  return async () => {
    const {subject} = here();
    const [all, suspects] = await Promise.all([
      get('/incidents', subject ? {id: subject} : {all: true}), subject ? [] : get('/parts/suspects')]);
    if (subject) return put(root, heading('Incidents', h('a', {href: urlOf('incidents')}, 'All incidents')), card(all[0]));
    put(root, heading('Incidents'),
      all.some(isOpen) ? all.filter(isOpen).map(card) : notice('good', 'No incident is open.'),
      panel('Ended', table(all.filter((/** @type {any} */ one) => !isOpen(one)), {
        'Incident': (one) => h('a', {href: urlOf('incidents', one.id)}, one.id),
        'Status': (one) => badge(one.status),
        'Cause': (one) => one.cause.text,
        'Failed#': (one) => number(one.failed),
        'Nodes': (one) => setLink(one.nodes),
        'Began': (one) => when(one.began),
        'Ended': (one) => when(one.ended),
      })),
      repeatOffenders(suspects));
  };
}
