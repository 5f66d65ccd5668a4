// What the search box has found. A single hit is opened at once.
import {h, put} from './dom.js';
import {get} from './hub.js';
import {here, urlOf} from './place.js';
import {heading, mono, table} from './widgets.js';

/**
 * @param {any} hit
 * @param {string} text
 */
function urlOfHit(hit, text) {
  if (hit.kind === 'job') return urlOf('jobs', hit.name);
  if (hit.kind === 'nodes') return urlOf('room', '', {set: text});
  if (hit.kind !== 'serial') return urlOf('node', hit.name);
  return hit.detail.includes('last at') ? urlOf('events', text) : urlOf('node', hit.name, {serial: text});
}

/** @type {import('./main.js').View} */
export function searchView(root) {
  return async () => {
    const text = here().subject.trim();
    const hits = text ? await get('/search', {text}) : [];
    if (hits.length === 1 && root.isConnected) return location.replace(urlOfHit(hits[0], text));
    put(root, heading(['Search for ', mono(text)]), h('section', {class: 'panel'}, table(hits, {
      'Kind': (hit) => hit.kind,
      'Found': (hit) => h('a', {href: urlOfHit(hit, text), class: 'mono'}, hit.name),
      'Detail': (hit) => hit.detail,
    }, 'That is no nodeset, serial, MAC or job that the hub knows.')));
  };
}
