// Tasks against trials, with a column for each store, and a row for each session. Rows are drawn as
// they are scrolled to.

import { INDEX, LOOKS, lookOf, taskName, taskSummary } from './data.js';
import { button, byId, el, redraw } from './dom.js';
import { ROWS } from './filters.js';
import { counted, number, spaced } from './format.js';

/** @import {Matches, Row} from './filters.js' */
/** @import {Run, Store} from './types.js' */

/** Drawn at a time, with a row's own text counted as ten. */
const CELLS_AT_A_TIME = 1200;
/** Trials that a store lacks, as a shard does, leave a gap of at most this. */
const MAX_GAP_CELLS = 16;
/** A store's column is wide enough for its name, at three letters to a cell, up to ten cells. */
const NAME_CELLS = Math.min(10, Math.ceil(Math.max(...INDEX.stores.map(({ name }) => name.length)) / 3));

const HAS_TASKS = ROWS.some((row) => row.task.id);
const HAS_SESSIONS = ROWS.some((row) => row.task.session);

/** @type {{rows: Row[], runs: Set<Run>, drawn: number, cells: Map<Run, HTMLElement>, current?: Run}} */
let grid = { rows: [], runs: new Set(), drawn: 0, cells: new Map() };
/** @type {(run: Run) => void} */
let open = () => {};

/** @param {Row[]} rows */
export function rowCounts(rows) {
  const sessions = rows.filter((row) => row.task.session).length;
  const tasks = rows.length - sessions;
  return [(tasks > 0 || !HAS_SESSIONS) && counted(tasks, 'task'), sessions > 0 && counted(sessions, 'session')].filter(Boolean);
}

/**
 * @param {Matches} found
 * @param {boolean} ofForks
 */
export function drawGrid({ rows, runs, all }, ofForks) {
  grid = { rows, runs, drawn: 0, cells: new Map() };
  const some = grid.runs.size < all ? `${number(grid.runs.size)} of ` : '';
  const noun = ofForks ? 'fork' : HAS_TASKS ? 'run' : 'session';
  redraw('count', `${some}${counted(all, noun)}`, HAS_TASKS && grid.rows.length > 0 && `, in ${rowCounts(grid.rows).join(' and ')}`);
  const { stores } = INDEX;
  const widest = (ofForks ? grid.rows : ROWS).reduce((most, row) => Math.max(most, ...row.byStore.map((runs) => runs.length)), 1);
  const nothing = el('td', { class: 'nothing', colspan: stores.length + 1 }, all ? 'No run matches.' : 'There are no runs.');
  const heading = HAS_SESSIONS ? (HAS_TASKS ? 'Task or session' : 'Session') : 'Task';
  const table = redraw('grid',
    el('thead', '', el('tr', '', el('th', { scope: 'col' }, heading),
      stores.map(({ name }) => el('th', { scope: 'col', class: 'trials' }, stores.length > 1 ? name : HAS_TASKS && (noun === 'fork' ? 'Forks' : 'Trials'))))),
    el('tbody', { id: 'rows' }, !grid.rows.length && el('tr', '', nothing)));
  table.style.setProperty('--trials', String(Math.max(4, stores.length > 1 ? NAME_CELLS : 0, Math.min(widest, Math.floor(32 / stores.length)))));
  drawMoreRows();
  const [first] = grid.runs;
  if (first) makeCurrent(first);
}

function drawMoreRows() {
  for (let budget = CELLS_AT_A_TIME; budget > 0 && grid.drawn < grid.rows.length; grid.drawn++) {
    const { task, byStore } = grid.rows[grid.drawn];
    budget -= 10 + byStore.flat().length;
    const heading = el('th', { scope: 'row', title: task.prompt || null, class: task.session ? 'session' : null },
      el('div', 'name', el('code', '', taskName(task)), ' ', task.track && !task.id?.startsWith(task.track) && el('span', 'tag', task.track)),
      el('div', 'prompt', taskSummary(task)));
    if (task.session) heading.addEventListener('click', () => open(byStore.flat()[0]));
    byId('rows').append(el('tr', '', heading, byStore.map((runs, at) =>
      el('td', { 'data-column': INDEX.stores.length > 1 && runs.length ? INDEX.stores[at].name : null },
        runs.length > 0 && el('div', 'cells', trialCells(runs, INDEX.stores[at]))))));
  }
  byId('more').hidden = grid.drawn === grid.rows.length;
}

/**
 * @param {Run[]} runs
 * @param {Store} store
 */
function trialCells(runs, store) {
  return runs.flatMap((run, at) => {
    const [look, task] = [lookOf(run), INDEX.tasks[run.task]];
    const findings = run.findings.length ? ` (${run.findings.map(spaced).join(', ')})` : '';
    const which = run.parent ? `, fork ${at + 1}` : task.session ? '' : `, trial ${run.trial}`;
    const name = `${store.name}, ${taskName(task)}${which}: ${LOOKS[look].words}${findings}`;
    const attributes = { class: `cell ${look}`, tabindex: -1, title: name, 'aria-label': name, 'data-run': run.id };
    const cell = button(attributes, () => open(run), LOOKS[look].sign);
    // A run that is filtered out keeps its place, so that trials stay in their columns.
    cell.disabled = !grid.runs.has(run);
    grid.cells.set(run, cell);
    const gap = run.parent ? 0 : Math.min(MAX_GAP_CELLS, run.trial - (runs[at - 1]?.trial ?? -1) - 1);
    return [...Array.from({ length: gap }, () => el('i', 'cell absent')), cell];
  });
}

/** @param {Run} run */
export function isInGrid(run) {
  return grid.runs.has(run);
}

/** The matching runs, row by row. */
export function runsInGrid() {
  return [...grid.runs];
}

/**
 * The grid is one stop for the Tab key, at the current run.
 * @param {Run} run
 */
export function makeCurrent(run) {
  while (!grid.cells.has(run) && grid.drawn < grid.rows.length) drawMoreRows();
  if (grid.current) grid.cells.get(grid.current)?.setAttribute('tabindex', '-1');
  grid.current = run;
  grid.cells.get(run)?.setAttribute('tabindex', '0');
}

export function focusGrid() {
  const cell = grid.current && grid.cells.get(grid.current);
  // The browser does not scroll to what has the focus already, or lies under the headings.
  cell?.focus({ preventScroll: true });
  (cell ?? byId('grid')).scrollIntoView({ block: 'nearest', inline: 'nearest' });
}

/**
 * @param {Run} run
 * @param {number} by
 * @returns {Run | undefined} The matching run that many places on.
 */
function runAfter(run, by) {
  const order = runsInGrid();
  return order[order.indexOf(run) + by];
}

/**
 * @param {Run} run
 * @param {number} by
 * @returns {Run | undefined} The nearest matching run, in the row that many rows down.
 */
function runBelow(run, by) {
  const position = grid.rows.findIndex((row) => row.task === INDEX.tasks[run.task]);
  const next = grid.rows[Math.max(0, Math.min(grid.rows.length - 1, position + by))];
  const column = grid.rows[position].byStore.findIndex((runs) => runs.includes(run));
  const options = next.byStore.flatMap((runs, at) =>
    runs.filter(isInGrid).map((one) => ({ one, stores: Math.abs(at - column), trials: Math.abs(one.trial - run.trial) })));
  return options.sort((a, b) => a.stores - b.stores || a.trials - b.trials)[0]?.one;
}

/** @type {Record<string, (run: Run) => Run | undefined>} */
const MOVES = {
  ArrowLeft: (run) => runAfter(run, -1),
  ArrowRight: (run) => runAfter(run, 1),
  ArrowUp: (run) => runBelow(run, -1),
  ArrowDown: (run) => runBelow(run, 1),
  PageUp: (run) => runBelow(run, -10),
  PageDown: (run) => runBelow(run, 10),
  Home: () => runsInGrid()[0],
  End: () => runsInGrid().at(-1),
};

/** @param {(run: Run) => void} openRun */
export function startGrid(openRun) {
  open = openRun;
  const seen = new Set(INDEX.stores.flatMap((store) => store.runs.map(lookOf)));
  const looks = /** @type {(keyof typeof LOOKS)[]} */ (Object.keys(LOOKS)).filter((look) => seen.has(look));
  redraw('legend', looks.map((look) => el('span', '', el('i', `cell ${look}`, LOOKS[look].sign), LOOKS[look].words)));
  redraw('runs-heading', HAS_SESSIONS && !HAS_TASKS ? 'Sessions' : 'Runs');
  byId('grid').addEventListener('keydown', (event) => {
    if (!grid.current || !Object.hasOwn(MOVES, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    makeCurrent(MOVES[event.key](grid.current) ?? grid.current);
    focusGrid();
  });
  // More rows push the button out of view, or hide it. So it hands the focus on to the first of them,
  // and none are drawn unasked while it has the focus.
  const more = byId('more');
  more.addEventListener('click', () => {
    makeCurrent(grid.rows[grid.drawn].byStore.flat().filter(isInGrid)[0]);
    focusGrid();
  });
  const whenNear = new IntersectionObserver(
    (seen) => seen.at(-1)?.isIntersecting && document.activeElement !== more && drawMoreRows(), { rootMargin: '600px' });
  whenNear.observe(more);
}
