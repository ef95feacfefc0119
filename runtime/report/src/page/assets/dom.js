// Builds elements. Every text reaches the page through `fill`, as a text node.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * Spells out the characters that would be invisible, or would reorder the text around them.
 * @param {string} text
 */
export function inert(text) {
  return text.replace(
    /[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
    (c) => `\\u{${c.charCodeAt(0).toString(16)}}`,
  );
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null) element.setAttribute(name, inert(String(value)));
  }
  for (const child of children.flat()) {
    if (child instanceof Node) element.append(child);
    else if (child != null && child !== false) element.append(inert(String(child)));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes | string} attributes A string is the class.
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes, ...children) {
  const all = typeof attributes === 'string' ? { class: attributes || null } : attributes;
  return fill(document.createElement(tag), all, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * @param {Attributes | string} attributes
 * @param {() => void} action
 * @param {(Child | Child[])[]} children
 */
export function button(attributes, action, ...children) {
  const element = el('button', attributes, ...children);
  element.addEventListener('click', action);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} id
 * @param {(Child | Child[])[]} children
 */
export function redraw(id, ...children) {
  byId(id).replaceChildren();
  return fill(byId(id), {}, children);
}

/** @param {[string, Child | Child[]][]} pairs A pair without a value is left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== false && value !== '');
  return el('dl', 'facts', given.flatMap(([name, value]) => [el('dt', '', name), el('dd', '', value)]));
}

/**
 * A table that a narrow screen shows as a list, with each cell under its column's name.
 * @param {string[]} columns
 * @param {(Child | Child[])[][]} rows
 */
export function table(columns, rows) {
  return el('table', 'stacking',
    el('thead', '', el('tr', '', columns.map((name) => el('th', { scope: 'col' }, name)))),
    el('tbody', '', rows.map((cells) =>
      el('tr', '', cells.map((cell, at) => el('td', { 'data-column': columns[at] }, el('div', '', cell)))))));
}

/**
 * Shows what `draw` makes only once it is asked for.
 * @param {Attributes | string} attributes
 * @param {HTMLElement} summary
 * @param {() => Child | Child[]} draw
 */
export function disclosure(attributes, summary, draw) {
  const details = el('details', attributes, summary);
  details.addEventListener('toggle', () => fill(details, {}, [draw()]), { once: true });
  return details;
}

/**
 * @param {string} name
 * @param {Child | Child[]} text
 */
export function excerpt(name, text) {
  return text ? el('div', 'excerpt', el('h4', '', name), el('pre', { tabindex: 0 }, text)) : null;
}
