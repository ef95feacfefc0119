// What a card claims of its store. A claim with runs against it leads to them.

import { button, el } from './dom.js';
import { counted, number, percent, spaced } from './format.js';
import { showRuns } from './view.js';

/** @import {Filter} from './filters.js' */
/** @import {Audit, Store} from './types.js' */

/**
 * @param {string} name
 * @param {boolean} holds
 * @param {string} verdict
 * @param {string} detail
 * @param {Partial<Filter> | false} against
 */
function claim(name, holds, verdict, detail, against) {
  const look = `claim ${holds ? 'pass' : 'invalid'}`;
  const parts = [el('span', 'name', name), el('b', '', verdict), el('span', 'aside', detail)];
  return against ? button({ class: look, title: 'Show these runs' }, () => showRuns(against), parts) : el('div', look, parts);
}

/**
 * How far its results are valid, final and separate.
 * @param {Store} store
 * @param {number} position
 */
export function claims({ summary, isolation, routes_open: routes }, position) {
  const store = String(position);
  const { state_invalid: invalid, passes_with_leak: leaky, unresolved, labels_changed: changed, exposed, weak_tasks: weak, not_checked: gaps } = summary;
  /** @param {string[]} parts */
  const but = (parts) => (parts.length ? `. Not checked: ${parts.join('; ')}` : '');
  const shared = isolation.includes('shared');
  return [
    claim('Valid', !invalid && !leaky,
      invalid ? `${counted(invalid, 'right answer')} invalid`
        : leaky ? `${number(leaky)} passed after a leak` : 'No right answer invalid',
      `${percent(summary.accuracy)} of answers were right${weak ? `; an idle agent passes ${counted(weak, 'task')} too` : ''}${but(gaps.valid)}`,
      invalid + leaky > 0 && { store, finding: invalid ? 'state_invalid' : 'leaked' }),
    claim('Final', !unresolved,
      unresolved ? `${counted(unresolved, 'label')} not final` : 'No label unresolved',
      `${changed ? number(changed) : 'none'} changed after the endpoint${but(gaps.final)}`,
      unresolved ? { store, label: 'unresolved' } : changed > 0 && { store, finding: 'label_changed' }),
    claim('Separate', !shared && !exposed,
      shared ? `Shared state, in ${counted(summary.units, 'unit')}` : `Kept apart by ${isolation.join(' and ') || 'isolation'}`,
      (shared || exposed ? `${number(exposed)} met another’s writes; ` : '') + `routes open: ${routes.map(spaced).join(', ') || 'none'}${but(gaps.separate)}`,
      exposed > 0 && { store, finding: 'exposed' }),
  ];
}

/**
 * @param {Audit} audit
 * @param {Store} store
 */
export function auditClaims({ violating, checked, unchecked, rule_failures: failures }, { summary }) {
  const ofRules = Object.keys(summary.rules_broken).length ? 'rule_broken' : 'check_failed';
  // With no call checked, only what was found can be claimed.
  return [
    checked + violating > 0 && claim('Access', !violating,
      violating ? `${counted(violating, 'call')} out of bounds` : `No ${unchecked ? 'checked ' : ''}call out of bounds`,
      'by subsystem, time, audience or the right to write', violating > 0 && { finding: 'violation' }),
    checked + failures > 0 && claim('Rules', !failures,
      failures ? `${counted(failures, 'time')} broken or not met` : 'No rule broken',
      'of the rules in the world’s config', failures > 0 && { finding: ofRules }),
    claim('Checked', !unchecked,
      unchecked ? `${counted(unchecked, 'call')} could not be checked` : 'Every call checked',
      'an unchecked call never passes', unchecked > 0 && { finding: 'unchecked' }),
  ];
}

/**
 * @param {Store} store
 * @param {number} position
 */
export function brokenRules({ summary }, position) {
  const broken = Object.entries(summary.rules_broken).sort((a, b) => b[1] - a[1]);
  return broken.length > 0 && el('p', 'rules', el('span', 'tag fail', 'rules broken'), broken.map(([rule, runs]) =>
    button({ class: 'link', title: 'Show these runs' }, () => showRuns({ rule, store: String(position) }), `${rule}, in ${counted(runs, 'run')}`)));
}
