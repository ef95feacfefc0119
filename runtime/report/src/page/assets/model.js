// A request to a model: what it took, and on request what was new in it and what came back.

import { disclosure, el, excerpt } from './dom.js';
import { counted, dollars, number, span } from './format.js';

/** @import {Model, Said, Step} from './types.js' */

/** @type {Record<string, string>} */
const PARTS = { tools: 'tools offered', call: 'tool call', result: 'tool result' };

/** @param {Model} model */
export function expense({ tokens, cost_usd: cost, ms, replayed, abandoned }) {
  return [
    tokens && `${number(tokens.input)}\u00a0in, ${number(tokens.output)}\u00a0out`,
    cost != null && dollars(cost),
    replayed ? 'replayed' : span(ms),
    abandoned && 'not waited for',
  ].filter(Boolean).join(' · ');
}

/** @param {Said[]} all */
function parts(all) {
  return all.map(({ who, text }) => excerpt(PARTS[who] ?? who, text || '(empty)'));
}

/**
 * @param {Step} step
 * @param {Model} model
 */
export function modelExchange({ said = [], arguments: request, reply }, { tokens, asked, repeated, earlier, left_out: leftOut, by_user: isUsers }) {
  const cached = [
    tokens?.cache_read && `${number(tokens.cache_read)} read from the cache`,
    tokens?.cache_write && `${number(tokens.cache_write)} written to the cache`,
  ].filter(Boolean);
  const remarks = [
    tokens && `${counted(tokens.input, 'token')} in${cached.length ? ` (${cached.join(', ')})` : ''}, ${number(tokens.output)} out.`,
    isUsers && 'It plays the user, and is no part of the agent’s usage.',
    repeated > 0 && `The request repeats ${counted(repeated, 'part')} of earlier steps.`,
    leftOut > 0 && `The page leaves out ${counted(leftOut, 'part')}, which asof trace --format jsonl prints.`,
  ].filter(Boolean);
  const none = (/** @type {string} */ text) => el('p', 'aside', text);
  return el('div', 'exchange',
    remarks.length > 0 && el('p', 'aside', remarks.join(' ')),
    el('div', 'pair',
      el('div', 'parts', el('h4', '', repeated ? 'New in the request' : 'Request'),
        parts(asked), excerpt('body', request), !asked.length && !request && none('Nothing.'),
        earlier.length > 0 && disclosure('parts', el('summary', 'link', `Show ${counted(earlier.length, 'repeated part')} in full`), () => parts(earlier))),
      el('div', 'parts', el('h4', '', 'Reply'), parts(said), excerpt('body', reply), !said.length && !reply && none('None came.'))));
}
