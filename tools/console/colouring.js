// The ways to colour the map. Each sorts the nodes into classes, which are its legend and filter.
import {toneOf, watts} from './widgets.js';

/** @typedef {import('./widgets.js').Tone} Tone */
/**
 * @typedef {object} Room What GET /room gives.
 * @property {number} revision
 * @property {string[]} states
 * @property {string[]} healths
 * @property {string} state
 * @property {string} health
 * @property {string} failing
 * @property {{id: string, nodes: number[]}[]} jobs
 * @property {(number | null)[] | null} [watts]
 * @property {{xname: string, name: string, nodes: number}[]} cabinets
 * @property {string[]} xnames
 * @property {(string | null)[]} names
 */
/**
 * @typedef {object} NodeClass
 * @property {string} key For the URL.
 * @property {string} label
 * @property {string} colour The name of a CSS variable.
 * @property {string} shape One of those of cells.js.
 */
/** @typedef {{classes: NodeClass[], classOf: Uint8Array, note?: string}} Colouring */

const zero = '0'.charCodeAt(0);
const jobShapes = ['square', 'disc', 'diamond', 'triangle', 'bar', 'plus'];
const mostJobs = 18;

/** @type {Record<Tone, string>} */
const shapeOfTone = {
  good: 'square', fine: 'disc', idle: 'ring', none: 'dot', warn: 'triangle', busy: 'diamond', bad: 'cross',
};

/**
 * @param {string} word
 * @param {Tone} tone
 * @returns {NodeClass}
 */
function named(word, tone = toneOf(word)) {
  return {key: word, label: word, colour: `map-${tone}`, shape: shapeOfTone[tone]};
}

/**
 * @param {Room} room
 * @param {(node: number) => number} decide
 */
function sort(room, decide) {
  const classOf = new Uint8Array(room.state.length);
  for (let node = 0; node < classOf.length; ++node) classOf[node] = decide(node);
  return classOf;
}

/**
 * @param {Room} room
 * @returns {Colouring}
 */
function byState(room) {
  /** @type {Record<string, string>} */
  const shapes = {Halt: 'bar', Populated: 'plus'};
  return {
    classes: room.states.map((word) => ({...named(word), shape: shapes[word] ?? named(word).shape})),
    classOf: sort(room, (node) => room.state.charCodeAt(node) - zero),
  };
}

/**
 * A node that is up in name only, because it is off, absent or failing, does not look well.
 * @param {Room} room
 * @returns {Colouring}
 */
function byHealth(room) {
  const [empty, off] = ['Empty', 'Off'].map((word) => String(room.states.indexOf(word)));
  const last = room.healths.length;
  return {
    classes: [...room.healths.map((word) => named(word)), {...named('failing', 'bad'), shape: 'wedge'},
      named('off', 'idle'), named('empty', 'none')],
    classOf: sort(room, (node) => (room.health.charCodeAt(node) - zero) ||
      (room.failing[node] === '1' ? last : room.state[node] === off ? last + 1 :
        room.state[node] === empty ? last + 2 : 0)),
  };
}

/**
 * @param {Room} room
 * @returns {Colouring}
 */
function byPower(room) {
  const readings = room.watts ?? [];
  const steps = 5;
  const highest = readings.reduce((/** @type {number} */ most, one) => Math.max(most, one ?? 0), 0);
  const width = 10 * Math.floor(highest / steps / 10 + 1);
  const bands = Array.from({length: steps}, (_, step) => ({
    key: `band${step}`, label: `at ${step * width}–${watts((step + 1) * width)}`,
    colour: `heat-${step}`, shape: `level${step}`,
  }));
  return {
    classes: [named('no reading', 'none'), ...bands],
    classOf: sort(room, (node) =>
      readings[node] == null ? 0 : 1 + Math.floor(Math.max(0, Number(readings[node])) / width)),
    note: room.watts ? '' : 'No meters are read. To begin: muster layout load power --from-plan',
  };
}

/**
 * @param {Room} room
 * @returns {Colouring}
 */
function byJob(room) {
  const jobs = [...room.jobs].sort((one, other) => other.nodes.length - one.nodes.length);
  const classOf = new Uint8Array(room.state.length);
  jobs.forEach((job, rank) => job.nodes.forEach((node) => {
    classOf[node] ||= rank < mostJobs ? rank + 2 : 1;
  }));
  const largest = jobs.slice(0, mostJobs).map((job, rank) => ({
    key: `job ${job.id}`, label: `job ${job.id}`, colour: `job-${rank % 5}`, shape: jobShapes[rank % jobShapes.length],
  }));
  return {classes: [named('no job', 'none'), named('smaller jobs', 'idle'), ...largest], classOf};
}

/** @type {Record<string, (room: Room) => Colouring>} */
export const colourings = {health: byHealth, state: byState, power: byPower, job: byJob};
