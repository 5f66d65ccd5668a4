// A layout as a tree with totals, and the power that one of its entities has drawn.
import {h, put, svg} from './dom.js';
import {call, get} from './hub.js';
import {here, option, urlOf, urlWith} from './place.js';
import {span} from './time_bar.js';
import {badge, brief, heading, localTime, nodeLink, number, panel, quiet, table, tabs, watts} from './widgets.js';

const points = 40;
const mostKeys = 6;

/**
 * @param {[time: number, reading: number][]} samples
 * @param {number | undefined} budget
 */
function chart(samples, budget) {
  if (samples.length < 2) return quiet('There are no readings yet.');
  const [width, height, left, bottom] = [1000, 170, 70, 148];
  const [start, end] = [samples[0][0], samples[samples.length - 1][0]];
  const top = Math.max(1, budget ?? 0, ...samples.map(([, reading]) => reading));
  /** @param {number} time */
  const x = (time) => Math.round(left + (time - start) / (end - start) * (width - left - 4));
  /** @param {number} reading */
  const y = (reading) => Math.round(bottom - reading / top * (bottom - 14));
  const line = samples.map(([time, reading], index) =>
    index ? `H${x(time)}V${y(reading)}` : `M${x(time)} ${y(reading)}`).join('');
  return svg('svg', {class: 'chart', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label':
    `Power, from ${watts(samples[0][1])} to ${watts(samples[samples.length - 1][1])}`},
  [0, top / 2, top].map((level) => [
    svg('path', {class: 'grid', d: `M${left} ${y(level)}H${width}`}),
    svg('text', {x: left - 8, y: y(level) + 4, 'text-anchor': 'end'}, watts(level))]),
  svg('path', {class: 'area', d: `${line}V${bottom}H${left}z`}), svg('path', {class: 'line', d: line}),
  budget !== undefined && [svg('path', {class: 'limit', d: `M${left} ${y(budget)}H${width}`}),
    svg('text', {x: width - 4, y: y(budget) - 4, 'text-anchor': 'end'}, 'budget')],
  svg('text', {x: left, y: height - 4}, localTime(start)),
  svg('text', {x: width - 4, y: height - 4, 'text-anchor': 'end'}, localTime(end)));
}

/** @param {Record<string, any>} values */
function powerOf(values) {
  return values.CurrentSumPower ?? values.CurrentPower;
}

/** @type {import('./main.js').View} */
export function layoutView(root) {
  /** The past never changes, so each sample is read once. @type {Map<string, number | undefined>} */
  const known = new Map();

  /**
   * @param {string} name
   * @param {any} entity
   */
  const powerPanel = async (name, entity) => {
    const [start, end] = await span();
    const step = 1000 * 2 ** Math.max(0, Math.ceil(Math.log2((end - start) / points / 1000)));
    /** @type {[number, number][]} */
    const samples = [];
    // In order, so that the hub moves one copy of the layout forward.
    for (let time = Math.ceil(start / step) * step; time < end && root.isConnected; time += step) {
      const key = `${entity.name} ${time}`;
      if (!known.has(key)) {
        const rows = await call('GET', '/layouts/values', {name, entity: entity.name, at: new Date(time).toISOString()})
          .catch((cause) => cause.status === 404 ? [] : Promise.reject(cause));
        known.set(key, rows[0] && powerOf(rows[0].values));
      }
      const reading = known.get(key);
      if (reading !== undefined) samples.push([time, reading]);
    }
    samples.push([end, powerOf(entity.values)]);
    return panel(`${entity.name} draws ${watts(powerOf(entity.values))}`, chart(samples, entity.values.BudgetWatts));
  };

  return async () => {
    const names = (await get('/layouts')).map((/** @type {any} */ one) => one.name);
    const name = here().subject || names.find((/** @type {string} */ one) => one.startsWith('power')) || 'racking';
    const flipped = option('open').split(' ').filter(Boolean);
    /**
     * An only child is open at first, and so is the root. A click turns that round.
     * @param {any} branch
     * @param {number} depth
     * @param {boolean} isAlone
     * @returns {Promise<any[]>}
     */
    const rowsOf = async (branch, depth, isAlone) => {
      const isOpen = branch.children > 0 && isAlone !== flipped.includes(branch.name);
      const below = !isOpen ? [] : branch.below ?? (await get('/layouts/branch', {name, entity: branch.name})).below;
      const inner = await Promise.all(below.map((/** @type {any} */ one) => rowsOf(one, depth + 1, below.length === 1)));
      return [{...branch, depth, isOpen}, ...inner.flat()];
    };
    const rows = await rowsOf(await get('/layouts/branch', {name}), 0, true);
    const chosen = rows.find((row) => row.name === option('entity')) ?? rows[0];
    const keys = [...new Set(rows.flatMap((row) => Object.keys(row.values)))].slice(0, mostKeys);
    /** @param {any} row */
    const label = (row) => {
      const open = flipped.includes(row.name) ? flipped.filter((one) => one !== row.name) : [...flipped, row.name];
      return [Array.from({length: row.depth}, () => h('span', {class: 'indent'})), row.children > 0 ?
        h('a', {href: urlWith({open: open.join(' '), entity: row.name}), class: 'mono twig', 'data-key': row.name,
          'aria-expanded': String(row.isOpen)}, row.name) :
        row.xname ? nodeLink(row.xname, row.name) : row.name];
    };
    put(root,
      heading('Layouts', tabs('Layout', names.map((/** @type {string} */ one) => [one, urlOf('layouts', one), one === name]))),
      typeof powerOf(chosen.values) === 'number' && await powerPanel(name, chosen),
      h('section', {class: 'panel'}, table(rows, {
        'Entity': label,
        'Type': (row) => row.type,
        'Nodes#': (row) => row.nodes > 1 ?
          h('a', {href: urlOf('room', '', {set: `@${name}:${row.name}`})}, number(row.nodes)) : '',
        'Unwell#': (row) => row.unwell > 0 && badge(number(row.unwell), 'bad'),
        ...Object.fromEntries(keys.map((key) => [`${key}#`, (/** @type {any} */ row) => {
          const content = row.values[key];
          return typeof content === 'number' && /Power$|Watts$/.test(key) ? watts(content) : brief(content);
        }])),
      })));
  };
}
