// What the page opens on: a card for each store.

import { difference, unlikeSettings } from './changes.js';
import { auditClaims, brokenRules, claims } from './claims.js';
import { INDEX, LABELS, LOOKS, countedRuns, lookOf, serverOf } from './data.js';
import { button, el, redraw, svg } from './dom.js';
import { counted, moment, number, percent, spending } from './format.js';
import { showRuns } from './view.js';
import { plain } from './wording.js';

/** @import {Audit, Store, Summary} from './types.js' */

const MAX_NAMED_SERVERS = 5;

export function drawCards() {
  redraw('headline', INDEX.stores.map(storeCard)).classList.toggle('single', INDEX.stores.length === 1);
}

/**
 * @param {Store} store
 * @param {number} position
 */
function storeCard(store, position) {
  const { audit } = INDEX;
  const { summary, seal, tampering } = store;
  const isOfSessions = Boolean(audit) || (!summary.runs && summary.unscored > 0);
  const made = audit ? auditClaims(audit, store) : store.has_results ? claims(store, position) : [];
  return el('article', made.length ? 'card store' : 'card store plain',
    el('div', 'standing',
      el('div', 'title', el('h2', '', store.name),
        el('span', 'aside', isOfSessions ? counted(countedRuns(store).length, 'session') : counted(summary.runs, 'run'))),
      isOfSessions ? sessions(store) : passRate(summary),
      audit ? el('p', 'aside', heldTo(audit)) : difference(store),
      !audit && summary.runs > 0 && !made.length && el('p', 'warning', 'Every run crashed or ended in error, so there is no result to make a claim about.'),
      warnings(store).map((text) => el('p', 'warning', text))),
    outcomes(store, position),
    made,
    el('div', 'remarks',
      brokenRules(store, position),
      tampering && el('p', 'alert', `This store is not intact: ${plain(tampering)}.`),
      summary.unstarted > 0 && el('p', 'alert', `Unfinished: ${counted(summary.unstarted, 'planned run')} not started.`),
      el('p', 'aside seal', tampering ? 'Not intact, ' : 'Intact, ', seal ? ['seal ', el('code', '', seal)] : 'not sealed')));
}

/** @param {Summary} summary */
function passRate(summary) {
  const interval = summary.ci95
    ? `95% interval ${summary.ci95.map(percent).join(' to ')}`
    : summary.runs ? 'no interval: too few independent runs' : 'no run was scored';
  const undecided = summary.unresolved + summary.error;
  return [
    el('p', 'rate', el('strong', '', percent(summary.pass_rate)), ' passed'),
    gauge(summary),
    el('p', 'aside', interval),
    undecided > 0 && el('p', 'aside', atMost(summary)),
  ];
}

/** @param {Summary} summary */
export function atMost({ pass_rate_upper: upper, unresolved, error }) {
  return `at most ${percent(upper)}, with ${number(unresolved + error)} undecided`;
}

/** @param {Store} store */
function sessions(store) {
  const all = countedRuns(store).flatMap((run) => INDEX.tasks[run.task].session ?? []);
  const sum = (/** @type {'calls' | 'refused' | 'failed'} */ name) => all.reduce((total, session) => total + session[name], 0);
  const calls = INDEX.audit?.calls ?? sum('calls');
  const servers = [...new Set(all.flatMap((session) => serverOf(session) ?? []))];
  const others = servers.length > MAX_NAMED_SERVERS ? ` and ${number(servers.length - MAX_NAMED_SERVERS)} more` : '';
  const first = all.reduce((time, one) => Math.min(time, Date.parse(one.started)), Infinity);
  const last = all.reduce((time, one) => Math.max(time, Date.parse(one.started) + one.ms), -Infinity);
  return [
    el('p', 'rate', el('strong', '', number(calls)), calls === 1 ? ' call' : ' calls', INDEX.audit ? ' ruled on' : `, ${number(sum('refused'))} refused`,
      sum('failed') > 0 && `, ${counted(sum('failed'), 'outage')}`),
    servers.length > 0 && el('p', 'aside', `to ${servers.slice(0, MAX_NAMED_SERVERS).join(', ')}${others}`),
    all.length > 0 && el('p', 'aside', `from ${moment(first)} to ${moment(last)}`),
  ];
}

/** @param {Audit} audit */
function heldTo({ world, actor, as_of: asOf }) {
  return `against the policy in ${world}${actor ? `, all held to ${actor}` : ''}${asOf ? `, all as of ${moment(asOf)}` : ''}`;
}

/**
 * The pass rate as a dot within its interval, on a scale from 0 to 100%.
 * @param {Summary} summary
 */
export function gauge({ pass_rate: rate, ci95: interval }) {
  const at = (/** @type {number} */ share) => `${share * 100}%`;
  return svg('svg', { class: 'gauge', height: 14, 'aria-hidden': true },
    svg('line', { class: 'scale', x1: 0, x2: '100%', y1: 7, y2: 7 }),
    interval && svg('line', { class: 'interval', x1: at(interval[0]), x2: at(interval[1]), y1: 7, y2: 7 }),
    rate != null && svg('circle', { cx: at(rate), cy: 7, r: 5 }));
}

/**
 * @param {Store} store
 * @param {number} position
 */
function outcomes(store, position) {
  const { summary } = store;
  const looks = countedRuns(store).map(lookOf);
  const parts = Object.entries(LOOKS).flatMap(([look, { words }]) => {
    const count = looks.filter((one) => one === look).length;
    const part = el('i', { class: look, title: `${number(count)} ${words}` });
    part.style.flexGrow = String(count);
    return count ? [part] : [];
  });
  const counts = LABELS.filter((label) => summary[label]).map((label) => `${number(summary[label])} ${LOOKS[label].words}`);
  if (summary.unscored) counts.push(summary.runs ? `${number(summary.unscored)} unscored` : 'Sessions have no task, so none is scored');
  const forks = summary.forks > 0 &&
    button('link', () => showRuns({ tasks: 'forks', store: String(position) }), `${counted(summary.forks, 'fork')}, in no figure`);
  return el('div', 'outcomes', summary.runs > 0 && el('div', 'bar', parts), el('p', 'aside', counts.join(' · '), forks && [' · ', forks]),
    spending(summary.usage) && el('p', 'aside usage', `Usage of ${counted(summary.usage_reported_by, 'run')}: ${spending(summary.usage)}`));
}

/** @param {Store} store */
function warnings(store) {
  return [
    INDEX.audit?.is_draft && 'This world is an unreviewed draft: its roles and pointers are guesses.',
    ...unlikeSettings(store),
  ].filter(Boolean);
}
