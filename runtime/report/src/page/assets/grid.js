// Tasks against trials, with a column for each store. Rows are drawn as they are scrolled to.

/** Drawn at a time, with a row's own text counted as ten. */
const CELLS_AT_A_TIME = 1200;
/** Trials that a store lacks, as a shard does, leave a gap of at most this. */
const WIDEST_GAP = 16;

/** @type {{rows: Row[], runs: Set<Run>, drawn: number, cells: Map<Run, HTMLElement>, current?: Run}} */
let grid = { rows: [], runs: new Set(), drawn: 0, cells: new Map() };

function drawLegend() {
  const seen = new Set(INDEX.stores.flatMap((store) => store.runs.map(lookOf)));
  const looks = /** @type {(keyof typeof LOOKS)[]} */ (Object.keys(LOOKS)).filter((look) => seen.has(look));
  redraw('legend', looks.map((look) => el('span', '', el('i', `cell ${look}`, LOOKS[look].sign), LOOKS[look].words)));
}

function drawGrid() {
  grid = { ...matches(), drawn: 0, cells: new Map() };
  const all = INDEX.stores.reduce((sum, store) => sum + store.runs.length, 0);
  const some = grid.runs.size < all ? `${number(grid.runs.size)} of ` : '';
  redraw('count', `${some}${counted(all, 'run')}, in ${counted(grid.rows.length, 'task')}`);
  const { stores } = INDEX;
  const widest = ROWS.reduce((most, row) => Math.max(most, ...row.byStore.map((runs) => runs.length)), 1);
  const nothing = el('td', { class: 'nothing', colspan: stores.length + 1 }, all ? 'No run matches.' : 'There are no runs.');
  const table = redraw('grid',
    el('thead', '', el('tr', '', el('th', { scope: 'col' }, 'Task'),
      stores.map((store) => el('th', { scope: 'col', class: 'trials', title: store.name }, stores.length > 1 ? store.name : 'Trials')))),
    el('tbody', { id: 'rows' }, !grid.rows.length && el('tr', '', nothing)));
  table.style.setProperty('--trials', String(Math.max(4, Math.min(widest, Math.floor(32 / stores.length)))));
  drawMoreRows();
  const [first] = grid.runs;
  if (first) makeCurrent(first);
}

function drawMoreRows() {
  for (let budget = CELLS_AT_A_TIME; budget > 0 && grid.drawn < grid.rows.length; grid.drawn++) {
    const { task, byStore } = grid.rows[grid.drawn];
    budget -= 10 + byStore.flat().length;
    byId('rows').append(el('tr', '',
      el('th', { scope: 'row', title: task.prompt },
        el('div', '', el('code', '', taskName(task)), task.track && !task.id?.startsWith(task.track) && el('span', 'tag', task.track)),
        el('div', 'prompt', task.prompt)),
      byStore.map((runs, at) => el('td', '', el('div', 'cells', trialCells(runs, INDEX.stores[at]))))));
  }
  byId('more').hidden = grid.drawn === grid.rows.length;
}

/**
 * @param {Run[]} runs
 * @param {Store} store
 */
function trialCells(runs, store) {
  return runs.flatMap((run, at) => {
    const look = lookOf(run);
    const findings = run.findings.length ? ` (${run.findings.map(spaced).join(', ')})` : '';
    const name = `${store.name}, ${taskName(INDEX.tasks[run.task])}, trial ${run.trial}: ${LOOKS[look].words}${findings}`;
    const attributes = { class: `cell ${look}`, tabindex: -1, title: name, 'aria-label': name, 'data-run': run.id };
    const cell = button(attributes, () => openRun(run), LOOKS[look].sign);
    // A run that is filtered out keeps its place, so that trials stay in their columns.
    cell.disabled = !grid.runs.has(run);
    grid.cells.set(run, cell);
    const gap = Math.min(WIDEST_GAP, run.trial - (runs[at - 1]?.trial ?? -1) - 1);
    return [...Array.from({ length: gap }, () => el('i', 'cell absent')), cell];
  });
}

/**
 * The grid is one stop for the Tab key, at the current run.
 * @param {Run} run
 */
function makeCurrent(run) {
  while (!grid.cells.has(run) && grid.drawn < grid.rows.length) drawMoreRows();
  if (grid.current) grid.cells.get(grid.current)?.setAttribute('tabindex', '-1');
  grid.current = run;
  grid.cells.get(run)?.setAttribute('tabindex', '0');
}

function focusGrid() {
  if (grid.current) grid.cells.get(grid.current)?.focus();
}

/**
 * @param {Run} run
 * @param {number} by
 * @returns {Run | undefined} The matching run that many places on.
 */
function runAfter(run, by) {
  const order = [...grid.runs];
  return order[order.indexOf(run) + by];
}

/**
 * @param {Run} run
 * @param {number} by
 * @returns {Run | undefined} The nearest matching run, in the row that many rows down.
 */
function runBelow(run, by) {
  const row = ROWS[run.task];
  const next = grid.rows[Math.max(0, Math.min(grid.rows.length - 1, grid.rows.indexOf(row) + by))];
  const column = row.byStore.findIndex((runs) => runs.includes(run));
  const options = next.byStore.flatMap((runs, at) =>
    runs.filter((one) => grid.runs.has(one)).map((one) => ({ one, stores: Math.abs(at - column), trials: Math.abs(one.trial - run.trial) })));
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
  Home: () => [...grid.runs][0],
};

function watchGrid() {
  byId('grid').addEventListener('keydown', (event) => {
    if (!grid.current || !Object.hasOwn(MOVES, event.key) || isShortcut(event)) return;
    event.preventDefault();
    makeCurrent(MOVES[event.key](grid.current) ?? grid.current);
    focusGrid();
  });
  byId('more').addEventListener('click', drawMoreRows);
  const whenNear = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && drawMoreRows(), { rootMargin: '600px' });
  whenNear.observe(byId('more'));
}
