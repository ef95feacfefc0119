// Starts the page, and ties it to the address and the keyboard.

let addressTimer = 0;

/** After a pause, since browsers limit how often the address may change. */
function saveAddress() {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(() => {
    const store = INDEX.stores.findIndex((one) => openedRun && one.runs.includes(openedRun));
    const state = { ...filter, run: openedRun?.id ?? '', in: store > 0 ? String(store) : '' };
    history.replaceState(null, '', `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`);
  }, 100);
}

function followAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  setFilter(Object.fromEntries(FILTER_NAMES.map((name) => [name, state.get(name) ?? ''])));
  // A shard and its merged store hold the same run ids.
  const stores = [INDEX.stores[Number(state.get('in'))] ?? [], INDEX.stores].flat();
  const run = stores.flatMap((store) => store.runs).find((one) => one.id === state.get('run'));
  if (!run) return closePanel();
  if (!grid.runs.has(run)) setFilter({});
  openRun(run);
}

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = isDark ? 'light' : 'dark';
}

/** @param {KeyboardEvent} event */
function isShortcut(event) {
  return event.ctrlKey || event.metaKey || event.altKey;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  if (isShortcut(event) || event.isComposing || event.target instanceof HTMLSelectElement) return;
  /** @type {Record<string, () => void>} */
  let actions = { '/': () => control('text').select(), g: focusGrid, t: switchTheme };
  if (PANEL.open) actions = { j: () => stepRun(1), k: () => stepRun(-1), t: switchTheme };
  if (event.target instanceof HTMLInputElement) actions = { Enter: focusGrid, ArrowDown: focusGrid };
  if (!Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}

function drawFrame() {
  const { stores, tasks } = INDEX;
  document.title = inert(`${stores.map((store) => store.name).join(', ')} · asof report`);
  document.body.style.setProperty('--stores', String(stores.length));
  document.body.classList.toggle('crowded', stores.length > 6);
  const runs = stores.reduce((sum, store) => sum + store.runs.length, 0);
  redraw('scope', [stores.length > 1 && counted(stores.length, 'store'), counted(tasks.length, 'task'), counted(runs, 'run')].filter(Boolean).join(' · '),
    INDEX.with_keys && el('span', 'tag invalid', 'holds the keys'));
  redraw('colophon',
    stores.map(({ name, seal, tampering }) =>
      el('p', '', `${name}: ${tampering ? 'not intact' : 'intact'}, `, seal ? ['seal ', el('code', '', seal)] : 'not sealed')),
    el('p', '', `Graded from the traces by scorer version ${INDEX.scorer_version}.`));
}

drawFrame();
drawHeadline();
drawFigures();
drawLegend();
drawFilters();
watchGrid();
watchPanel();
followAddress();
byId('theme').addEventListener('click', switchTheme);
addEventListener('hashchange', followAddress);
addEventListener('keydown', onKey);
