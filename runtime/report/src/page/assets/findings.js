// A run's findings, scores and evidence, each with a link to its step.

import { button, el, table } from './dom.js';
import { number, spaced } from './format.js';
import { markOf } from './marks.js';
import { findingTone } from './step.js';
import { stepLink } from './timeline.js';
import { plain } from './wording.js';

/** @import {Details, Finding, Result, Step} from './types.js' */

/** More of one kind are folded away. */
const FINDINGS_OF_A_KIND = 4;

/** @param {Result} result */
export function findings({ findings }) {
  if (!findings.length) return el('p', 'aside', 'None.');
  /** @param {Finding} finding */
  const item = ({ kind, message, seq }) =>
    el('li', '', el('span', `tag ${findingTone(kind)}`, spaced(kind)), el('span', 'message', plain(message)), el('span', 'where', stepLink(seq)));
  const kinds = [...new Set(findings.map(({ kind }) => kind))];
  return el('ul', 'findings', kinds.flatMap((kind) => {
    const all = findings.filter((finding) => finding.kind === kind);
    const shown = all.length > FINDINGS_OF_A_KIND ? FINDINGS_OF_A_KIND - 1 : all.length;
    const unfold = () => {
      const rest = document.createDocumentFragment();
      all.slice(shown).forEach((finding) => rest.append(item(finding)));
      const next = rest.firstElementChild;
      more.replaceWith(rest);
      next?.setAttribute('tabindex', '-1');
      if (next instanceof HTMLElement) next.focus();
    };
    const more = el('li', '', button('link message', unfold, `and ${number(all.length - shown)} more`));
    return [...all.slice(0, shown).map(item), shown < all.length && more];
  }));
}

/** @param {Result} result */
export function scores(result) {
  const { answer_score: answer, coverage, grounding, trajectory_score: trajectory, adjusted_score: adjusted, reward } = result;
  const all = Object.entries({ answer, coverage, grounding, trajectory, adjusted, reward });
  return answer != null && el('dl', 'scores', all.map(([name, score]) =>
    el('div', '', el('dt', '', name), el('dd', score === 1 ? '' : 'short', score?.toFixed(2) ?? '–'))));
}

/**
 * @param {number?} seq Of the call that listed a record which the run never fetched.
 * @param {Step[]} steps
 */
function listing(seq, steps) {
  if (seq == null) return null;
  const step = steps.find((one) => one.seq === seq);
  return `never fetched, though listed by ${step ? `${step.title} ${step.subject}` : `step ${seq}, which the page leaves out`}`;
}

/** @param {Details} details */
export function evidence({ required, listed_at: listedAt, steps, settings }) {
  const due = new Set(required.map((one) => one.artifact));
  const fetched = steps.flatMap((step) => step.records ?? []).filter((touch) => markOf(touch) === 'fetched');
  const besides = [...new Set(fetched.map((touch) => touch.id))].filter((id) => !due.has(id));
  const rows = required.map(({ what, met, seq, near_miss: nearMiss }, at) => [plain(what), [
    el('span', `tag ${met ? 'pass' : 'fail'}`, met ? 'gathered' : 'missing'), ' ', nearMiss ?? listing(listedAt[at], steps), ' ', stepLink(seq ?? listedAt[at]),
  ]]);
  return el('div', 'evidence',
    rows.length ? table(['Required', 'In the trace'], rows) : el('p', 'aside', `None is required${settings.mode === 'zero_shot' ? ' in zero-shot mode' : ''}.`),
    besides.length > 0 && el('p', 'aside', `Also fetched: ${besides.join(', ')}`));
}
