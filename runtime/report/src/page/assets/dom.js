// Builds elements and formats values. The scripts of this folder share one scope, and every text
// reaches the page through `fill`, as a text node.

/** @typedef {Node | string | number | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/**
 * Spells out the characters that would be invisible, or would reorder the text around them.
 * @param {string} text
 */
function inert(text) {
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
function el(tag, attributes, ...children) {
  const all = typeof attributes === 'string' ? { class: attributes || null } : attributes;
  return fill(document.createElement(tag), all, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function svg(tag, attributes, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * @param {Attributes | string} attributes
 * @param {() => void} action
 * @param {(Child | Child[])[]} children
 */
function button(attributes, action, ...children) {
  const element = el('button', attributes, ...children);
  element.addEventListener('click', action);
  return element;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} id
 * @param {(Child | Child[])[]} children
 */
function redraw(id, ...children) {
  byId(id).replaceChildren();
  return fill(byId(id), {}, children);
}

/** @param {[string, Child | Child[]][]} pairs A pair without a value is left out. */
function facts(pairs) {
  const given = pairs.filter(([, value]) => value != null && value !== false && value !== '');
  return el('dl', 'facts', given.flatMap(([name, value]) => [el('dt', '', name), el('dd', '', value)]));
}

/** @param {number | null | undefined} rate */
function percent(rate) {
  return rate == null ? '–' : `${(rate * 100).toFixed(1)}%`;
}

/** @param {number} count */
function number(count) {
  return count.toLocaleString('en');
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {string} name */
function spaced(name) {
  return name.replaceAll('_', ' ');
}

/** @param {number} ms */
function span(ms) {
  /** @type {[number, string][]} */
  const units = [[864e5, 'd'], [36e5, 'h'], [6e4, 'min'], [1e3, 's']];
  const [size, unit] = units.find(([size]) => ms >= size) ?? [1, 'ms'];
  return `${Number((ms / size).toFixed(1))} ${unit}`;
}

/** @param {string | number} instant */
function moment(instant) {
  return `${new Date(instant).toISOString().slice(0, 16).replace('T', ' ')} UTC`;
}

/** @param {Usage | null} usage */
function spending(usage) {
  const parts = [
    usage?.input_tokens != null && `${number(usage.input_tokens)} tokens in`,
    usage?.output_tokens != null && `${number(usage.output_tokens)} out`,
    usage?.cost_usd != null && `$${usage.cost_usd.toFixed(4)}`,
  ];
  return parts.filter(Boolean).join(', ');
}
