// Everything that changes something: a preview first, then a reason, then the call.
import {h, put} from './dom.js';
import {call, mayAct} from './hub.js';
import {counted, fold, mono, notice, quiet, table} from './widgets.js';

/** @typedef {import('./dom.js').Child} Child */
/**
 * @typedef {object} Action
 * @property {string} label
 * @property {string} effect
 * @property {string} path
 * @property {string} [method]
 * @property {Record<string, string | number | boolean>} [given]
 * @property {boolean} [isDisruptive]
 * @property {'required' | 'optional'} [reason]
 * @property {(dryRun: any) => Child | Promise<Child>} [preview] Without it there is no dry run.
 */

/** @param {string} text */
export function toast(text) {
  const shown = h('div', {class: 'toast'}, text);
  document.getElementById('toasts')?.append(shown);
  setTimeout(() => shown.remove(), 6000);
}

/** @param {Action} action */
async function ask(action) {
  const {label, path, method = 'POST', given = {}} = action;
  const preview = h('div', {class: 'preview'}, action.preview && quiet('Asking the hub what this would do…'));
  const fault = h('div', {role: 'alert'});
  const reason = h('input', {name: 'reason', maxlength: 200, autocomplete: 'off', pattern: '.*\\S.*',
    required: action.reason === 'required'});
  const go = h('button', {class: action.isDisruptive ? 'danger' : 'primary', disabled: true}, label);
  /** @param {Event} event */
  const submit = async (event) => {
    event.preventDefault();
    go.disabled = true;
    try {
      await call(method, path, {...given, reason: reason.value.trim()});
      dialog.close();
      toast(`${label}: the hub has taken it.`);
    } catch (cause) {
      put(fault, notice('bad', /** @type {Error} */ (cause).message));
      go.disabled = false;
    }
  };
  const dialog = h('dialog', {'aria-label': label, onclose: () => dialog.remove()},
    h('form', {onsubmit: submit},
      h('h2', {}, label), h('p', {}, action.effect), preview,
      action.reason && h('label', {}, `Reason${action.reason === 'optional' ? ' (optional)' : ''}`, reason),
      fault,
      h('div', {class: 'buttons'}, h('button', {type: 'button', onclick: () => dialog.close()}, 'Cancel'), go)));
  document.body.append(dialog);
  dialog.showModal();
  try {
    if (action.preview) put(preview, await action.preview(await call(method, path, {...given, dry_run: true})));
    go.disabled = false;
  } catch (cause) {
    put(preview, notice('bad', /** @type {Error} */ (cause).message));
  }
}

/**
 * Nothing for a viewer, or in the past.
 * @param {Action} action
 */
export function actionButton(action) {
  const key = `${action.label} ${Object.values(action.given ?? {})}`;
  return mayAct() && h('button', {class: 'action', 'data-key': key, onclick: () => ask(action)}, action.label);
}

/**
 * The nodes of a dry run, by what would happen to them.
 * @param {any[]} rows
 * @param {(row: any) => string} outcomeOf
 */
function outcomes(rows, outcomeOf) {
  /** @type {Map<string, string[]>} */
  const groups = new Map();
  for (const row of rows) {
    const names = groups.get(outcomeOf(row)) ?? [];
    names.push(row.node ?? row.name ?? row.xname);
    groups.set(outcomeOf(row), names);
  }
  return table([...groups], {
    'Nodes': ([, names]) => mono(fold(names).replace(/^(.{400}).+/, '$1…')),
    'Count#': ([, names]) => names.length,
    'Outcome': ([outcome]) => outcome,
  });
}

/** @param {string[]} xnames */
async function jobsOn(xnames) {
  const room = await call('GET', '/room');
  const wanted = new Set(xnames);
  const hits = room.jobs.map((/** @type {{id: string, nodes: number[]}} */ job) =>
    ({...job, hit: job.nodes.filter((node) => wanted.has(room.xnames[node])).length}))
    .filter((/** @type {any} */ job) => job.hit > 0);
  if (hits.length === 0) return quiet('No job runs on them.');
  return h('div', {}, notice('warn', `This hits ${counted(hits.length, 'running job')}.`),
    table(hits, {'Job': (job) => mono(job.id), 'Its nodes that are hit': (job) => `${job.hit} of ${job.nodes.length}`}));
}

/** @param {any} dryRun */
const ofQueue = (dryRun) => outcomes(dryRun.requests, (row) =>
  (row.waits_for ? `drained, and waits for ${row.waits_for}` : row.result) +
  (dryRun.paused ? ', but the queue is paused' : ''));
/** @param {any} dryRun */
const ofPower = (dryRun) => outcomes(dryRun.nodes, (row) =>
  row.outcome ? `${row.outcome}: ${row.detail}` : 'switched');
/** @param {any} dryRun */
const ofHolds = (dryRun) => outcomes(dryRun, (row) =>
  `${row.changed ? 'becomes' : 'stays'} ${row.health}${row.held_by.length ? `, held by ${row.held_by.join(', ')}` : ''}`);
/** @param {any} dryRun */
const ofLocks = (dryRun) => outcomes(dryRun, (row) => row.changed ? 'changed' : 'is so already');

/** @type {Action[]} */
const nodeActions = [
  {label: 'Reboot', path: '/queue', given: {actions: 'reboot'}, isDisruptive: true, preview: ofQueue,
    effect: 'The repair queue drains each node, waits for its job, reboots it and checks it.'},
  {label: 'Dump and reboot', path: '/queue', given: {actions: 'halt,dump,reboot'}, isDisruptive: true,
    preview: ofQueue, effect: 'The repair queue drains each node, halts it, stores its core and reboots it.'},
  {label: 'Power on', path: '/power', given: {action: 'on'}, preview: ofPower,
    effect: 'The nodes are switched on, chunk by chunk.'},
  {label: 'Power off', path: '/power', given: {action: 'off'}, isDisruptive: true, preview: ofPower,
    effect: 'The nodes are shut down now, and forced off if that takes too long.'},
  {label: 'Power cycle', path: '/power', given: {action: 'cycle'}, isDisruptive: true, preview: ofPower,
    effect: 'The nodes are shut down now, and switched on again.'},
  {label: 'Drain', path: '/health/down', preview: ofHolds,
    effect: 'The nodes get no new job until you release them. Running jobs go on.'},
  {label: 'Release', path: '/health/up', preview: ofHolds,
    effect: 'Your own holds and those of the checks end. Other people\'s stay.'},
  {label: 'Lock', path: '/locks', preview: ofLocks, effect: 'No power action or repair reaches a locked node.'},
  {label: 'Unlock', path: '/locks', method: 'DELETE', preview: ofLocks,
    effect: 'Power actions and repairs reach the nodes again.'},
];

/**
 * @param {() => string[]} chosen Gives the xnames at the moment of the click. What the preview
 *     shows is then what is acted on, whatever happens to the selection meanwhile.
 */
export function nodeActionButtons(chosen) {
  /** @param {Action} action */
  const begin = (action) => {
    const xnames = chosen();
    ask({...action, reason: 'required', given: {...action.given, set: xnames.join(',')},
      effect: `${counted(xnames.length, 'node')}. ${action.effect}`,
      preview: async (dryRun) => h('div', {}, await action.preview?.(dryRun), await jobsOn(xnames))});
  };
  return mayAct() && h('div', {class: 'buttons'}, nodeActions.map((action) =>
    h('button', {class: 'action', onclick: () => begin(action)}, action.label)));
}
