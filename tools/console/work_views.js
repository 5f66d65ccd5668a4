// What the hub is at work on: discovery, the repair queue, and jobs.
import {actionButton} from './actions.js';
import {h, put} from './dom.js';
import {get} from './hub.js';
import {approval} from './node_view.js';
import {here, option, urlOf} from './place.js';
import {badge, counted, fold, heading, meter, mono, nodeLink, notice, number, panel, quiet, setLink,
  table, tabs, when} from './widgets.js';

/**
 * @param {string} title
 * @param {Record<string, number>} counts
 * @param {(word: string) => boolean} isDone
 */
function progress(title, counts, isDone) {
  const entries = Object.entries(counts).filter(([, count]) => count > 0);
  const total = entries.reduce((sum, [, count]) => sum + count, 0);
  const done = entries.reduce((sum, [word, count]) => sum + (isDone(word) ? count : 0), 0);
  return panel(title, h('p', {class: 'lead'}, `${number(done)} of ${number(total)} `, meter(done, total)),
    h('p', {}, entries.map(([word, count]) => h('span', {class: 'pair'}, number(count), ' ', badge(word)))));
}

/** @type {import('./main.js').View} */
export function discoveryView(root) {
  return async () => {
    const found = await get('/discovery');
    const hasTrouble = Object.entries(found.controllers).some(([word, count]) => word !== 'reachable' && count > 0);
    const controllers = hasTrouble ? await get('/controllers') : [];
    put(root, heading('Discovery'),
      h('div', {class: 'columns even'},
        progress('Nodes found', found.nodes, (word) => word !== 'Empty'),
        progress('Controllers reached', found.controllers, (word) => word === 'reachable')),
      panel(['Waiting for approval ', found.pending.length > 1 &&
          approval(found.pending.map((/** @type {any} */ one) => one.xname).join(','), 'Approve all')],
        table(found.pending, {
          'Location': (one) => nodeLink(one.xname, one.name), 'Change': (one) => one.change,
          'Summary': (one) => one.summary, '': (one) => approval(one.xname),
        }, 'Nothing waits.')),
      found.arrivals.length > 0 && panel('Servers that are arriving', table(found.arrivals, {
        'MAC': (one) => mono(one.mac), 'Step': (one) => badge(one.step), 'Location': (one) => mono(one.location),
        'Serial': (one) => mono(one.serial), 'Reason': (one) => one.reason,
      })),
      panel('Controllers out of reach', table(controllers.filter((/** @type {any} */ one) => one.status !== 'reachable'), {
        'Controller': (one) => nodeLink(one.xname), 'Status': (one) => badge(one.status), 'Reason': (one) => one.reason,
      })),
      panel('Unexpected hardware', table(found.unexpected, {
        'Address': (one) => mono(one.address), 'Calls itself': (one) => mono(one.host), 'Reason': (one) => one.reason,
      })));
  };
}

/** @param {any} guards */
function guardNotices(guards) {
  return [
    guards.tripped ?
      notice('bad', h('span', {}, h('b', {}, 'The breaker has tripped. '), guards.tripped),
        actionButton({label: 'Reset the breaker', path: '/queue/reset', isDisruptive: true,
          effect: 'The checks may take nodes out of service and have them rebooted again.',
          preview: (dryRun) => quiet(`${counted(dryRun.rechecked, 'node')} will be checked anew.`)})) :
      notice('good', 'The breaker is closed: the checks may take nodes out of service.'),
    guards.paused_by && notice('warn', `${guards.paused_by} has paused the queue.`)];
}

/**
 * Requests that were filed together and have fared alike are one row.
 * @param {any[]} requests
 */
function alike(requests) {
  const rows = new Map();
  for (const one of requests) {
    const key = JSON.stringify([one.actions, one.status, one.detail, one.fault, one.requester, one.filed.slice(0, 19)]);
    const row = rows.get(key) ?? {...one, nodes: []};
    row.nodes.push(one.node);
    rows.set(key, Object.assign(row, {lastId: one.id}));
  }
  return [...rows.values()];
}

/** @param {any} row */
function cancelButton({id, node, nodes}) {
  const cancel = {label: 'Call off', path: '/queue/cancel'};
  return actionButton(nodes.length === 1 ?
    {...cancel, given: {id}, effect: `Request ${id} for ${node} ends. A step that is running goes on.`} :
    {...cancel, label: 'Call off all', given: {set: fold(nodes)},
      effect: `Every open request of these ${counted(nodes.length, 'node')} ends. A step that is running goes on.`});
}

/** @type {import('./main.js').View} */
export function repairView(root) {
  return async () => {
    const [requests, guards, operations] = await Promise.all([
      get('/queue', {all: true, limit: 100}), get('/queue/guards'), get('/power/operations')]);
    /** @param {any} one */
    const isOpen = (one) => one.status === 'waiting' || one.status === 'running';
    /** @type {Record<string, (one: any) => import('./dom.js').Child>} */
    const columns = {
      'Request#': (one) => one.nodes.length > 1 ? `${one.id}…${one.lastId}` : one.id,
      'Nodes': (one) => setLink(fold(one.nodes)), 'Count#': (one) => number(one.nodes.length),
      'Actions': (one) => one.actions.join(', '),
      'Status': (one) => badge(one.status), 'Detail': (one) => one.detail,
      'Asked by': (one) => one.fault ? `the check ${one.fault}` : one.requester, 'Filed': (one) => when(one.filed),
    };
    put(root,
      heading('Repairs', h('div', {class: 'buttons'}, actionButton(guards.paused_by ?
        {label: 'Resume the queue', path: '/queue/resume', effect: 'Waiting requests go on.'} :
        {label: 'Pause the queue', path: '/queue/pause', effect: 'No further step begins. Those that run go on.'}))),
      guardNotices(guards),
      panel('In the queue', table(alike(requests.filter(isOpen)), {...columns, '': cancelButton}, 'The queue is empty.')),
      panel('Finished', table(alike(requests.filter((/** @type {any} */ one) => !isOpen(one))).reverse(), columns)),
      panel('Power operations', table(operations, {
        'Operation#': (one) => one.id, 'Action': (one) => one.action,
        'Nodes': (one) => h('span', {class: 'mono clip'}, one.set.slice(0, 200)),
        'Status': (one) => badge(one.cancelled ? 'cancelled' : one.finished ? 'done' : 'running'),
        'Outcomes': (one) => Object.entries(one.counts).filter(([, count]) => count > 0)
          .map(([word, count]) => `${count} ${word}`).join(', '),
        'By': (one) => one.by, 'Asked': (one) => when(one.requested),
      })));
  };
}

/** @type {import('./main.js').View} */
export function jobView(root) {
  return async () => {
    const id = here().subject;
    const showsAll = Boolean(id || option('all'));
    const [jobs, scratch] = await Promise.all([get('/jobs', {id, running: !showsAll, limit: 300}), get('/scratch')]);
    put(root,
      heading(id ? `Job ${id}` : 'Jobs', tabs('Which', [
        ['running', urlOf('jobs'), !showsAll], ['all', urlOf('jobs', '', {all: '1'}), showsAll && !id]])),
      h('section', {class: 'panel'}, table(jobs, {
        'Job': (job) => h('a', {href: urlOf('jobs', job.id), class: 'mono'}, job.id),
        'State': (job) => badge(job.state), 'User': (job) => job.user, 'Nodes': (job) => setLink(job.nodes),
        'Started': (job) => when(job.started), 'Ended': (job) => when(job.ended),
      }, showsAll ? 'No job is on record.' : 'No job is running.')),
      panel('Scratch file systems', table(scratch.filter((/** @type {any} */ one) => !id || one.job === id), {
        'Job': (one) => mono(one.job), 'State': (one) => badge(one.state), 'Nodes': (one) => setLink(one.nodes),
        'Mount': (one) => mono(one.mount), 'Back end': (one) => one.backend, 'Options': (one) => mono(one.spec),
        'Reason': (one) => one.reason,
      })));
  };
}
