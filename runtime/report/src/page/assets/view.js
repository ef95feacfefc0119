// The filter and the open run. Whatever changes them goes through here, so that the grid, the panel
// and the address agree.

import { leavePlace, pushAddress, readAddress, replaceAddress, returnToPlace, watchAddress } from './address.js';
import { drawControls, filterAt, showFilter } from './controls.js';
import { INDEX, storeOf } from './data.js';
import { byId, el, redraw } from './dom.js';
import { FILTER_NAMES, NO_FILTER, isSet, matches } from './filters.js';
import { drawGrid, focusGrid, isInGrid, makeCurrent, runsInGrid, startGrid } from './grid.js';
import { addressOf, runAt, watchLinks } from './links.js';
import { hidePanel, showPanel, startPanel } from './panel.js';
import { loadTerms } from './search.js';

/** @import {Filter} from './filters.js' */
/** @import {Run} from './types.js' */

/** @type {Filter} */
let filter = NO_FILTER;
/** @type {Run | undefined} */
let opened;

function address() {
  return { ...filter, ...(opened && addressOf(opened)) };
}

/** @param {Partial<Filter>} wanted */
function applyFilter(wanted) {
  filter = { ...NO_FILTER, ...wanted };
  const found = matches(filter);
  showFilter(filter, found.counts);
  drawGrid(found, filter.tasks === 'forks');
}

/** @param {Partial<Filter>} wanted */
function setFilter(wanted) {
  redraw('notice');
  applyFilter(wanted);
  replaceAddress(address());
}

/**
 * Filters the grid, and goes to it.
 * @param {Partial<Filter>} wanted
 */
export function showRuns(wanted) {
  leavePlace();
  redraw('notice');
  applyFilter(INDEX.stores.length > 1 ? wanted : { ...wanted, store: '' });
  pushAddress(address());
  goToGrid();
}

function goToGrid() {
  byId('runs').scrollIntoView();
  focusGrid();
}

/**
 * The runs before and after one: in the grid, or else among its parent's forks or its store's runs.
 * @param {Run} run
 */
function neighbours(run) {
  const order = isInGrid(run) ? runsInGrid() : storeOf(run).runs.filter((one) => one.parent === run.parent);
  const position = order.indexOf(run);
  return { previous: order.at(position > 0 ? position - 1 : order.length), next: order.at(position + 1) };
}

/** @param {Run | undefined} run */
function show(run) {
  const before = opened;
  opened = run;
  if (run) {
    redraw('notice');
    if (isInGrid(run)) makeCurrent(run);
    showPanel(run, neighbours(run), filter);
  } else if (before) {
    hidePanel();
    // Otherwise the browser gives the focus back to the link that opened the panel.
    if (isInGrid(before) || byId('grid').contains(document.activeElement)) focusGrid();
  }
}

/** @param {Run} run */
function openRun(run) {
  if (run === opened) return;
  show(run);
  pushAddress(address());
}

/** @param {'previous' | 'next'} way */
export function stepRun(way) {
  const run = opened && neighbours(opened)[way];
  if (!run) return;
  show(run);
  replaceAddress(address());
}

function closeRun() {
  show(undefined);
  replaceAddress(address());
}

function followAddress() {
  const [wanted, before] = [readAddress(), opened];
  const { filter: asked, lacking } = filterAt(wanted);
  // Drawing the same grid again would lose the reader's place in it.
  if (filter === NO_FILTER || FILTER_NAMES.some((name) => asked[name] !== filter[name])) applyFilter(asked);
  const run = runAt(wanted);
  show(run);
  if (wanted.run && !run) lacking.push(`There is no run ${wanted.run} in this report. It may be in another store, or be an attempt that was made again.`);
  const notice = redraw('notice', lacking.map((text) => el('p', 'alert', text)));
  const hasClosedRun = before && !wanted.run;
  if (run || hasClosedRun || returnToPlace()) return;
  if (lacking.length) notice.scrollIntoView({ block: 'center' });
  else if (isSet(filter)) goToGrid();
}

export async function startView() {
  drawControls(setFilter);
  startGrid(openRun);
  startPanel(stepRun, closeRun);
  watchLinks(openRun);
  const terms = loadTerms();
  if (readAddress().text) await terms;
  watchAddress(followAddress);
  const searched = filter.text;
  await terms;
  // The reader has typed before the terms were ready.
  if (filter.text !== searched) applyFilter(filter);
}
