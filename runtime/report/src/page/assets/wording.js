// The gateway and the scorer word their messages for a terminal. This words them for the page.

import { moment, spaced } from './format.js';

/** @import {Ending} from './types.js' */

/** What a message quotes of an agent or a record is evidence, and stays as it was written. */
const QUOTED = /((?<=the query )`.*?`(?= gives | failed: | was never run)|"(?:[^"\\]|\\.)*"|(?:the answer has|before it submitted:) .*)/s;

/** @param {string} text */
function reword(text) {
  return text
    .replace(/`([^`]*)`/g, '“$1”')
    .replace('is still cancel_requested', 'refused cancellation, is still pending')
    .replace(/(?<=as of )\d{4}-\d\d-\d\dT[\d:]{8}Z/, moment);
}

/** @param {string} message */
export function plain(message) {
  return message.split(QUOTED).map((part, at) => (at % 2 ? part.replace(/^`(.*)`$/s, '“$1”') : reword(part))).join('');
}

/**
 * A finding that stands under the agent's words need not quote them, or name their turn.
 * @param {string} message
 */
export function atItsTurn(message) {
  return message.replace(/^in turn \d+, /, '').replace(/^the agent said ".*, which (?=is not what the task expects$)/s, 'what the agent said in this turn ');
}

/**
 * A server's message, without an "Error:" that would repeat ours.
 * @param {string} message
 */
export function serverError(message) {
  const rest = message.replace(/^(\s*error:\s*)+/i, '');
  return `The server answered with an error${rest ? `: ${plain(rest)}` : '.'}`;
}

/** @type {Record<string, string>} */
const ENDINGS = {
  submitted: 'the agent submitted its answer',
  exited: 'the agent left',
  timed_out: 'the agent ran out of time',
  too_many_calls: 'the agent made too many calls',
  too_many_requests: 'the agent made too many requests to its model',
  conversation_ended: 'the conversation ended',
  finished: 'finished on request',
  idle: 'idle for too long',
  server_stopped: 'asof was stopped',
  crashed: 'the agent crashed',
  interrupted: 'interrupted',
  failed: 'asof failed',
};

/** @param {Ending?} ending */
export function ended(ending) {
  if (!ending) return 'no ending: still open, or killed';
  const [how, cause] = [ENDINGS[ending.type] ?? spaced(ending.type), plain(ending.cause ?? '')];
  return cause.startsWith('the agent ') ? cause : [how, cause].filter(Boolean).join(': ');
}
