// The panel that shows one run over the grid. Its buttons stay from run to run, and so keep the focus.

import { INDEX, LOOKS, detailsOf, lookOf, storeOf, taskName } from './data.js';
import { byId, el, redraw } from './dom.js';
import { runBody } from './run.js';

/** @import {Filter} from './filters.js' */
/** @import {Run} from './types.js' */

const PANEL = /** @type {HTMLDialogElement} */ (byId('run'));
/** @type {Run | undefined} */
let wanted;
/** It was opened here, and has not been closed here since. */
let isShown = false;

/**
 * @param {Run} run
 * @param {{previous?: Run, next?: Run}} neighbours
 * @param {Filter} filter The grid's.
 */
export async function showPanel(run, { previous, next }, filter) {
  wanted = run;
  const details = await detailsOf(run).catch((cause) => String(cause));
  // Another may have been asked for while this one was being unpacked.
  if (wanted !== run) return;
  const [task, look] = [INDEX.tasks[run.task], lookOf(run)];
  const which = run.parent ? 'fork' : !task.session && `trial ${run.trial}`;
  redraw('run-title',
    el('h2', { id: 'run-heading' }, el('span', `tag ${look}`, LOOKS[look].words), ' ', el('span', 'name', taskName(task))),
    el('p', 'aside', [storeOf(run).name, task.track, which, run.id].filter(Boolean).join(' · ')));
  // A button that is `disabled` would lose the focus.
  byId('previous').setAttribute('aria-disabled', String(!previous));
  byId('next').setAttribute('aria-disabled', String(!next));
  const keepsFocus = PANEL.open && byId('run-buttons').contains(document.activeElement);
  redraw('run-body', typeof details === 'string' ? el('p', 'alert', `This run cannot be shown: ${details}`) : runBody(details, filter));
  if (!PANEL.open) PANEL.showModal();
  isShown = true;
  if (!keepsFocus) PANEL.focus();
  PANEL.scrollTop = 0;
}

export function hidePanel() {
  [wanted, isShown] = [undefined, false];
  PANEL.close();
}

export function isPanelOpen() {
  return PANEL.open;
}

/**
 * @param {(way: 'previous' | 'next') => void} step
 * @param {() => void} close
 */
export function startPanel(step, close) {
  byId('previous').addEventListener('click', () => step('previous'));
  byId('next').addEventListener('click', () => step('next'));
  byId('close').addEventListener('click', close);
  // The event `close` comes so late that it would undo the next key's work. It serves only where
  // the browser sends no `cancel`, as for a panel that a link's address opened.
  PANEL.addEventListener('cancel', close);
  PANEL.addEventListener('close', () => isShown && !PANEL.open && close());
  // The backdrop counts as part of the panel, to the left of its edge.
  PANEL.addEventListener('mousedown', (event) => {
    if (event.offsetX >= 0 || event.target !== PANEL) return;
    event.preventDefault();
    close();
  });
}
