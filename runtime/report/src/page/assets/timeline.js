// A run's calls and operations in order, a page at a time. A rail in the margin follows each operation
// while it is pending, so one that crosses the endpoint shows at a glance.

import { INDEX } from './data.js';
import { button, el, inert } from './dom.js';
import { tally } from './filters.js';
import { counted, day, number, spaced } from './format.js';
import { findSteps } from './search.js';
import { stepItem } from './step.js';

/** @import {Filter} from './filters.js' */
/** @import {Details, Finding, Step} from './types.js' */

const STEPS_ON_A_PAGE = 100;
/** A shorter timeline has no search box, unless it is an audit's. */
const MIN_STEPS_TO_SEARCH = 25;
const MAX_LISTED_TOOLS = 100;
const MAX_RAILS = 5;

/**
 * The timeline that is on show. `steps` has the step of each entry that it stands for.
 * @type {{steps: Map<number | null, number>, reveal: (seq: number) => void}}
 */
let current = { steps: new Map(), reveal: () => {} };

/** @param {number} seq */
export function showStep(seq) {
  current.reveal(seq);
  const step = document.getElementById(`step-${seq}`);
  step?.querySelector('details')?.setAttribute('open', '');
  const line = step?.querySelector('.line');
  if (line instanceof HTMLElement) line.focus({ preventScroll: true });
  step?.scrollIntoView({ block: 'center' });
}

/** @param {number | null | undefined} seq */
export function stepLink(seq) {
  const step = current.steps.get(seq ?? null);
  return step != null && button('link step', () => showStep(step), `step ${step}`);
}

/**
 * For each step, what each rail does beside it.
 * @param {Step[]} steps
 * @returns {Map<Step, string[]>}
 */
function rails(steps) {
  /** @type {(string | null)[]} */
  const holders = Array(MAX_RAILS).fill(null);
  const rows = steps.map(({ kind, operation, outcome }) => {
    /** @type {string[]} */
    const row = holders.map((holder) => (holder ? 'through' : ''));
    if (!operation || operation.owner || kind === 'world') return row;
    const isHeld = holders.includes(operation.handle);
    const rail = holders.indexOf(isHeld ? operation.handle : null);
    if (rail < 0) return row;
    holders[rail] = outcome === 'pending' ? operation.handle : null;
    return row.with(rail, `stop ${isHeld ? 'above' : ''} ${holders[rail] ? 'below' : ''}`);
  });
  const width = rows.reduce((most, row) => Math.max(most, row.findLastIndex(Boolean) + 1), 0);
  return new Map(steps.map((step, at) => [step, rows[at].slice(0, width)]));
}

/**
 * Each way to narrow the steps down that leaves some.
 * @param {Step[]} steps
 * @param {Map<number | null, Finding[]>} findings
 * @returns {{name: string, some: Step[], finding?: string}[]}
 */
function choices(steps, findings) {
  const tools = [...tally(steps.filter((step) => ['call', 'request'].includes(step.kind)).map((step) => step.title)).keys()];
  const kinds = [...new Set([...findings.values()].flat().map(({ kind }) => kind))];
  return [
    { name: 'All steps', some: steps },
    { name: 'Findings and errors', some: steps.filter((step) => step.denial || step.error || findings.has(step.seq)) },
    ...kinds.map((finding) => ({
      name: `Finding: ${spaced(finding)}`, finding, some: steps.filter((step) => findings.get(step.seq)?.some(({ kind }) => kind === finding)),
    })),
    { name: 'Messages', some: steps.filter((step) => step.turn) },
    { name: 'Model requests', some: steps.filter((step) => step.model) },
    { name: 'Writes and operations', some: steps.filter((step) => step.is_write || step.operation) },
    // The rarest, since a list of HTTP paths has no end.
    ...tools.slice(-MAX_LISTED_TOOLS).map((name) => ({ name, some: steps.filter((step) => step.title === name) })),
  ].filter(({ some }, at) => !at || some.length);
}

/**
 * @param {Details} details
 * @param {Filter} filter The grid's. A long run opens on the steps that match its search or its finding.
 */
export function timeline(details, filter) {
  // A recording has no operations to wait for, so its final reading says nothing.
  const steps = details.steps.filter((step) => !details.is_recording || step.kind !== 'final' || step.after_gap);
  /** @type {Map<number | null, Finding[]>} */
  const findings = new Map();
  /** @type {typeof current.steps} */
  const homes = new Map(steps.flatMap(({ seq, folded = [] }) => [seq, ...folded].map((entry) => [entry, seq])));
  for (const finding of details.result.findings) {
    const seq = homes.get(finding.seq) ?? null;
    findings.set(seq, [...(findings.get(seq) ?? []), finding]);
  }
  const [beside, kinds] = [rails(steps), choices(steps, findings)];

  const text = el('input', { id: 'step-search', type: 'search', placeholder: 'Tool, record or text', 'aria-label': 'search the steps', autocomplete: 'off' });
  const kind = el('select', { 'aria-label': 'steps to show' }, kinds.map(() => el('option', '')));
  const [list, pagers] = [el('ol', 'timeline'), [pager(turnTo), pager(turnTo)]];
  let [shown, page] = [steps, 0];

  function draw() {
    const some = shown.slice(page * STEPS_ON_A_PAGE, (page + 1) * STEPS_ON_A_PAGE);
    const isWhole = shown.length === steps.length;
    const items = some.flatMap((step, at) => [
      ...dividers(step, some.slice(0, at), details, isWhole),
      stepItem(step, details, findings.get(step.seq) ?? [], (isWhole && beside.get(step)) || []),
    ]);
    list.replaceChildren(...(items.length ? items : [el('li', 'divider', steps.length ? 'No step matches.' : 'There are no steps.')]));
    pagers.forEach((one) => one.update(page, shown.length));
  }
  /** @param {number} wanted */
  function turnTo(wanted) {
    page = wanted;
    draw();
    // The lower pager hands over to the upper one, at the head of the new page.
    const position = [...pagers[1].element.children].findIndex((control) => control === document.activeElement);
    /** @type {HTMLElement | undefined} */ (pagers[0].element.children[position])?.focus();
  }
  function narrow() {
    const found = new Set(findSteps(steps, text.value));
    const narrowed = kinds.map(({ some }) => some.filter((step) => found.has(step)));
    kinds.forEach(({ name }, at) => kind.options[at].replaceChildren(inert(`${name} (${number(narrowed[at].length)})`)));
    [shown, page] = [narrowed[kind.selectedIndex], 0];
    draw();
  }
  /** @param {number} seq */
  function reveal(seq) {
    if (!shown.some((step) => step.seq === seq)) {
      [text.value, kind.selectedIndex] = ['', 0];
      narrow();
    }
    page = Math.floor(shown.findIndex((step) => step.seq === seq) / STEPS_ON_A_PAGE);
    draw();
  }
  current = { steps: homes, reveal };
  const controls = el('div', 'controls', text, kind);
  controls.addEventListener('input', narrow);
  if (steps.length > STEPS_ON_A_PAGE) {
    const wanted = filter.finding || (filter.rule && 'rule_broken');
    kind.selectedIndex = Math.max(0, kinds.findIndex(({ finding }) => finding === wanted));
    if (findSteps(kinds[kind.selectedIndex].some, filter.text).length) text.value = filter.text;
  }
  narrow();

  const leftOut = steps.reduce((sum, step) => sum + (step.after_gap ?? 0), 0);
  return el('div', 'steps',
    leftOut > 0 && el('p', 'warning', `This run has ${number(details.steps.length + leftOut)} steps, and the page holds ${number(details.steps.length)} of them: `,
      'first the violations, other findings, the messages, the writes and the errors, then those at either end. Write it with --max-steps 0 to keep them all.'),
    (steps.length >= MIN_STEPS_TO_SEARCH || INDEX.audit) && el('div', 'toolbar', controls, pagers[0].element), list, pagers[1].element);
}

/**
 * What stands above a step: a gap, the start of a fork's own steps, a new day.
 * @param {Step} step
 * @param {Step[]} above The steps before it on its page.
 * @param {Details} details
 * @param {boolean} isWhole No search hides any step.
 */
function dividers(step, above, { forked_at: forkedAt, is_recording: isRecording }, isWhole) {
  const dayOf = (/** @type {Step} */ one) => (one.at && !one.operation?.owner ? day(one.at) : null);
  const isInherited = (/** @type {Step | undefined} */ one) => one && forkedAt != null && one.seq < forkedAt;
  const previous = above.findLast(dayOf);
  const texts = [
    dayOf(step) && dayOf(step) !== (previous && dayOf(previous)) && `${dayOf(step)}, UTC, by the ${isRecording ? 'wall' : 'run’s'} clock`,
    isWhole && step.after_gap && `${counted(step.after_gap, 'step')} left out`,
    forkedAt != null && isInherited(step) !== isInherited(above.at(-1)) && (isInherited(step) ? 'Before the fork' : 'The fork’s own steps'),
  ];
  return texts.filter(Boolean).map((text) => el('li', 'divider', text));
}

/** @param {(page: number) => void} turnTo */
function pager(turnTo) {
  const pages = el('select', { 'aria-label': 'page of steps' });
  /** @param {number} by */
  const turn = (by) => () => pages.options[pages.selectedIndex + by] && turnTo(pages.selectedIndex + by);
  const [earlier, later] = [button('', turn(-1), 'Earlier'), button('', turn(1), 'Later')];
  pages.addEventListener('input', () => turnTo(pages.selectedIndex));
  const element = el('nav', { class: 'pager', 'aria-label': 'Pages of steps' }, earlier, pages, later);
  /**
   * @param {number} page
   * @param {number} count Of the steps on all pages.
   */
  const update = (page, count) => {
    const starts = Array.from({ length: Math.ceil(count / STEPS_ON_A_PAGE) }, (_, at) => at * STEPS_ON_A_PAGE);
    pages.replaceChildren(...starts.map((start) =>
      el('option', '', `${number(start + 1)}–${number(Math.min(count, start + STEPS_ON_A_PAGE))} of ${number(count)}`)));
    pages.selectedIndex = page;
    earlier.setAttribute('aria-disabled', String(page === 0));
    later.setAttribute('aria-disabled', String(page >= starts.length - 1));
    element.hidden = starts.length < 2;
  };
  return { element, update };
}
