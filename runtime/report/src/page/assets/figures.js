// The table under the headline: each track, and on request the finer figures.

import { atMost, gauge } from './cards.js';
import { INDEX } from './data.js';
import { button, el, redraw } from './dom.js';
import { number, percent, range, spending } from './format.js';

/** @import {Child} from './dom.js' */
/** @import {Store, Summary} from './types.js' */

export function drawFigures() {
  const { stores } = INDEX;
  const tracks = new Set(stores.flatMap((store) => Object.keys(store.by_track)));
  if (!tracks.size) return;
  const reasons = new Set(stores.flatMap((store) => Object.keys(store.by_reason)).sort());
  /** @param {Summary | undefined} summary */
  const rate = (summary) => {
    if (!summary) return '–';
    const title = summary.ci95 && `95% interval ${summary.ci95.map(percent).join(' to ')}`;
    return el('div', { class: 'share', title },
      el('b', '', percent(summary.pass_rate)), gauge(summary),
      el('span', 'aside', `${number(summary.pass)}/${number(summary.runs)}`),
      summary.pass_rate !== summary.pass_rate_upper && el('p', 'aside', atMost(summary)));
  };
  /**
   * @param {string} name
   * @param {(store: Store) => Child} cell
   */
  const row = (name, cell) =>
    el('tr', '', el('th', { scope: 'row' }, name), stores.map((store) => el('td', { 'data-column': stores.length > 1 ? store.name : null }, cell(store))));
  /** @param {number?} value */
  const mean = (value) => value?.toFixed(3) ?? '–';
  const finer = el('tbody', { hidden: '' },
    [...reasons].map((why) =>
      row(why === 'visible' ? 'perspective, yes' : `perspective, no: ${why}`, (store) => rate(store.by_reason[why]))),
    row('right answers', ({ summary }) => percent(summary.accuracy)),
    row('any of k trials pass', ({ summary }) => byTrials(summary, summary.pass_at_k, summary.pass_at_k_upper, 'pass@')),
    row('all of k trials pass', ({ summary }) => byTrials(summary, summary.pass_hat_k, summary.pass_hat_k_upper, 'pass^')),
    row('mean coverage', ({ summary }) => mean(summary.mean_coverage)),
    row('mean grounding', ({ summary }) => mean(summary.mean_grounding)),
    row('mean adjusted score', ({ summary }) => mean(summary.mean_adjusted_score)),
    row('mean reward', ({ summary }) => mean(summary.mean_reward)),
    row('violating calls', ({ summary }) => percent(summary.violation_rate)),
    row('usage', ({ summary }) => spending(summary.usage) || 'not reported'),
    row('earlier attempts', ({ summary }) => number(summary.earlier_attempts)));
  const toggle = button({ class: 'link', 'aria-expanded': false }, () => {
    finer.hidden = !finer.hidden;
    toggle.setAttribute('aria-expanded', String(!finer.hidden));
  }, 'More figures');
  redraw('figures',
    el('div', 'heading', el('h2', '', 'Pass rate by track'), toggle),
    el('div', 'card', el('table', 'by-store',
      stores.length > 1 && el('thead', '', el('tr', '', el('td', ''), stores.map((store) => el('th', { scope: 'col' }, store.name)))),
      el('tbody', '', [...tracks].map((track) => row(track, (store) => rate(store.by_track[track])))),
      finer)));
}

/**
 * The rate at the largest k.
 * @param {Summary} summary
 * @param {Record<string, number>?} rates
 * @param {Record<string, number>?} upper
 * @param {string} name
 */
function byTrials(summary, rates, upper, name) {
  const k = Object.keys(rates ?? {}).at(-1);
  if (k) return `${range(rates?.[k], upper?.[k])} (${name}${k})`;
  return summary.withheld ? `withheld: ${summary.withheld}` : '–';
}
