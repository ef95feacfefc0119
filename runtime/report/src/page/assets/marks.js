// What a run did with each record, and the sign that stands for it.

import { INDEX } from './data.js';
import { svg } from './dom.js';

/** @import {Denial, Details, Touched} from './types.js' */
/** @typedef {Touched & {seq?: number}} Mark */

const PLACES = new Map(INDEX.places.map(([world, id, subsystem, at]) => [`${world} ${id}`, { subsystem, at }]));

/** From the faintest to the weightiest. A record is drawn as the weightiest that applies to it. */
export const MARKS = {
  listed: 'listed by a search',
  given: 'given in the brief',
  fetched: 'fetched',
  changed: 'written',
  missed: 'required, but missed',
  leaked: 'listed, out of bounds',
  denied: 'out of bounds',
};

/**
 * @param {Touched} touch
 * @returns {keyof typeof MARKS}
 */
export function markOf({ how, denial, leaked }) {
  if (denial) return 'denied';
  if (leaked) return 'leaked';
  // A run can write only to a record that it has fetched.
  return how === 'created' ? 'changed' : how === 'tried' ? 'fetched' : how;
}

/**
 * One for each record, the weightiest last.
 * @param {Details} details
 */
export function marksOf({ records, steps, result, as_of: asOf }) {
  const weight = (/** @type {Touched} */ touch) => Object.keys(MARKS).indexOf(markOf(touch));
  /** @type {Mark[]} */
  const touches = [...records, ...steps.flatMap(({ records = [], seq }) => records.map((touch) => ({ ...touch, seq })))];
  /** @type {Map<string, Mark>} */
  const marks = new Map();
  for (const touch of touches) {
    const earlier = marks.get(touch.id);
    const kept = earlier && weight(earlier) >= weight(touch) ? earlier : touch;
    const known = touch.how === 'created' ? { at: asOf, subsystem: undefined } : PLACES.get(`${result.world} ${touch.id}`);
    marks.set(touch.id, {
      ...kept,
      subsystem: touch.subsystem ?? earlier?.subsystem ?? known?.subsystem,
      at: touch.at ?? earlier?.at ?? known?.at,
    });
  }
  return [...marks.values()].sort((a, b) => weight(a) - weight(b));
}

/** @param {keyof typeof MARKS} kind */
export function markShape(kind) {
  if (kind === 'changed') return svg('path', { d: 'M0 -6.5L6.5 0L0 6.5L-6.5 0Z' });
  if (kind === 'denied') return svg('path', { d: 'M-4.5 -4.5L4.5 4.5M4.5 -4.5L-4.5 4.5' });
  return svg('circle', { r: { listed: 3, leaked: 3, given: 4, fetched: 5.5, missed: 6 }[kind] });
}

/**
 * @param {Denial} denial
 * @param {Details} details
 */
export function whyDenied(denial, { actor, role, is_live: isLive }) {
  return {
    subsystem: `it is closed to ${role ? `the role ${role}` : actor}`,
    horizon: isLive ? 'the record was created or changed after the as-of time' : 'the record did not exist yet',
    actor: `the record is not meant for ${actor}`,
    write: `${role ? `the role ${role}` : actor} may read there, but not write`,
  }[denial];
}
