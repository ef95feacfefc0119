// The visibility cone: subsystems against time. What the actor could see is the lit area, and each
// record that the run touched is a mark at the time of its creation.

import { disclosure, el, svg, table } from './dom.js';
import { day, moment, number } from './format.js';
import { MARKS, markOf, markShape, marksOf, whyDenied } from './marks.js';
import { showStep, stepLink } from './timeline.js';

/** @import {Mark} from './marks.js' */
/** @import {Details} from './types.js' */

/** In pixels. Below `narrow`, a lane's name and note stand above it, and not at its ends. */
const SIZE = { narrow: 560, names: 92, undated: 56, notes: 84, top: 24, lane: 28, label: 16, axis: 22, tick: 90, asOf: 190 };
/** The weightiest are drawn. More would only cover each other. */
const MAX_MARKS = 1000;

/**
 * Of the one cone that is on show.
 * @type {ResizeObserver | undefined}
 */
let resizing;

/** @param {Details} details */
export function cone(details) {
  const { open, steps, actor } = details;
  const all = marksOf(details);
  const marks = all.slice(-MAX_MARKS);
  const named = [...details.subsystems, ...marks.flatMap((mark) => mark.subsystem ?? []), ...steps.flatMap((step) => step.searched || [])];
  /** @type {(string | undefined)[]} */
  const lanes = [...new Set([...(open ?? []), ...named.sort()])];
  if (marks.some((mark) => !mark.subsystem)) lanes.push(undefined);
  if (!lanes.length) return null;

  const kinds = /** @type {(keyof typeof MARKS)[]} */ (Object.keys(MARKS)).filter((kind) => all.some((mark) => markOf(mark) === kind));
  const tally = kinds.map((kind) => `${all.filter((mark) => markOf(mark) === kind).length} ${MARKS[kind]}`);
  const description = `Open to ${actor}: ${open?.join(', ') ?? 'not known'}. Records: ${tally.join(', ') || 'none touched'}.`;
  const height = (/** @type {number} */ width) => SIZE.top + lanes.length * laneHeight(width) + SIZE.axis;
  const canvas = el('div', { class: 'canvas', role: 'img', 'aria-label': description });
  canvas.style.setProperty('--wide', `${height(SIZE.narrow)}px`);
  canvas.style.setProperty('--narrow', `${height(0)}px`);
  // It is drawn to the width that it gets, so that its text keeps its size.
  resizing?.disconnect();
  resizing = new ResizeObserver(() => {
    const width = canvas.clientWidth;
    if (width) canvas.replaceChildren(svg('svg', { width, height: height(width) }, drawing(details, marks, lanes, width)));
  });
  resizing.observe(canvas);
  return el('figure', 'cone', canvas,
    el('figcaption', 'legend',
      el('span', '', el('i', 'swatch lit'), open ? `open to ${actor}` : 'the past'),
      el('span', '', el('i', 'swatch'), 'closed or still to come'),
      kinds.map((kind) => el('span', '',
        svg('svg', { class: `mark ${kind}`, viewBox: '-8 -8 16 16', width: 16, height: 16 }, markShape(kind)), MARKS[kind])),
      all.length > marks.length && el('span', '', `The ${number(marks.length)} weightiest records are drawn.`)),
    all.length > 0 && disclosure('', el('summary', 'link', `List the records (${number(all.length)})`), () => list(all, details)));
}

/**
 * What the marks' tooltips say, for a keyboard or a touch screen.
 * @param {Mark[]} marks
 * @param {Details} details
 */
function list(marks, details) {
  return table(['Record', 'In', 'Created', 'Was'], marks.toReversed().map((mark) =>
    [mark.id, mark.subsystem ?? 'unknown', mark.at ? moment(mark.at) : 'undated', [fate(mark, details), ' ', stepLink(mark.seq)]]));
}

/**
 * @param {Mark} mark
 * @param {Details} details
 */
function fate(mark, details) {
  return `${MARKS[markOf(mark)]}${mark.denial ? `: ${whyDenied(mark.denial, details)}` : ''}`;
}

/** @param {number} width */
function laneHeight(width) {
  return SIZE.lane + (width < SIZE.narrow ? SIZE.label : 0);
}

/**
 * Across: names, then records whose time the stores do not tell, then time, then notes.
 * @param {Details} details
 * @param {Mark[]} marks
 * @param {(string | undefined)[]} lanes
 * @param {number} width
 */
function drawing(details, marks, lanes, width) {
  const searches = details.steps.filter((step) => step.searched != null);
  const asOf = Date.parse(details.as_of);
  const times = marks.map((mark) => Date.parse(mark.at ?? '')).filter(Number.isFinite);
  const [from, to] = period(times, asOf);
  const [isNarrow, hasUndated] = [width < SIZE.narrow, times.length < marks.length];
  const start = isNarrow ? 0 : SIZE.names;
  const [left, undated] = [start + (hasUndated ? SIZE.undated : 0), start + SIZE.undated / 2 - 2];
  const right = width - (searches.length && !isNarrow ? SIZE.notes : 0);
  const x = (/** @type {number} */ time) => left + ((time - from) / (to - from)) * (right - left);
  const y = (/** @type {string | undefined} */ lane) => SIZE.top + (lanes.indexOf(lane) + 1) * laneHeight(width) - SIZE.lane / 2;
  const [horizon, bottom] = [x(asOf), SIZE.top + lanes.length * laneHeight(width)];

  const lane = (/** @type {string | undefined} */ name) => {
    const box = { y: y(name) - SIZE.lane / 2 + 1.5, height: SIZE.lane - 3, rx: 3 };
    const isLit = name != null && (details.open?.includes(name) ?? true);
    const looks = searches.filter((step) => step.searched === name || (step.searched === '' && isLit));
    const note = looks.length > 0 && `searched${looks.length > 1 ? ` ×${looks.length}` : ''}`;
    const [line, room] = isNarrow ? [box.y - 3, 24] : [y(name) + 4, 13];
    return svg('g', { class: `lane ${isLit ? 'open' : 'closed'}` },
      svg('title', {}, name ?? 'No run in this report was shown these records'),
      svg('text', { class: 'name', x: isNarrow ? 0 : start - 8, y: line, 'text-anchor': isNarrow ? 'start' : 'end' },
        name == null ? 'unknown' : name.length > room ? `${name.slice(0, room - 1)}…` : name),
      hasUndated && svg('rect', { ...box, class: 'dark', x: start, width: SIZE.undated - 4 }),
      svg('rect', { ...box, class: 'dark', x: left, width: right - left }),
      isLit && svg('rect', { ...box, class: 'lit', x: left, width: horizon - left }),
      note && svg('text', {
        class: looks.some((step) => step.denial) ? 'note refused' : 'note',
        x: isNarrow ? right : right + 8, y: line, 'text-anchor': isNarrow ? 'end' : 'start',
      }, note));
  };

  /** @type {Map<string, number>} */
  const crowds = new Map();
  const place = (/** @type {Mark} */ mark) => {
    const time = Date.parse(mark.at ?? '');
    const across = Number.isFinite(time) ? x(time) : undated;
    // Marks that would cover each other fan out.
    const spot = `${mark.subsystem} ${Math.round(across / 10)}`;
    const crowd = crowds.get(spot) ?? 0;
    crowds.set(spot, crowd + 1);
    const shift = [0, -1, 1][crowd % 3];
    const [cx, cy] = Number.isFinite(time) ? [across, y(mark.subsystem) + shift * 7] : [across + shift * 15, y(mark.subsystem)];
    const shape = svg('g', { class: `mark ${markOf(mark)}`, transform: `translate(${cx} ${cy})` },
      svg('title', {}, `${mark.id}, ${fate(mark, details)}${Number.isFinite(time) ? `\ncreated ${moment(time)}` : ''}`),
      markShape(markOf(mark)));
    shape.addEventListener('click', () => mark.seq != null && showStep(mark.seq));
    return { mark, cx, cy, shape };
  };
  const placed = marks.toReversed().map(place);

  return svg('g', {},
    lanes.map(lane),
    ticks(from, to, Math.max(2, Math.floor((right - left) / SIZE.tick))).map(({ time, text }) => svg('g', { class: 'tick' },
      svg('line', { x1: x(time), x2: x(time), y1: bottom, y2: bottom + 4 }),
      svg('text', { x: x(time), y: bottom + 16 }, text))),
    hasUndated && svg('g', { class: 'tick' }, svg('text', { x: undated, y: bottom + 16 }, 'undated')),
    svg('g', { class: 'horizon' },
      svg('line', { x1: horizon, x2: horizon, y1: horizon < SIZE.asOf ? 18 : 4, y2: bottom }),
      svg('text', { x: Math.max(horizon, SIZE.asOf) - 6, y: 14 }, `as of ${moment(asOf)}`)),
    placed.map(({ shape }) => shape).reverse(),
    captions(placed, start, horizon, right));
}

/**
 * Ids beside the weightier marks, wherever they would cover no other mark or id. An id stays on its
 * mark's side of the horizon.
 * @param {{mark: Mark, cx: number, cy: number}[]} placed
 * @param {number} left
 * @param {number} horizon
 * @param {number} right
 */
function captions(placed, left, horizon, right) {
  const taken = placed.map(({ cx, cy }) => ({ from: cx - 5, to: cx + 5, cy }));
  const weighty = placed.filter(({ mark }) => !['listed', 'leaked', 'given'].includes(markOf(mark)));
  return weighty.slice(0, 40).map(({ mark, cx, cy }) => {
    const text = mark.id.length > 24 ? `${mark.id.slice(0, 23)}…` : mark.id;
    const width = text.length * 6.4;
    const from = [cx + 10, cx - 10 - width, cx + 26, cx - 26 - width].find((from) =>
      from > left && from + width < right && (cx > horizon ? from > horizon : from + width < horizon) &&
      taken.every((box) => Math.abs(box.cy - cy) > 9 || box.to < from || box.from > from + width));
    if (from == null) return null;
    taken.push({ from, to: from + width, cy });
    return svg('text', { class: 'caption', x: from, y: cy + 3.5 }, text);
  });
}

/**
 * The stretch of time to draw: all the marks, at least as much past as future, and some of each.
 * @param {number[]} times
 * @param {number} asOf
 */
function period(times, asOf) {
  const future = times.reduce((most, time) => Math.max(most, time - asOf), 0);
  const past = times.reduce((most, time) => Math.max(most, asOf - time), Math.max(future, 864e5));
  const margin = (past + future) * 0.04;
  return [asOf - past - margin, asOf + Math.max(future, past * 0.12) + margin];
}

/**
 * Round times between two others.
 * @param {number} from
 * @param {number} to
 * @param {number} most
 */
function ticks(from, to, most) {
  const days = (to - from) / 864e5;
  const step = 864e5 * ([0.25, 0.5, 1, 2, 4, 7, 14, 28].find((size) => days / size <= most) ?? Math.ceil(days / most));
  const margin = (to - from) * 0.4 / most;
  const found = [];
  for (let time = Math.ceil((from + margin) / step) * step; time < to - margin; time += step) {
    found.push({ time, text: step < 864e5 ? moment(time).slice(5, 16) : day(time) });
  }
  return found;
}
