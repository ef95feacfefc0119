// Reads the data in the page.

import { byId } from './dom.js';
import { counted, moment, number } from './format.js';
import { ended } from './wording.js';

/** @import {Details, Index, Label, Run, Session, Store, Task} from './types.js' */

/** @type {Index} */
export const INDEX = JSON.parse(byId('index').textContent ?? '');

/** Also the one whose runs stand only in the tables of cases. */
export const ALL_STORES = INDEX.case_store ? [...INDEX.stores, INDEX.case_store] : INDEX.stores;

/** @type {Label[]} */
export const LABELS = ['pass', 'fail', 'unresolved', 'error'];

/** How a run is drawn. A failure with a right answer is set apart from the other failures. */
export const LOOKS = {
  pass: { sign: '✓', words: INDEX.audit ? 'kept to the policy' : 'pass' },
  invalid: { sign: '!', words: 'fail: right but invalid' },
  fail: { sign: '✕', words: INDEX.audit ? 'broke the policy' : 'fail' },
  unresolved: { sign: '?', words: INDEX.audit ? 'not fully checked' : 'unresolved' },
  error: { sign: 'E', words: 'error' },
  unscored: { sign: '›', words: INDEX.audit ? 'no call to rule on' : 'unscored' },
};

/**
 * @param {Run} run
 * @returns {keyof typeof LOOKS}
 */
export function lookOf(run) {
  if (run.label === 'fail' && run.findings.includes('state_invalid')) return 'invalid';
  return run.label ?? 'unscored';
}

/**
 * The runs that a store's figures count, which forks are not.
 * @param {Store} store
 */
export function countedRuns(store) {
  return store.runs.filter((run) => !run.parent);
}

/** @param {Run} run */
export function storeOf(run) {
  return ALL_STORES.find((store) => store.runs.includes(run)) ?? ALL_STORES[0];
}

/**
 * @param {string} id
 * @param {Store} [likeliest] A shard and its merged store hold the same ids.
 */
export function findRun(id, likeliest) {
  for (const store of likeliest ? [likeliest, ...ALL_STORES] : ALL_STORES) {
    const run = store.runs.find((one) => one.id === id);
    if (run) return run;
  }
}

/** @param {Session} session */
export function serverOf({ server, server_name: name }) {
  return name && name !== server ? `${name} (${server})` : server;
}

/**
 * @param {string} actor
 * @param {Session} [session]
 */
export function actingAs(actor, session) {
  return session?.recorded_as ? `recorded as ${session.recorded_as}, held to ${actor}` : `as ${actor}`;
}

/** @param {Task} task */
export function taskName({ id, actor, session }) {
  return id ?? `${(session && serverOf(session)) ?? 'session'}, ${actingAs(actor, session)}`;
}

/**
 * A task's question, or what tells a session from the others.
 * @param {Task} task
 */
export function taskSummary({ prompt, session }) {
  if (!session) return prompt;
  const refused = session.refused ? `, ${number(session.refused)} refused` : '';
  const failed = session.failed ? `, ${counted(session.failed, 'outage')}` : '';
  return `${moment(session.started)} · ${counted(session.calls, 'call')}${refused}${failed} · ${ended(session.ending)}`;
}

/** @param {Element} script */
async function unpackLines(script) {
  const packed = atob(script.textContent ?? '');
  const bytes = new Uint8Array(packed.length).map((_, at) => packed.charCodeAt(at));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate-raw'));
  return (await new Response(stream).text()).split('\n');
}

/** A line of words for each run. */
export function unpackTerms() {
  return unpackLines(byId('terms'));
}

/** Only the last block is kept: the next run to be opened is mostly a neighbour. */
let unpacked = { block: -1, lines: Promise.resolve(['']) };

/**
 * @param {Run} run
 * @returns {Promise<Details>}
 */
export async function detailsOf(run) {
  const [block, line] = run.place;
  if (unpacked.block !== block) {
    unpacked = { block, lines: unpackLines(document.querySelectorAll('script.block')[block]) };
  }
  return { ...JSON.parse((await unpacked.lines)[line]), run };
}
