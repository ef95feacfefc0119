// The reads and writes that a tool's code made in one call.

import { el } from './dom.js';
import { counted, number } from './format.js';

/** @import {InnerStep, Step} from './types.js' */

/** More reads are folded away. A write never is. */
const READS_SHOWN = 12;

/** @param {Step} step */
function foldedReads({ inner = [] }) {
  return inner.filter((one) => !one.is_write).slice(READS_SHOWN);
}

/**
 * What shows while the step is folded, in order, with a count in place of each stretch of folded reads.
 * @param {Step} step
 */
export function codeSteps(step) {
  const [all, folded] = [step.inner ?? [], new Set(foldedReads(step))];
  let stretch = 0;
  return all.flatMap((one, at) => {
    stretch = folded.has(one) ? stretch + 1 : 0;
    if (!stretch) return [codeStep(one)];
    return folded.has(all[at + 1]) ? [] : [el('span', 'note inner', counted(stretch, 'more read'))];
  });
}

/** @param {Step} step */
export function foldedCodeSteps(step) {
  return foldedReads(step).map(codeStep);
}

/** @param {InnerStep} step */
function codeStep({ method, system, subsystem, records, count, refusal, dropped }) {
  return el('span', dropped ? 'note inner dropped' : 'note inner',
    el('code', '', `${system ? 'system.' : ''}${method}`), subsystem && ` in ${subsystem}:`, ` ${records.join(', ') || 'no record'}`,
    count > records.length && ` and ${number(count - records.length)} more`,
    system && ', without the actor’s limits', refusal && [' ', el('span', 'tag fail', refusal)],
    dropped && [' ', el('span', { class: 'tag invalid', title: 'This write never took effect' }, 'dropped')]);
}
