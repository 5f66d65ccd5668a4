// Builds elements. Text from anywhere becomes a text node, and never markup.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */

/**
 * @param {Element} element
 * @param {Record<string, any>} attributes Those that begin with "on" are listeners.
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, given] of Object.entries(attributes)) {
    if (name.startsWith('on')) element.addEventListener(name.slice(2), given);
    else if (given !== false && given != null) element.setAttribute(name, given === true ? '' : given);
  }
  for (const child of children.flat(3)) {
    if (child !== false && child != null) element.append(child instanceof Node ? child : String(child));
  }
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, any>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  fill(element, attributes, children);
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, any>} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS('http://www.w3.org/2000/svg', tag);
  fill(element, attributes, children);
  return element;
}

/**
 * Replaces what a live view shows. The focus stays on the control that had it, and what is
 * unchanged is left alone, so that a selection of text survives.
 * @param {Element} parent
 * @param {Child[]} children
 */
export function put(parent, ...children) {
  const fresh = h('div', {}, ...children);
  const olds = parent.childNodes;
  if (olds.length === fresh.childNodes.length &&
      [...olds].every((old, index) => old.isEqualNode(fresh.childNodes[index]))) return;
  /** @param {Element | null} element */
  const mark = (element) =>
    element?.getAttribute('data-key') ?? element?.getAttribute('href') ?? element?.textContent;
  const focused = parent.contains(document.activeElement) ? mark(document.activeElement) : null;
  parent.replaceChildren(...fresh.childNodes);
  if (!focused) return;
  const again = [...parent.querySelectorAll('a, button')].find((one) => mark(one) === focused);
  if (again instanceof HTMLElement || again instanceof SVGElement) again.focus({preventScroll: true});
}
