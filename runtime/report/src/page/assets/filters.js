// Which runs the grid shows. The filter is kept in the address, so a view can be linked to.

/**
 * An empty value lets everything through.
 * @typedef {{text: string, label: string, finding: string, track: string, store: string, tasks: string}} Filter
 * @typedef {{task: Task, text: string, byStore: Run[][]}} Row
 */

/** @type {Filter} */
const NO_FILTER = { text: '', label: '', finding: '', track: '', store: '', tasks: '' };
const FILTER_NAMES = /** @type {(keyof Filter)[]} */ (Object.keys(NO_FILTER));
let filter = NO_FILTER;

/** @type {Row[]} */
const ROWS = INDEX.tasks.map((task) => ({
  task,
  text: `${taskName(task)} ${task.actor} ${task.prompt}`.toLowerCase(),
  byStore: INDEX.stores.map(() => []),
}));
INDEX.stores.forEach((store, at) => store.runs.forEach((run) => ROWS[run.task].byStore[at].push(run)));

/** @param {Run[]} runs */
function passRate(runs) {
  return runs.filter((run) => run.label === 'pass').length / runs.length;
}

/**
 * The rows that have a matching run, and those runs, row by row and store by store.
 * @returns {{rows: Row[], runs: Set<Run>}}
 */
function matches() {
  const words = filter.text.toLowerCase().split(/\s+/).filter(Boolean);
  /** @type {Set<Run>} */
  const runs = new Set();
  const rows = ROWS.filter(({ task, text, byStore }) => {
    if (filter.track && task.track !== filter.track) return false;
    const chosen = byStore.filter((_, at) => !filter.store || filter.store === String(at));
    const rates = (/** @type {Run[][]} */ cells) => cells.filter((cell) => cell.length).map(passRate);
    if (filter.tasks === 'flaky' && !rates(chosen).some((rate) => rate > 0 && rate < 1)) return false;
    if (filter.tasks === 'differing' && new Set(rates(byStore)).size < 2) return false;
    const found = chosen.flat().filter((run) =>
      (!filter.label || filter.label === (run.label ?? 'unscored')) &&
      (!filter.finding || run.findings.includes(filter.finding)) &&
      words.every((word) => text.includes(word) || run.id.startsWith(word)));
    found.forEach((run) => runs.add(run));
    return found.length > 0;
  });
  return { rows, runs };
}

function drawFilters() {
  const runs = INDEX.stores.flatMap((store) => store.runs);
  /**
   * @param {string[]} values
   * @returns {string[][]} Each value, with a caption that says how often it occurs.
   */
  const tally = (values) => {
    /** @type {Map<string, number>} */
    const counts = new Map();
    values.forEach((value) => counts.set(value, (counts.get(value) ?? 0) + 1));
    return [...counts].sort((a, b) => b[1] - a[1]).map(([value, count]) => [value, `${spaced(value)} (${number(count)})`]);
  };
  /**
   * @param {keyof Filter} name
   * @param {string} all
   * @param {string[][]} options
   */
  const choice = (name, all, options) =>
    el('select', { id: `filter-${name}`, 'aria-label': name, hidden: options.length ? null : '' },
      [['', all], ...options].map(([value, caption]) => el('option', { value }, caption)));
  const several = INDEX.stores.length > 1;
  redraw('filters',
    el('input', { id: 'filter-text', type: 'search', placeholder: 'Task, question or run id', 'aria-label': 'search', autocomplete: 'off' }),
    choice('label', 'Any label', tally(runs.map((run) => run.label ?? 'unscored'))),
    choice('finding', 'Any finding', tally(runs.flatMap((run) => run.findings))),
    choice('track', 'Any track', tally(runs.flatMap((run) => INDEX.tasks[run.task].track ?? []))),
    choice('store', 'Any store', several ? INDEX.stores.map((store, at) => [String(at), store.name]) : []),
    choice('tasks', 'All tasks', [['flaky', 'Trials disagree'], ...(several ? [['differing', 'Stores disagree']] : [])]),
    button({ id: 'clear', class: 'link' }, () => showRuns({}), 'Clear'),
  ).addEventListener('input', () => {
    setFilter(Object.fromEntries(FILTER_NAMES.map((name) => [name, control(name).value])));
  });
}

/** @param {keyof Filter} name */
function control(name) {
  return /** @type {HTMLInputElement} */ (byId(`filter-${name}`));
}

/** @param {Partial<Filter>} wanted */
function setFilter(wanted) {
  filter = { ...NO_FILTER, ...wanted };
  for (const name of FILTER_NAMES) {
    if (control(name).value !== filter[name]) control(name).value = filter[name];
    control(name).classList.toggle('set', Boolean(filter[name]));
  }
  byId('clear').hidden = FILTER_NAMES.every((name) => !filter[name]);
  drawGrid();
  saveAddress();
}

/** @param {Partial<Filter>} wanted */
function showRuns(wanted) {
  setFilter(INDEX.stores.length > 1 ? wanted : { ...wanted, store: '' });
  focusGrid();
  byId('runs').scrollIntoView();
}
