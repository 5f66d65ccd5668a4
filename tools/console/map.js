// The cabinets as a grid of canvases, of which only those in sight are drawn.
import {Stamps} from './cells.js';
import {h} from './dom.js';
import {urlOf} from './place.js';
import {counted, number} from './widgets.js';

/** @typedef {import('./colouring.js').Room} Room */
/** @typedef {import('./colouring.js').Colouring} Colouring */
/**
 * @typedef {object} Cabinet
 * @property {number} first Its first node.
 * @property {number} count
 * @property {number} columns
 * @property {HTMLCanvasElement} canvas
 * @property {HTMLElement} tally
 * @property {boolean} isStale
 */

/** The largest has room for a name, and at the smallest the shapes can still be told apart. */
const pitches = [64, 34, 26, 18, 14, 11, 9, 7, 6, 5];
/** What a cabinet's frame and the page take, in pixels. */
const margins = {cabinetX: 19, cabinetY: 34, pageX: 50, pageY: 250};

/** @param {number} count */
function columnsFor(count) {
  return Math.min(2 ** Math.ceil(Math.log2(count) / 2), 64);
}

/**
 * The largest at which the whole room is in sight.
 * @param {Room} room
 */
function pitchFor({cabinets}) {
  /** @param {number} pitch */
  const fits = (pitch) => {
    let [x, top, bottom] = [0, 0, 0];
    for (const {nodes} of cabinets) {
      const width = columnsFor(nodes) * pitch + margins.cabinetX;
      if (width > innerWidth - margins.pageX) return false;
      if (x + width > innerWidth - margins.pageX) [x, top] = [0, bottom];
      x += width;
      bottom = Math.max(bottom, top + Math.ceil(nodes / columnsFor(nodes)) * pitch + margins.cabinetY);
    }
    return bottom <= innerHeight - margins.pageY;
  };
  return pitches.find(fits) ?? pitches[pitches.length - 1];
}

export class RoomMap {
  /**
   * @param {Room} room
   * @param {(node: number) => string} describe
   * @param {() => void} onSelect
   */
  constructor(room, describe, onSelect) {
    this.room = room;
    this.describe = describe;
    this.onSelect = onSelect;
    this.pitch = pitchFor(room);
    this.selected = new Uint8Array(room.xnames.length);
    /** Those that pass the filter. */
    this.shown = new Uint8Array(room.xnames.length);
    this.classOf = new Uint8Array();
    this.stamps = new Stamps([], 1);
    this.anchor = 0;
    /** @type {Set<Cabinet>} */
    this.inSight = new Set();
    this.cursor = h('div', {class: 'cursor', hidden: true});
    this.tip = h('div', {class: 'tip', role: 'status', hidden: true});
    /** @type {Map<Element, Cabinet>} */
    this.cabinets = new Map();
    this.watcher = new IntersectionObserver((entries) => this.see(entries), {rootMargin: '300px'});
    let next = 0;
    this.element = h('div', {class: 'map'}, room.cabinets.map((one) =>
      this.addCabinet(one.name, (next += one.nodes) - one.nodes, one.nodes)), this.tip);
  }

  /**
   * @param {string} name
   * @param {number} first
   * @param {number} count
   */
  addCabinet(name, first, count) {
    const columns = columnsFor(count);
    const canvas = h('canvas', {width: 0, height: 0, tabindex: 0, role: 'application', 'aria-label':
      `${name}, ${counted(count, 'node')}. Arrows move, Space selects, Enter opens a node.`});
    canvas.style.width = `${columns * this.pitch}px`;
    canvas.style.height = `${Math.ceil(count / columns) * this.pitch}px`;
    const cabinet = {first, count, columns, canvas, tally: h('span'), isStale: true};
    this.cabinets.set(canvas, cabinet);
    this.watcher.observe(canvas);
    this.listen(cabinet);
    const pick = () => this.select(first, first + count - 1);
    return h('div', {class: 'cabinet'},
      h('div', {class: 'label'}, h('button', {title: `Select ${name}`, tabindex: -1, onclick: pick}, name), cabinet.tally),
      h('div', {class: 'cells'}, canvas, this.pitch === pitches[0] && this.namesOf(cabinet)));
  }

  /** @param {Cabinet} cabinet */
  namesOf({first, count, columns}) {
    const names = h('div', {class: 'names', 'aria-hidden': 'true'}, this.room.xnames.slice(first, first + count)
      .map((xname, cell) => h('span', {}, this.room.names[first + cell] ?? xname.replace(/^x\d+/, ''))));
    names.style.grid = `auto-flow ${this.pitch}px / repeat(${columns}, ${this.pitch}px)`;
    return names;
  }

  /** @param {Cabinet} cabinet */
  listen(cabinet) {
    const {canvas, first, count, columns} = cabinet;
    let cell = 0;
    /** @param {MouseEvent} event */
    const aim = (event) => {
      const column = Math.min(Math.floor(event.offsetX / this.pitch), columns - 1);
      cell = Math.max(0, Math.min(Math.floor(event.offsetY / this.pitch) * columns + column, count - 1));
      this.point(cabinet, cell);
    };
    /** @param {MouseEvent | KeyboardEvent} event */
    const pick = (event) => this.select(event.shiftKey ? this.anchor : first + cell, first + cell);
    const open = () => location.assign(urlOf('node', this.room.names[first + cell] ?? this.room.xnames[first + cell]));
    canvas.onmousemove = aim;
    canvas.onfocus = () => this.point(cabinet, cell);
    canvas.onmouseleave = canvas.onblur = () => this.cursor.hidden = this.tip.hidden = true;
    canvas.onclick = (event) => {
      aim(event);
      if (event.shiftKey || event.ctrlKey || event.metaKey || this.selected.includes(1)) pick(event);
      else open();
    };
    canvas.onkeydown = (event) => {
      /** @type {Record<string, number>} */
      const steps = {ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns};
      if (event.key in steps) cell = Math.max(0, Math.min(cell + steps[event.key], count - 1));
      else if (event.key === ' ') pick(event);
      else if (event.key === 'a') this.select(first, first + count - 1);
      else if (event.key === 'Enter') open();
      else return;
      event.preventDefault();
      this.point(cabinet, cell);
    };
  }

  /**
   * @param {Cabinet} cabinet
   * @param {number} cell
   */
  point(cabinet, cell) {
    const {cursor, tip, pitch} = this;
    cabinet.canvas.after(cursor);
    Object.assign(cursor.style, {width: `${pitch}px`, height: `${pitch}px`,
      left: `${cell % cabinet.columns * pitch}px`, top: `${Math.floor(cell / cabinet.columns) * pitch}px`});
    cursor.hidden = tip.hidden = false;
    tip.textContent = this.describe(cabinet.first + cell) + (this.selected[cabinet.first + cell] ? ' · selected' : '');
    const box = cursor.getBoundingClientRect();
    tip.style.left = `${Math.max(0, Math.min(box.left, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${box.bottom + 8}px`;
  }

  /**
   * Selects the nodes of a range that pass the filter, or unselects them if all are selected.
   * @param {number} from
   * @param {number} to
   */
  select(from, to) {
    const nodes = [];
    for (let node = Math.min(from, to); node <= Math.max(from, to); ++node) {
      if (this.shown[node] || from === to) nodes.push(node);
    }
    const mark = nodes.every((node) => this.selected[node]) ? 0 : 1;
    for (const node of nodes) this.selected[node] = mark;
    this.anchor = to;
    this.onSelect();
  }

  /**
   * @param {Colouring} colouring
   * @param {Uint8Array} shown
   */
  update({classes, classOf}, shown) {
    const stamps = new Stamps(classes, Math.round(this.pitch * devicePixelRatio), this.pitch === pitches[0]);
    Object.assign(this, {classOf, shown, stamps});
    for (const cabinet of this.cabinets.values()) cabinet.isStale = true;
    for (const cabinet of this.inSight) this.draw(cabinet);
  }

  /** @param {IntersectionObserverEntry[]} entries */
  see(entries) {
    for (const entry of entries) {
      const cabinet = /** @type {Cabinet} */ (this.cabinets.get(entry.target));
      if (!entry.isIntersecting) this.inSight.delete(cabinet);
      else if (this.inSight.add(cabinet) && cabinet.isStale) this.draw(cabinet);
    }
    performance.mark('map drawn');
  }

  /** @param {Cabinet} cabinet */
  draw(cabinet) {
    const {canvas, first, count, columns} = cabinet;
    const {stamps, room} = this;
    cabinet.isStale = false;
    canvas.width = columns * stamps.pitch;
    canvas.height = Math.ceil(count / columns) * stamps.pitch;
    let unwell = 0;
    stamps.paint(canvas, count, (cell) => {
      const node = first + cell;
      if (room.health[node] !== '0' || room.failing[node] !== '0') ++unwell;
      return stamps.pixels[this.classOf[node]][this.selected[node] ? 2 : this.shown[node] ? 0 : 1];
    });
    cabinet.tally.className = unwell ? 'badge bad' : 'quiet';
    cabinet.tally.title = `${unwell} of ${counted(count, 'node')} unwell`;
    cabinet.tally.textContent = unwell ? number(unwell) : '';
  }
}
