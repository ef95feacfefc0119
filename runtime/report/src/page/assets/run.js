// The parts of one run's panel, in order.

import { cone } from './cone.js';
import { INDEX, LOOKS, actingAs, lookOf, serverOf, storeOf } from './data.js';
import { el, excerpt, facts } from './dom.js';
import { effects } from './effects.js';
import { evidence, findings, scores } from './findings.js';
import { moment, number, spaced, span, spending } from './format.js';
import { namedRunLink, runLink } from './links.js';
import { timeline } from './timeline.js';
import { ended } from './wording.js';

/** @import {Child} from './dom.js' */
/** @import {Filter} from './filters.js' */
/** @import {Details, Session} from './types.js' */

/**
 * @param {Details} details
 * @param {Filter} filter The grid's.
 * @returns {Child[]}
 */
export function runBody(details, filter) {
  const { run, result, answer, expected, stdout, stderr, is_recording: isRecording } = details;
  const { session } = INDEX.tasks[run.task];
  /**
   * @param {string} name
   * @param {Child[]} parts
   */
  const section = (name, ...parts) =>
    parts.some(Boolean) && el('section', { 'aria-label': name }, el('h3', '', name), parts);
  const pair = (/** @type {Child[]} */ ...parts) => parts.some(Boolean) && el('div', 'pair', parts);
  // The other parts link to its steps, so it is made first.
  const steps = section('Timeline', timeline(details, filter));
  const isConversation = details.steps.some((step) => step.turn);
  return [
    el('div', 'question',
      details.prompt && el('p', '', details.prompt),
      !isRecording && el('p', 'aside', `As ${details.actor}${details.role ? ` (${details.role})` : ''}, at ${moment(details.as_of)}`),
      spending(result.usage) && el('p', 'aside usage', `Usage: ${spending(result.usage)}`),
      session && sessionFacts(session, details),
      run.parent && el('p', 'warning', 'Forked from ', namedRunLink(run.parent, run), ` before step ${details.forked_at}. A fork counts in no figure.`)),
    (result.label || result.findings.length > 0) && section('Findings', findings(result), scores(result)),
    isConversation && steps,
    !isRecording && section('Visibility cone', cone(details)),
    !session && (!isConversation || details.required.length > 0) && section('Evidence', evidence(details)),
    !isConversation && steps,
    section('Open effects', effects(details)),
    section('Forks', forks(details)),
    section('Answer', pair(excerpt('Submitted', answer), excerpt('Key', expected))),
    section('The agent’s output', pair(excerpt('stdout', stdout), excerpt('stderr', stderr))),
    !isRecording && section('Conditions', conditions(details)),
  ];
}

/**
 * @param {Session} session
 * @param {Details} details
 */
function sessionFacts(session, { actor, is_recording: isRecording }) {
  return facts([
    ['Server', serverOf(session)],
    ['Actor', isRecording && (session.recorded_as ? actingAs(actor, session) : actor)],
    ['Began', moment(session.started)],
    ['Lasted', span(session.ms)],
    ['Calls', `${number(session.calls)}, of which ${number(session.refused)} refused${session.failed ? ` and ${number(session.failed)} met an outage` : ''}`],
    ['Ending', ended(session.ending)],
  ]);
}

/** @param {Details} details */
function forks({ run }) {
  const all = storeOf(run).runs.filter((one) => one.parent === run.id);
  return all.length > 0 && el('ul', 'forks', all.map((fork) =>
    el('li', '', el('span', `tag ${lookOf(fork)}`, LOOKS[lookOf(fork)].words), ' ', runLink(fork))));
}

/** @param {Details} details */
function conditions({ run, settings, result: { isolation, exposed_to: met } }) {
  const list = (/** @type {string[]} */ names) => names.map(spaced).join(', ') || 'none';
  return facts([
    ['Settings', `${spaced(settings.mode)} mode, gate ${settings.gate}, finality ${settings.finality}, ${settings.clock} clock`],
    ['Isolation', `${isolation.mode}, ${isolation.started_clean ? 'started clean' : 'did not start clean'}, unit ${isolation.unit}`],
    ['Met the writes of', met.length > 0 && met.flatMap((id, at) => [at > 0 && ', ', namedRunLink(id, run)])],
    ['Confinement', isolation.confinement],
    ['Routes closed', list(isolation.routes_closed)],
    ['Routes open', list(isolation.routes_open)],
  ]);
}
