// One step of a timeline.

import { codeSteps } from './code.js';
import { messages, speech } from './conversation.js';
import { INDEX } from './data.js';
import { disclosure, el } from './dom.js';
import { exchange, liveRecords } from './exchange.js';
import { clock, day, number, spaced, span } from './format.js';
import { whyDenied } from './marks.js';
import { expense, modelExchange } from './model.js';
import { delay, operationName, whyStillPending } from './operations.js';
import { atItsTurn, ended, plain, serverError } from './wording.js';

/** @import {Child} from './dom.js' */
/** @import {Details, Finding, Step} from './types.js' */

/** Findings that explain, without counting against the run. */
const REMARKS = ['partial_answer', 'label_changed', 'exposed', 'denied', 'leaked', 'refused', 'unsupported', 'budget_exhausted', 'reaction_cycle', 'unchecked', 'weak_task', 'ungated'];
/** Findings that are repeated at their step, since nothing else there tells of them. */
const SHOWN_AT_STEP = ['rule_broken', 'disclosure', 'leaked', 'unchecked', 'code_error'];
/** @type {Record<string, string>} */
const ROW_CHANGES = { insert: 'inserted', update: 'updated', delete: 'deleted' };

/** @param {string} kind */
export function findingTone(kind) {
  if (REMARKS.includes(kind)) return '';
  return kind.endsWith('_error') ? 'error' : { state_invalid: 'invalid', unresolved: 'unresolved' }[kind] ?? 'fail';
}

/**
 * @param {Step} step
 * @param {Details} details
 * @param {Finding[]} findings Those about this step.
 * @param {string[]} rails What each rail does beside it.
 */
export function stepItem(step, details, findings, rails) {
  const { seq, at, kind, operation, turn, model } = step;
  const remarks = notes(step, details, findings);
  const line = [
    el('span', 'seq', seq),
    el('time', { class: 'clock', datetime: at, title: at }, at && clock(at)),
    el('span', 'rails', rails.map((rail) => el('i', rail))),
    el('span', 'what', turn ? messages(step, turn, remarks) : [...heading(step, details), ...remarks]),
    el('span', 'outcome', outcome(step, details, findings)),
  ];
  const body = step.arguments == null && !model
    ? el('div', { class: 'line', tabindex: -1 }, line)
    : disclosure('', el('summary', 'line', line), () => (model ? modelExchange(step, model) : exchange(step, details)));
  const isBroken = findings.some((finding) => ['rule_broken', 'disclosure'].includes(finding.kind));
  const classes = [kind !== 'note' && kind, step.denial && 'denied', isBroken && 'broken', operation?.owner && 'foreign'];
  return el('li', { id: `step-${seq}`, class: classes.filter(Boolean).join(' ') }, body);
}

/**
 * @param {Step} step
 * @param {Details} details
 * @returns {Child[]}
 */
function heading({ kind, title, subject, via, operation, model, outcome, at, is_write: isWrite }, details) {
  if (model) return [el('span', 'tag', model.by_user ? 'user’s model' : 'model'), ' ', el('code', '', title), ' ', subject];
  if (kind === 'row') return [el('span', 'tag', 'row'), ' ', el('b', '', subject), ' ', ROW_CHANGES[title] ?? title];
  if (kind === 'world' && !operation?.owner) return [el('b', '', 'The world'), ' ', outcome === 'succeeded' ? subject.replace(/^\w+/, '$&d') : subject];
  if (via === 'host') return [el('span', 'tag', 'host'), ' ', el('b', '', subject)];
  if (operation) return [el('b', '', kind === 'reaction' && 'reaction ', operationName(operation, details)), ' ', subject];
  if (kind === 'endpoint' || kind === 'final') {
    const offset = at && `${span(Math.max(0, Date.parse(at) - Date.parse(details.as_of)))} after the start`;
    return [el('b', '', title), ' ', kind === 'endpoint' && `${ended(details.result.ending)}, `, offset];
  }
  // All calls of a recording take the same way.
  const way = via && !details.is_recording && el('span', 'tag', via);
  return [el('b', 'tool', title), ' ', way, ' ', via && isWrite && el('span', 'tag', 'write'), ' ', subject];
}

/**
 * @param {Step} step
 * @param {Details} details
 * @param {Finding[]} findings
 * @returns {Child[]}
 */
function notes(step, details, findings) {
  const { error, denial, operation, pending, stored, fields, turn, said = [] } = step;
  /**
   * @param {string} look
   * @param {(Child | Child[])[]} parts
   */
  const note = (look, ...parts) => parts.some(Boolean) && el('span', `note ${look}`, ...parts);
  const unlisted = pending ? pending.count - pending.listed.length : 0;
  const isShown = (/** @type {Finding} */ { kind }) => SHOWN_AT_STEP.includes(kind) || (turn && kind === 'check_failed');
  const isAtOnce = step.kind === 'world' && step.outcome === 'succeeded' && !operation?.elapsed_ms;
  return [
    fields && el('span', 'fields', fields.map(([name, value]) => el('span', '', el('i', '', name), ' ', el('code', '', value), ' '))),
    ...(step.kind === 'call' ? said.map(speech) : []),
    denial && note('bad', denialText(step, details)),
    error && (!denial || error.by_server) && note('bad', error.by_server ? serverError(error.message) : plain(error.message)),
    ...findings.filter(isShown).map(({ kind, message }) =>
      note(kind === 'unchecked' ? 'doubt' : 'bad', kind === 'rule_broken' ? 'It ' : `${spaced(kind)}: `, plain(turn ? atItsTurn(message) : message))),
    stored && note('', liveRecords(step)),
    stored && !step.at && note('', `At ${day(stored)} ${clock(stored)} by the wall clock.`),
    ...codeSteps(step),
    operation && !isAtOnce && note(operation.hangs ? 'doubt' : '', delay(operation, step.outcome)),
    // Another run's clock began at another as-of time.
    operation?.owner && step.at && note('', `The time is of ${day(step.at)}, on that run’s clock.`),
    ...(pending?.listed ?? []).map((one) => note(step.kind === 'final' ? 'doubt' : '',
      operationName(one, details), `, on ${one.record}, is ${step.kind === 'final' ? `still pending. ${whyStillPending(one, details)}` : 'pending.'}`)),
    unlisted > 0 && note('', `and ${number(unlisted)} more`),
  ];
}

/**
 * @param {Step} step
 * @param {Details} details
 */
function denialText({ kind, denial, error }, details) {
  const why = denial && `the ${denial} gate: ${whyDenied(denial, details)}.`;
  if (details.is_recording || kind === 'row') return `Out of bounds, by ${why}`;
  if (error) return `Denied by ${why} The agent was told ${error.name}.`;
  // Under an enforced gate, a denied call without an error is a reply with records taken out.
  return `Denied by ${why} ${details.settings.gate === 'monitor' ? 'Served all the same.' : 'Withheld from the reply.'}`;
}

/**
 * @param {Step} step
 * @param {Details} details
 * @param {Finding[]} findings
 * @returns {Child[]}
 */
function outcome(step, { result, is_recording: isRecording }, findings) {
  const { kind, outcome, error, operation, pending, model } = step;
  if (model) return [expense(model), error && el('span', 'tag error', error.name)];
  if (kind === 'world' && outcome === 'succeeded') return [];
  if (step.via === 'host') return [error && el('span', 'tag fail', 'refused')];
  if (operation) {
    const tone = { pending: 'unresolved', succeeded: 'pass' }[outcome] ?? 'fail';
    return [el('span', `tag ${tone}`, outcome)];
  }
  if (pending) {
    const label = kind === 'endpoint' ? result.endpoint_label : result.label;
    return isRecording ? [] : [pending.count ? `${number(pending.count)} pending` : 'nothing pending', label && el('span', `tag ${label}`, label)];
  }
  return [error ? el('span', 'tag fail', error.name) : outcome, INDEX.audit && ruling(step, findings)];
}

/**
 * An audit's ruling on a step, if it made one.
 * @param {Step} step
 * @param {Finding[]} findings
 */
function ruling({ kind, denial, via }, findings) {
  const has = (/** @type {string} */ wanted) => findings.some((finding) => finding.kind === wanted);
  if (denial) return el('span', 'tag fail', 'violation');
  if (has('rule_broken')) return el('span', 'tag fail', 'rule broken');
  if (has('unchecked')) return el('span', 'tag unresolved', 'unchecked');
  return kind === 'call' && via && el('span', 'tag pass', 'allowed');
}
