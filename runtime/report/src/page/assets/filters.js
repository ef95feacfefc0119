// Which runs the grid shows.

import { INDEX } from './data.js';
import { runFinder } from './search.js';

/** @import {Run, Task} from './types.js' */

/**
 * An empty value lets everything through, apart from forks. `task` is one task's id, and `tasks` a sort of them.
 * @typedef {Record<'text' | Facet | 'store' | 'task' | 'tasks', string>} Filter
 * @typedef {'label' | 'finding' | 'rule' | 'track'} Facet
 * @typedef {{task: Task, byStore: Run[][]}} Row
 *
 * @typedef {object} Matches
 * @property {Row[]} rows Those with a matching run.
 * @property {Set<Run>} runs Row by row, and store by store.
 * @property {number} all How many runs there would be without a filter.
 * @property {Record<string, Map<string, number>>} counts By facet, how many runs each of its values would give.
 */

/** @type {Filter} */
export const NO_FILTER = { text: '', label: '', finding: '', rule: '', track: '', store: '', task: '', tasks: '' };
export const FILTER_NAMES = /** @type {(keyof Filter)[]} */ (Object.keys(NO_FILTER));

/**
 * The values that a run has for each filter whose choices are counted.
 * @type {Record<Facet, (run: Run) => string[]>}
 */
export const FACETS = {
  label: (run) => [run.label ?? 'unscored'],
  finding: (run) => run.findings,
  rule: (run) => run.rules ?? [],
  track: (run) => [INDEX.tasks[run.task].track].filter((track) => track != null),
};
const FACET_NAMES = /** @type {Facet[]} */ (Object.keys(FACETS));

/** @param {boolean} ofForks */
function rowsOf(ofForks) {
  /** @type {Row[]} */
  const rows = INDEX.tasks.map((task) => ({ task, byStore: INDEX.stores.map(() => []) }));
  INDEX.stores.forEach(({ runs }, at) =>
    runs.filter((run) => Boolean(run.parent) === ofForks).forEach((run) => rows[run.task].byStore[at].push(run)));
  return rows.filter((row) => row.byStore.some((runs) => runs.length));
}

export const ROWS = rowsOf(false);
export const FORK_ROWS = rowsOf(true);

/** @param {Filter} filter */
export function isSet(filter) {
  return FILTER_NAMES.some((name) => filter[name]);
}

/**
 * A row's runs in each store that the filter lets through.
 * @param {Row} row
 * @param {Filter} filter
 */
function inStores({ byStore }, { store }) {
  return store ? [byStore[Number(store)]] : byStore;
}

/**
 * @param {Row} row
 * @param {Filter} filter
 */
function admitsRow(row, filter) {
  const rate = (/** @type {Run[]} */ runs) => runs.filter((run) => run.label === 'pass').length / runs.length;
  const rates = (/** @type {Run[][]} */ cells) => cells.filter((runs) => runs.length).map(rate);
  if (filter.task && row.task.id !== filter.task) return false;
  if (filter.tasks === 'flaky') return rates(inStores(row, filter)).some((one) => one > 0 && one < 1);
  if (filter.tasks === 'differing') return new Set(rates(row.byStore)).size > 1;
  return true;
}

/**
 * @param {Filter} filter
 * @returns {Matches}
 */
export function matches(filter) {
  const [finder, candidates] = [runFinder(filter.text), filter.tasks === 'forks' ? FORK_ROWS : ROWS];
  const searched = candidates.filter((row) => admitsRow(row, filter)).flatMap((row) => inStores(row, filter).flat().filter(finder(row.task)));
  const passing = (/** @type {Facet[]} */ names) =>
    searched.filter((run) => names.every((name) => !filter[name] || FACETS[name](run).includes(filter[name])));
  const runs = new Set(passing(FACET_NAMES));
  return {
    rows: candidates.filter((row) => row.byStore.some((some) => some.some((run) => runs.has(run)))),
    runs,
    all: candidates.reduce((sum, row) => sum + row.byStore.flat().length, 0),
    counts: Object.fromEntries(FACET_NAMES.map((name) =>
      [name, tally(passing(FACET_NAMES.filter((other) => other !== name)).flatMap(FACETS[name]))])),
  };
}

/**
 * How often each value occurs, the commonest first.
 * @param {string[]} values
 */
export function tally(values) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  values.forEach((value) => counts.set(value, (counts.get(value) ?? 0) + 1));
  return new Map([...counts].sort((a, b) => b[1] - a[1]));
}
