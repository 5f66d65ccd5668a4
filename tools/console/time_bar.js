// The slider that puts every view at a past moment.
import {h, put} from './dom.js';
import {call, get} from './hub.js';
import {adjust, here, option, urlOf} from './place.js';
import {localTime} from './widgets.js';

const notches = 1000;
const hour = 3_600_000;
/** @type {Record<string, number>} */
const ranges = {'1 hour': hour, '24 hours': 24 * hour, '7 days': 168 * hour, 'all': Infinity};

let range = '24 hours';
let firstEvent = 0;

/** @returns {Promise<[start: number, now: number]>} */
async function reach() {
  firstEvent ||= Date.parse((await call('GET', '/journal', {at: 'seq:1'})).time);
  const now = Date.now();
  return [Math.min(Math.max(firstEvent, now - ranges[range]), now - 1000), now];
}

async function shownTime() {
  const at = option('at');
  if (!at) return Date.now();
  return /^\d{4}-.*Z$/.test(at) ? Date.parse(at) : Date.parse((await get('/journal')).time) || firstEvent;
}

/**
 * The slider's range, up to the moment that is shown.
 * @returns {Promise<[start: number, end: number]>}
 */
export async function span() {
  const [start] = await reach();
  const end = await shownTime();
  return [start < end ? start : Math.max(firstEvent, end - ranges[range]), end];
}

/** @param {() => void} refreshAll */
export function timeBar(refreshAll) {
  let [start, now] = [0, 0];
  /** @param {number} time */
  const goTo = (time) => adjust({at: time < now ? new Date(time).toISOString() : ''});
  const slider = h('input', {type: 'range', id: 'time', min: 0, max: notches, value: notches, 'aria-label': 'Moment',
    oninput: () => goTo(start + (now - start) * slider.valueAsNumber / notches)});
  const exact = h('input', {type: 'datetime-local', step: 1, 'aria-label': 'Exact moment',
    onchange: () => exact.value && goTo(new Date(exact.value).getTime())});
  const choice = h('select', {'aria-label': 'How far the slider reaches', onchange: () => {
    range = choice.value;
    refreshAll();
  }}, Object.keys(ranges).map((name) => h('option', {selected: name === range}, name)));
  const links = h('span', {class: 'buttons'});
  const element = h('footer', {}, choice, slider, exact, links);
  const refresh = async () => {
    const at = option('at');
    // The scale stays as it is while somebody moves along it.
    if (!at || document.activeElement !== slider || !now) [start, now] = await reach();
    const time = await shownTime();
    document.body.classList.toggle('past', Boolean(at));
    if (document.activeElement !== slider || !at) slider.value = String(notches * (time - start) / (now - start));
    slider.setAttribute('aria-valuetext', at ? localTime(time) : 'now');
    if (document.activeElement !== exact) exact.value = localTime(time).replace(' ', 'T');
    put(links, at ? [
      here().view !== 'compare' && h('a', {href: urlOf('compare', '', {from: at, at: ''})}, 'Compare with now'),
      h('button', {class: 'primary', onclick: () => adjust({at: ''})}, 'Back to now'),
    ] : h('span', {class: 'quiet'}, 'Drag to go back'));
    return at && localTime(time);
  };
  return {element, refresh};
}
