// What a step shows when it is unfolded.

import { foldedCodeSteps } from './code.js';
import { el, excerpt } from './dom.js';
import { number, span } from './format.js';
import { markOf } from './marks.js';
import { wholeId } from './search.js';

/** @import {Details, Step} from './types.js' */

/** More of a live call's records are listed when the step is unfolded. */
const RECORDS_SHOWN = 12;
/** Each id makes the search through a long reply slower. */
const MAX_MARKED_IDS = 50;
/** In pixels: what stays in view above the first mark. */
const ABOVE_MARK = 60;

/**
 * The records of a live call, which its reply does not tell at a glance. No write is left out.
 * @param {Step} step
 */
export function liveRecords({ records = [] }, mostRead = RECORDS_SHOWN) {
  return Object.entries({ denied: 'Out of bounds', changed: 'Wrote', tried: 'Tried to write', fetched: 'Saw' }).flatMap(([mark, words]) => {
    const all = records.filter((touch) => (touch.how === 'tried' ? 'tried' : markOf(touch)) === mark);
    const ids = all.filter(({ how }, at) => at < mostRead || how === 'changed' || how === 'tried').map(({ id, denial }) => (denial ? `${id} (${denial})` : id));
    const more = all.length > ids.length ? ` and ${number(all.length - ids.length)} more` : '';
    return ids.length ? [`${words}${mark === 'tried' ? '' : ':'} ${ids.join(', ')}${more}.`] : [];
  }).join(' ');
}

/**
 * @param {Step} step
 * @param {Details} details
 */
export function exchange(step, { is_recording: isRecording }) {
  const { at, stored, kind, records = [] } = step;
  const flagged = records.filter((touch) => touch.id && (touch.denial || touch.leaked)).map(({ id }) => id).slice(0, MAX_MARKED_IDS);
  const texts = el('div', 'pair', excerpt(kind === 'row' ? 'Fields' : 'Arguments', marked(step.arguments, flagged)), excerpt('Reply', marked(step.reply, flagged)));
  // Nothing can be scrolled until the caller has put it in the page.
  queueMicrotask(() => texts.querySelectorAll('pre').forEach((pre) => pre.scrollTo(0, (pre.querySelector('mark')?.offsetTop ?? 0) - ABOVE_MARK)));
  return el('div', 'exchange',
    // A recorded call bears the time of its request, and is stored with its reply.
    isRecording && kind === 'call' && at && stored && el('p', 'aside', `Answered after ${span(Math.max(0, Date.parse(stored) - Date.parse(at)))}.`),
    stored && records.length > RECORDS_SHOWN && el('p', 'aside', liveRecords(step, Infinity)),
    foldedCodeSteps(step),
    texts);
}

/**
 * @param {string | undefined} text
 * @param {string[]} ids
 */
function marked(text, ids) {
  if (!text || !ids.length) return text;
  return text.split(new RegExp(`(${ids.map(wholeId).join('|')})`, 'i')).map((part, at) => (at % 2 ? el('mark', '', part) : part));
}
