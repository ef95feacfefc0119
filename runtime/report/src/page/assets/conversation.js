// What the agent, its user and the world said.

import { el } from './dom.js';
import { clock, day, span } from './format.js';

/** @import {Child} from './dom.js' */
/** @import {Said, Step, Turn} from './types.js' */

/** A longer message scrolls. */
const MAX_UNSCROLLED = { chars: 1200, lines: 20 };

/** @type {Record<string, string>} */
const SPEAKERS = { agent: 'Agent', user: 'User', world: 'The world' };

/** @param {Said} said */
export function speech({ who, text }) {
  const isLong = text.length > MAX_UNSCROLLED.chars || text.split('\n').length > MAX_UNSCROLLED.lines;
  return el('span', `speech by-${who}`, el('b', '', SPEAKERS[who]), ' ', el('span', { class: 'words', tabindex: isLong ? 0 : null }, text));
}

/**
 * The agent's words end one turn, and the user's open the next.
 * @param {Step} step
 * @param {Turn} turn
 * @param {Child[]} notes They are about the agent's words, or their turn.
 * @returns {Child[]}
 */
export function messages({ said = [], at }, { turn, next, is_cut: isCut, now }, notes) {
  const by = (/** @type {string} */ who) => said.filter((one) => one.who === who).map(speech);
  const moved = now && at ? Date.parse(now) - Date.parse(at) : 0;
  const time = now && `${at && day(now) !== day(at) ? `${day(now)} ` : ''}${clock(now).slice(0, 8)}`;
  const boundary = next == null ? [isCut ? 'The user was stopped at the limit of turns' : 'The user has no more to say']
    : next > turn && [el('b', '', `Turn ${next}`), now && ` · ${moved > 0 ? `${span(moved)} later, ` : ''}at ${time}`];
  return [...by('agent'), ...notes, boundary && el('span', 'turn', el('span', '', boundary)), ...by('user')];
}
