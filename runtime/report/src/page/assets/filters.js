// Which runs the grid shows, and the controls that choose them.

import { INDEX, LOOKS, countedRuns, taskName, taskSummary, unpackTerms } from './data.js';
import { button, byId, el, redraw } from './dom.js';
import { number, spaced } from './format.js';

/** @import {Run, Task} from './types.js' */

/**
 * An empty value lets everything through, apart from forks.
 * @typedef {Record<'text' | 'label' | 'finding' | 'rule' | 'track' | 'store' | 'tasks', string>} Filter
 * @typedef {{task: Task, byStore: Run[][]}} Row
 */

/** @type {Filter} */
export const NO_FILTER = { text: '', label: '', finding: '', rule: '', track: '', store: '', tasks: '' };
export const FILTER_NAMES = /** @type {(keyof Filter)[]} */ (Object.keys(NO_FILTER));

/** @param {boolean} ofForks */
function rowsOf(ofForks) {
  /** @type {Row[]} */
  const rows = INDEX.tasks.map((task) => ({ task, byStore: INDEX.stores.map(() => []) }));
  INDEX.stores.forEach(({ runs }, at) =>
    runs.filter((run) => Boolean(run.parent) === ofForks).forEach((run) => rows[run.task].byStore[at].push(run)));
  return rows.filter((row) => row.byStore.some((runs) => runs.length));
}

export const ROWS = rowsOf(false);
const FORK_ROWS = rowsOf(true);

/**
 * Each run's tools and records. They are unpacked after the page has been drawn.
 * @type {string[]}
 */
let terms = [];

export async function loadTerms() {
  terms = await unpackTerms();
}

/** @param {string} text */
export function wordsOf(text) {
  return text.toLowerCase().split(/\s+/).filter(Boolean);
}

/**
 * @param {Row} row
 * @param {Filter} filter
 */
function admitsRow({ task, byStore }, { track, store, tasks }) {
  const rate = (/** @type {Run[]} */ runs) => runs.filter((run) => run.label === 'pass').length / runs.length;
  const rates = (/** @type {Run[][]} */ cells) => cells.filter((runs) => runs.length).map(rate);
  const chosen = () => (store ? [byStore[Number(store)] ?? []] : byStore);
  if (track && task.track !== track) return false;
  if (tasks === 'flaky') return rates(chosen()).some((one) => one > 0 && one < 1);
  if (tasks === 'differing') return new Set(rates(byStore)).size > 1;
  return true;
}

/**
 * The rows that have a matching run; those runs, row by row and store by store; and how many there
 * would be without a filter.
 * @param {Filter} filter
 * @returns {{rows: Row[], runs: Set<Run>, all: number}}
 */
export function matches(filter) {
  const [words, candidates] = [wordsOf(filter.text), filter.tasks === 'forks' ? FORK_ROWS : ROWS];
  /** @type {Set<Run>} */
  const runs = new Set();
  const rows = candidates.filter((row) => {
    if (!admitsRow(row, filter)) return false;
    const text = words.length ? `${taskName(row.task)} ${row.task.actor} ${taskSummary(row.task)}`.toLowerCase() : '';
    const found = row.byStore.filter((_, at) => !filter.store || filter.store === String(at)).flat().filter((run) =>
      (!filter.label || filter.label === (run.label ?? 'unscored')) &&
      (!filter.finding || run.findings.includes(filter.finding)) &&
      (!filter.rule || run.rules?.includes(filter.rule)) &&
      words.every((word) => text.includes(word) || run.id.startsWith(word) || terms[run.terms]?.includes(word)));
    found.forEach((run) => runs.add(run));
    return found.length > 0;
  });
  return { rows, runs, all: candidates.reduce((sum, row) => sum + row.byStore.flat().length, 0) };
}

/**
 * @param {string[]} values
 * @param {(value: string) => string} caption
 * @returns {string[][]} Each value, with a caption that says how often it occurs.
 */
export function tally(values, caption = (value) => value) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  values.forEach((value) => counts.set(value, (counts.get(value) ?? 0) + 1));
  return [...counts].sort((a, b) => b[1] - a[1]).map(([value, count]) => [value, `${caption(value)} (${number(count)})`]);
}

/** @param {(filter: Partial<Filter>) => void} change */
export function drawFilters(change) {
  const runs = INDEX.stores.flatMap(countedRuns);
  /**
   * @param {keyof Filter} name
   * @param {string} all
   * @param {string[][]} options
   */
  const choice = (name, all, options) =>
    el('select', { id: `filter-${name}`, 'aria-label': name, hidden: options.length ? null : '' },
      [['', all], ...options].map(([value, caption]) => el('option', { value }, caption)));
  const [several, hasTasks] = [INDEX.stores.length > 1, ROWS.some((row) => row.task.id)];
  const views = [
    hasTasks && ['flaky', 'Trials disagree'],
    hasTasks && several && ['differing', 'Stores disagree'],
    FORK_ROWS.length > 0 && ['forks', 'Forks'],
  ];
  const clear = () => {
    change({});
    control('text').focus();
  };
  const placeholder = `${hasTasks ? 'Task' : 'Server, actor'}, tool, record or run id`;
  redraw('filters',
    el('input', { id: 'filter-text', type: 'search', placeholder, 'aria-label': 'search', autocomplete: 'off' }),
    choice('label', 'Any label', tally(runs.map((run) => run.label ?? 'unscored'), (label) => LOOKS[/** @type {keyof typeof LOOKS} */ (label)].words)),
    choice('finding', 'Any finding', tally(runs.flatMap((run) => run.findings), spaced)),
    choice('rule', 'Any rule', tally(runs.flatMap((run) => run.rules ?? []))),
    choice('track', 'Any track', tally(runs.flatMap((run) => INDEX.tasks[run.task].track ?? []))),
    choice('store', 'Any store', several ? INDEX.stores.map((store, at) => [String(at), store.name]) : []),
    choice('tasks', 'All tasks', views.filter((view) => view !== false)),
    button({ id: 'clear', class: 'link' }, clear, 'Clear'),
  ).addEventListener('input', () => change(Object.fromEntries(FILTER_NAMES.map((name) => [name, control(name).value]))));
}

/** @param {keyof Filter} name */
export function control(name) {
  return /** @type {HTMLInputElement} */ (byId(`filter-${name}`));
}

/** @param {Filter} filter */
export function showFilter(filter) {
  for (const name of FILTER_NAMES) {
    if (control(name).value !== filter[name]) control(name).value = filter[name];
    control(name).classList.toggle('set', Boolean(filter[name]));
  }
  byId('clear').hidden = FILTER_NAMES.every((name) => !filter[name]);
}
