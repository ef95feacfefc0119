// Draws the page, and ties it to the keyboard.

import { drawCards } from './cards.js';
import { drawCases } from './cases.js';
import { drawChanges } from './changes.js';
import { control } from './controls.js';
import { INDEX, countedRuns } from './data.js';
import { byId, el, inert, redraw } from './dom.js';
import { drawFigures } from './figures.js';
import { ROWS } from './filters.js';
import { counted } from './format.js';
import { focusGrid, rowCounts } from './grid.js';
import { isPanelOpen } from './panel.js';
import { restoreTheme, switchTheme } from './theme.js';
import { startView, stepRun } from './view.js';

const HELP = /** @type {HTMLDialogElement} */ (byId('help'));

function showHelp() {
  HELP.showModal();
}

/**
 * What each key does where the focus is.
 * @param {EventTarget | null} target
 * @returns {Record<string, () => void>}
 */
function keys(target) {
  if (target === control('text')) return { Enter: focusGrid, ArrowDown: focusGrid };
  if (target instanceof HTMLInputElement || target instanceof HTMLSelectElement) return {};
  if (HELP.open) return { '?': () => HELP.close(), t: switchTheme };
  const anywhere = { '?': showHelp, t: switchTheme };
  if (!isPanelOpen()) return { ...anywhere, '/': () => control('text').select(), g: focusGrid };
  return { ...anywhere, '/': () => document.getElementById('step-search')?.focus(), j: () => stepRun('next'), k: () => stepRun('previous') };
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const actions = keys(event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
}

function drawMasthead() {
  const { stores, audit } = INDEX;
  const kind = audit ? 'audit' : 'report';
  document.title = inert(`${stores.map((store) => store.name).join(', ')} · asof ${kind}`);
  document.body.style.setProperty('--stores', String(stores.length));
  document.body.classList.toggle('crowded', stores.length > 6);
  document.body.classList.toggle('several', stores.length > 1);
  const runs = stores.flatMap(countedRuns).filter((run) => !INDEX.tasks[run.task].session).length;
  const counts = [stores.length > 1 && counted(stores.length, 'store'), ...rowCounts(ROWS), runs > 0 && counted(runs, 'run')];
  redraw('kind', kind);
  redraw('scope', counts.filter(Boolean).join(' · '), ' ', INDEX.with_keys && el('span', 'tag invalid', 'holds the keys'));
  redraw('colophon', `Graded from the traces by scorer version ${INDEX.scorer_version}.`);
}

restoreTheme();
drawMasthead();
drawCards();
drawChanges();
drawCases();
drawFigures();
startView();
byId('theme').addEventListener('click', switchTheme);
byId('keys').addEventListener('click', showHelp);
byId('close-help').addEventListener('click', () => HELP.close());
addEventListener('keydown', onKey);
