// The pieces that views share.
import {h} from './dom.js';
import {urlOf} from './place.js';

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {'good' | 'fine' | 'idle' | 'none' | 'warn' | 'busy' | 'bad'} Tone */

const mostRows = 500;

/** @type {Record<Tone, string>} */
const wordsOfTone = {
  good: 'Ready up OK reachable done completed recovered ready added live',
  fine: 'On running acknowledged moved changed',
  idle: 'Off Halt Populated cancelled closed merged waiting skipped',
  none: 'Empty unseen absent',
  warn: 'Standby suspect Warning untrusted failing unknown',
  busy: 'unavail',
  bad: 'admindown Alert unreachable refused faulty failed open removed timed_out',
};

/**
 * Each tone has a shape as well as a colour.
 * @param {string} word
 * @returns {Tone}
 */
export function toneOf(word) {
  const found = Object.entries(wordsOfTone).find(([, words]) => words.split(' ').includes(word));
  return /** @type {Tone} */ (found?.[0] ?? 'fine');
}

/**
 * @param {string} word
 * @param {Tone} tone
 */
export function badge(word, tone = toneOf(word)) {
  return h('span', {class: `badge ${tone}`}, word);
}

/** @param {number} count */
export function number(count) {
  return count.toLocaleString('en');
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} reading */
export function watts(reading) {
  if (reading >= 1e6) return `${(reading / 1e6).toFixed(2)} MW`;
  return reading >= 1e4 ? `${(reading / 1e3).toFixed(1)} kW` : `${number(Math.round(reading))} W`;
}

/**
 * In the reader's zone, as "2026-03-01 14:30:05".
 * @param {string | number} time
 */
export function localTime(time) {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, 19).replace('T', ' ');
}

/**
 * Today's times go without their date.
 * @param {string | null} time
 */
export function when(time) {
  if (!time) return '';
  const text = localTime(time);
  const isToday = text.startsWith(localTime(Date.now()).slice(0, 10));
  return h('time', {datetime: time, title: time}, isToday ? text.slice(11) : text);
}

/** @param {Child} text */
export function mono(text) {
  return h('span', {class: 'mono'}, text);
}

/** @param {Child[]} text */
export function quiet(...text) {
  return h('p', {class: 'quiet'}, ...text);
}

/**
 * @param {string} name
 * @param {string} label
 */
export function nodeLink(name, label = name) {
  return h('a', {href: urlOf('node', name), class: 'mono'}, label);
}

/**
 * Leads to the map, with the set picked out. One that is too long for a URL is only shown.
 * @param {string} set
 */
export function setLink(set) {
  const label = set.length > 90 ? `${set.slice(0, 88)}…` : set;
  if (set.length > 8000) return mono(label);
  return /[[,]/.test(set) ?
    h('a', {href: urlOf('room', '', {set}), class: 'mono'}, label) : nodeLink(set);
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {Record<string, (row: Row) => Child>} columns A heading that ends in # is of numbers.
 * @param {string} otherwise What to say if there are no rows.
 */
export function table(rows, columns, otherwise = 'None.') {
  if (rows.length === 0) return quiet(otherwise);
  const entries = Object.entries(columns).map(([title, cell]) =>
    ({title: title.replace(/#$/, ''), cell, kind: title.endsWith('#') && 'number'}));
  return h('div', {class: 'table'},
    h('table', {},
      h('thead', {}, h('tr', {}, entries.map((one) => h('th', {class: one.kind}, one.title)))),
      h('tbody', {}, rows.slice(0, mostRows).map((row) =>
        h('tr', {}, entries.map((one) => h('td', {class: one.kind}, one.cell(row))))))),
    rows.length > mostRows && quiet(`The first ${mostRows} of ${number(rows.length)}.`));
}

/** @param {Record<string, Child>} entries Those that are empty are left out. */
export function facts(entries) {
  return h('dl', {}, Object.entries(entries).filter(([, content]) => content || content === 0)
    .map(([term, content]) => [h('dt', {}, term), h('dd', {}, content)]));
}

/**
 * @param {Child} title
 * @param {Child[]} content
 */
export function panel(title, ...content) {
  return h('section', {class: 'panel'}, h('h2', {}, title), ...content);
}

/**
 * @param {Child} title
 * @param {Child[]} rest
 */
export function heading(title, ...rest) {
  return h('div', {class: 'heading'}, h('h1', {}, title), ...rest);
}

/**
 * @param {Tone} tone
 * @param {Child[]} content
 */
export function notice(tone, ...content) {
  return h('div', {class: `notice ${tone}`}, ...content);
}

/**
 * Links of which one is the present choice.
 * @param {string} label
 * @param {[text: string, url: string, isChosen: boolean][]} choices
 */
export function tabs(label, choices) {
  return h('nav', {class: 'tabs', 'aria-label': label}, choices.map(([text, href, isChosen]) =>
    h('a', {href, 'aria-current': isChosen && 'true', 'data-key': text}, text)));
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function meter(part, whole) {
  return h('progress', {value: part, max: Math.max(whole, 1)}, `${part} of ${whole}`);
}

/**
 * Any value of an event, on one line.
 * @param {any} data
 * @returns {string}
 */
export function brief(data) {
  if (Array.isArray(data)) return data.map(brief).join(', ');
  if (data === null || typeof data !== 'object') return String(data ?? '');
  if ('from' in data && 'to' in data && Object.keys(data).length === 2) {
    return `${brief(data.from) || 'none'} → ${brief(data.to) || 'none'}`;
  }
  const shown = Object.entries(data).filter(([key]) => !(key.startsWith('previous_') && key.slice(9) in data));
  const text = shown.map(([key, content]) => {
    const before = data[`previous_${key}`];
    const now = brief(content);
    return now && `${key} ${before && before !== content ? `${brief(before)} → ` : ''}${now}`;
  }).filter(Boolean).join(' · ');
  return text.length > 240 ? `${text.slice(0, 238)}…` : text;
}

/**
 * Folds the last number of names, as in cn[001-004,009].
 * @param {string[]} names In order.
 */
export function fold(names) {
  /** @type {Map<string, string[][]>} */
  const stems = new Map();
  for (const name of names) {
    const digits = /\d*$/.exec(name)?.[0] ?? '';
    const stem = name.slice(0, name.length - digits.length);
    const key = digits && digits.length < 16 ? stem : `${name} `;
    const runs = stems.get(key) ?? [];
    const last = runs[runs.length - 1];
    if (last && String(Number(last[1]) + 1).padStart(last[1].length, '0') === digits) last[1] = digits;
    else runs.push([digits, digits]);
    stems.set(key, runs);
  }
  return [...stems].map(([stem, runs]) => {
    const ranges = runs.map(([first, last]) => first === last ? first : `${first}-${last}`).join(',');
    if (stem.endsWith(' ')) return stem.trim();
    return /[-,]/.test(ranges) ? `${stem}[${ranges}]` : stem + ranges;
  }).join(',');
}
