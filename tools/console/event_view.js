// The journal's latest events, the history of one name or serial, and what differs between two
// moments.
import {h, put} from './dom.js';
import {call, get} from './hub.js';
import {adjust, here, option, urlOf, urlWith} from './place.js';
import {badge, brief, counted, heading, localTime, mono, nodeLink, number, panel, quiet, table, tabs,
  when} from './widgets.js';

const pageSize = 300;

/** Host names by xname, as of one revision of the plan. */
const known = {revision: undefined, names: new Map()};

/** @returns {Promise<Map<string, string | null>>} */
async function hostNames() {
  const {revision, xnames, names} = await get('/room', {revision: known.revision});
  if (xnames) {
    Object.assign(known, {revision,
      names: new Map(xnames.map((/** @type {string} */ xname, /** @type {number} */ node) => [xname, names[node]]))});
  }
  return known.names;
}

/**
 * @param {any[]} events
 * @param {Map<string, string | null>} names
 */
export function eventTable(events, names = new Map()) {
  return table(events, {
    'Event#': (one) => h('a', {href: urlWith({at: `seq:${one.seq}`}), title: 'Go to this moment'}, one.seq),
    'Time': (one) => when(one.time),
    'Type': (one) => mono(one.type),
    'Subject': (one) => /^x\d+(c\d|$)/.test(one.subject) ?
      nodeLink(one.subject, names.get(one.subject) ?? one.subject) : mono(one.subject),
    'By': (one) => one.by === 'muster' ? '' : one.by,
    'Data': (one) => brief(one.data),
  }, 'No event.');
}

/** @type {import('./main.js').View} */
export function eventView(root) {
  const list = h('div');
  const filter = h('input', {type: 'search', placeholder: 'Filter these events', 'aria-label': 'Filter',
    value: option('text'), oninput: () => adjust({text: filter.value})});
  const {subject} = here();
  root.append(heading(subject ? ['History of ', mono(subject)] : 'Events', filter), list);
  return async () => {
    const head = (await get('/journal')).seq;
    const last = Math.min(Number(option('until')) || head, head);
    const since = Math.max(0, last - pageSize);
    const events = await (subject ? get('/history', {name: subject}) : get('/events', {since, limit: last - since}));
    const names = await hostNames();
    const text = option('text').toLowerCase();
    const matches = events.reverse().filter((/** @type {any} */ one) =>
      [one.type, one.subject, names.get(one.subject), one.by, brief(one.data)].join(' ').toLowerCase().includes(text));
    put(list, h('section', {class: 'panel'}, eventTable(matches, names)), !subject && h('div', {class: 'buttons'},
      last < head && h('a', {href: urlWith({until: ''})}, 'Newest'),
      since > 0 && h('a', {href: urlWith({until: String(since)}), 'data-key': 'older'}, 'Older')));
  };
}

/** @type {import('./main.js').View} */
export function compareView(root) {
  const list = h('div');
  /** @param {string} name */
  const input = (name) => h('input', {type: 'datetime-local', step: 1, name, onchange: (/** @type {Event} */ event) => {
    const text = /** @type {HTMLInputElement} */ (event.target).value;
    adjust({[name]: text && new Date(text).toISOString()});
  }});
  const [from, to] = [input('from'), input('at')];
  root.append(heading('Compare', h('label', {}, 'From ', from), h('label', {}, 'to ', to)), list);
  /** It can take seconds, so a click on a kind does not ask for it again. */
  const last = {moments: '', what: '', rows: /** @type {any[]} */ ([]), positions: /** @type {any[]} */ ([])};
  return async () => {
    const start = option('from') || '1h ago';
    const [moments, what] = [`${start} ${option('at')}`, option('what')];
    if (moments !== last.moments || what === last.what) {
      const [rows, ...positions] = await Promise.all([
        call('GET', '/diff', {from: start, to: option('at')}), call('GET', '/journal', {at: start}), get('/journal')]);
      Object.assign(last, {moments, rows, positions});
    }
    last.what = what;
    const {rows, positions: [before, after]} = last;
    for (const [field, moment, position] of [[from, start, before], [to, option('at'), after]]) {
      const time = /^\d{4}-/.test(moment) ? moment : moment === '1h ago' ? Date.now() - 3_600_000 : moment && position.time;
      if (document.activeElement !== field) field.value = localTime(time || Date.now()).replace(' ', 'T');
    }
    /** @type {Map<string, number>} */
    const kinds = new Map();
    /** @param {any} row */
    const kindOf = (row) => row.what.split(' ')[0];
    for (const row of rows) kinds.set(kindOf(row), (kinds.get(kindOf(row)) ?? 0) + 1);
    put(list,
      quiet(`${counted(rows.length, 'difference')}, over ${counted(Math.abs(after.seq - before.seq), 'event')}. `,
        'The time slider moves the second moment.'),
      rows.length > 0 && panel(
        tabs('Kind', [['all', urlWith({what: ''}), !what], ...[...kinds].map(([kind, count]) =>
          /** @type {[string, string, boolean]} */ ([`${kind} ${number(count)}`, urlWith({what: kind}), kind === what]))]),
        table(rows.filter((/** @type {any} */ row) => !what || kindOf(row) === what), {
          'Name': (row) => row.name && h('a', {href: urlOf('node', row.name), class: 'mono'}, row.name),
          'Location': (row) => mono(row.location),
          'What': (row) => [row.kind ?? row.what, ' ', mono(row.serial)],
          'Change': (row) => badge(row.change),
          'From': (row) => brief(row.from),
          'To': (row) => brief(row.to),
        })));
  };
}
