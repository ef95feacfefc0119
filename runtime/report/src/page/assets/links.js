// Links from one place in the page to a run.

import { hashOf } from './address.js';
import { ALL_STORES, findRun, storeOf } from './data.js';
import { el } from './dom.js';

/** @import {Address} from './address.js' */
/** @import {Run} from './types.js' */

/** @param {Run} run */
export function addressOf(run) {
  const position = ALL_STORES.indexOf(storeOf(run));
  return { run: run.id, in: position > 0 ? String(position) : '' };
}

/** @param {Address} address */
export function runAt(address) {
  return address.run ? findRun(address.run, ALL_STORES[Number(address.in ?? 0)]) : undefined;
}

/**
 * @param {Run} run
 * @param {string} text
 */
export function runLink(run, text = run.id) {
  return el('a', { href: hashOf(addressOf(run)) }, text);
}

/**
 * A link to a run that another one's trace names, if the page has it.
 * @param {string} id
 * @param {Run} from
 */
export function namedRunLink(id, from) {
  const run = findRun(id, storeOf(from));
  return run ? runLink(run) : `${id} (not in this report)`;
}

/** @param {(run: Run) => void} open */
export function watchLinks(open) {
  addEventListener('click', (event) => {
    const link = event.target instanceof Element && event.target.closest('a');
    // With a key held down, the browser opens the link elsewhere.
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    const run = runAt(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));
    if (!run) return;
    event.preventDefault();
    open(run);
  });
}
