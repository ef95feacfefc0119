// The demo's cases: runs that each show one thing, in tables of their own.

import { INDEX, LABELS, findRun } from './data.js';
import { el, redraw, table } from './dom.js';
import { runLink } from './links.js';
import { plain } from './wording.js';

/** @import {CaseTable} from './types.js' */

export function drawCases() {
  if (!INDEX.cases.length) return;
  redraw('cases', el('div', 'heading', el('h2', '', 'Finality and separation')), el('div', 'cards', INDEX.cases.map(caseCard)));
}

/** @param {CaseTable} cases */
function caseCard({ title, about, columns, rows }) {
  const cell = (/** @type {string} */ text) => (LABELS.some((label) => label === text) ? el('span', `tag ${text}`, text) : text);
  return el('article', 'card', el('h3', '', title), el('p', 'aside', plain(about)),
    table(columns, rows.map(([id, [name, ...rest]]) => {
      const run = findRun(id);
      return [run ? runLink(run, name) : name, ...rest.map(cell)];
    })));
}
