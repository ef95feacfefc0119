// How each later store compares with the first, as `asof compare` would say it.

import { INDEX } from './data.js';
import { button, disclosure, el, redraw } from './dom.js';
import { counted, dollars, number, percent, points, spaced } from './format.js';
import { showRuns } from './view.js';
import { plain } from './wording.js';

/** @import {Comparison, Spent, Store, TaskChange} from './types.js' */

/** The rest are folded away. */
const WORST_SHOWN = 5;
const [FIRST] = INDEX.stores;

/** @type {Record<string, string>} */
const CANNOT_TELL = { too_few_runs: 'the runs are too few', runs_not_separate: 'the runs are not separate' };

/** @type {Record<string, string>} */
const FALLS = { beyond_chance: 'beyond chance: ', unjudged: 'too few trials to judge: ' };

/** @param {Store} store */
export function difference({ against_first: pairing }) {
  if (!pairing?.paired) return pairing && el('p', 'aside', `Cannot be paired with ${FIRST.name}: ${plain(pairing.unpaired ?? '')}.`);
  const { difference, ci95, tasks, beyond_noise: isDrop, cannot_tell: cannotTell } = pairing.paired;
  const tone = isDrop ? 'fail' : ci95 && ci95[0] > 0 ? 'pass' : null;
  const verdict = isDrop ? ', a drop beyond noise'
    : cannotTell ? `; cannot tell a drop from noise: ${CANNOT_TELL[cannotTell]}`
    : ci95 && !tone ? ', within noise' : '';
  return el('p', 'aside difference',
    el('b', tone ? `toned ${tone}` : '', `${points(difference)} points`), ` against ${FIRST.name}${verdict} `,
    `(${counted(tasks, 'task')}, ${ci95 ? `95% interval ${ci95.map(points).join(' to ')}` : 'no interval'})`);
}

/**
 * What a run spent in the first store and in this one, on the tasks that pair.
 * @param {Comparison} comparison
 */
function spent({ cost_usd: cost, input_tokens: input, output_tokens: output }) {
  const whole = (/** @type {number} */ count) => number(Math.round(count));
  /** @type {[string, Spent | null, (amount: number) => string][]} */
  const all = [['Cost of a run', cost, dollars], ['Tokens in, for each run', input, whole], ['Tokens out, for each run', output, whole]];
  const rows = all.flatMap(([name, amounts, written]) => {
    if (!amounts) return [];
    const { old, new: now } = amounts;
    const change = old === now ? ' (the same)' : old > 0 && ` (${points(now / old - 1)}%)`;
    return el('li', '', name, ' ', el('span', '', `${written(old)} → `, el('b', '', written(now)), change));
  });
  return rows.length > 0 && el('ul', 'rates spent', rows);
}

/**
 * The values that a store's runs had for a setting, as its flag spells them.
 * @param {Store} store
 * @param {string} name
 */
function valuesOf({ settings }, name) {
  return [...new Set(settings.map(({ [name]: value }) => (value == null ? 'not set' : `${value}${name.endsWith('_ms') ? 'ms' : ''}`.replaceAll('_', '-'))))];
}

/** @param {string} name */
function flag(name) {
  return `--${name.replace(/_ms$/, '').replaceAll('_', '-')}`;
}

/** @param {Comparison['unlike_world']} world */
function unlikeWorld({ records, settings, sources, unknown }) {
  const parts = [
    records && 'the records',
    ...settings.map((name) => `the setting ${name}`),
    ...sources.map((name) => `the source file ${name}`),
    unknown && 'their digests, for a reason that a store of an earlier release cannot tell',
  ].filter(Boolean);
  return parts.length > 0 && `The worlds differ in ${parts.join(', ')}.`;
}

/**
 * Sentences for how its runs differ from the first store's in their settings and world, and from each other.
 * @param {Store} store
 */
export function unlikeSettings(store) {
  const paired = store.against_first?.paired;
  const between = (paired?.unlike_settings ?? []).map((name) =>
    `${flag(name)} (${valuesOf(store, name).join(' and ')} here, ${valuesOf(FIRST, name).join(' and ')} in ${FIRST.name})`);
  const within = Object.keys(store.settings[0] ?? {}).filter((name) => valuesOf(store, name).length > 1);
  return [
    between.length > 0 && `The runs differ in ${between.join(', ')}, and not only in their agent.`,
    paired && unlikeWorld(paired.unlike_world),
    within.length > 0 && `This store’s runs differ among themselves in ${within.map(flag).join(', ')}.`,
  ];
}

export function drawChanges() {
  const cards = INDEX.stores.flatMap((store) => {
    const paired = store.against_first?.paired;
    return paired ? [changesCard(store, paired)] : [];
  });
  if (cards.length) redraw('changes', el('div', 'heading', el('h2', '', `Tasks that changed against ${FIRST.name}`)), el('div', 'cards', cards));
}

/**
 * @param {Store} store
 * @param {Comparison} comparison
 */
function changesCard(store, comparison) {
  const { changed, tasks, only_in_old: lost, only_in_new: added, edited, newly_failing: newlyFailing, unresolved, error } = comparison;
  const worse = changed.filter((task) => task.new < task.old);
  const better = changed.filter((task) => task.new > task.old).reverse();
  /**
   * @param {string} summary
   * @param {TaskChange[]} some
   */
  const folded = (summary, some) => some.length > 0 && disclosure('', el('summary', 'link', summary), () => rates(some));
  /**
   * @param {string[]} ids
   * @param {string} why
   */
  const leftOut = (ids, why) => ids.length > 0
    && disclosure('', el('summary', 'link', `${counted(ids.length, 'task')} ${why}, left out`), () => el('p', 'aside', ids.join(', ')));
  const besides = [
    newlyFailing.length > 0 && `${counted(newlyFailing.length, 'task')} always passed and now failed, which fails --strict`,
    ...Object.entries({ unresolved, in_error: error }).map(([label, count]) => count > 0 && `${counted(count, 'run')} ${spaced(label)}, counted as not passed`),
  ].filter(Boolean);
  return el('article', 'card',
    el('div', 'title', el('h3', '', store.name), el('span', 'aside', `${number(worse.length)} of ${counted(tasks, 'task')} got worse`)),
    worse.length > 0 && rates(worse.slice(0, WORST_SHOWN)),
    folded(`${number(worse.length - WORST_SHOWN)} more got worse`, worse.slice(WORST_SHOWN)),
    folded(`${number(better.length)} got better`, better),
    leftOut(edited, 'edited'), leftOut(lost, `only in ${FIRST.name}`), leftOut(added, `only in ${store.name}`),
    besides.length > 0 && el('p', 'aside', besides.join(' · ')),
    spent(comparison));
}

/** @param {TaskChange[]} changes */
function rates(changes) {
  return el('ul', 'rates', changes.map(({ task_id: id, old, new: now, fall }) => el('li', '',
    button({ class: 'link', title: 'Show its runs' }, () => showRuns({ task: id }), id),
    el('span', '', `${FALLS[fall ?? ''] ?? ''}${percent(old)} → `, el('b', `toned ${now < old ? 'fail' : 'pass'}`, percent(now))))));
}
