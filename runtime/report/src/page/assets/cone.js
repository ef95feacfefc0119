// The visibility cone: subsystems against time. What the actor could see is the lit area, and each
// record that the run touched is a mark at the time of its creation.

/** @typedef {Touched & {seq?: number}} Mark */

/** Across: names, then records whose time the stores do not tell, then time, then notes. */
const CONE = { width: 820, names: 92, dated: 148, notes: 736, top: 24, lane: 28, axis: 22 };

/** From the faintest to the weightiest. A record is drawn as the weightiest that applies to it. */
const MARKS = {
  listed: 'listed by a search',
  given: 'given in the brief',
  fetched: 'fetched',
  changed: 'written',
  missed: 'required, but missed',
  leaked: 'listed, out of bounds',
  denied: 'out of bounds',
};

/**
 * @param {Touched} touch
 * @returns {keyof typeof MARKS}
 */
function markOf({ how, denial, leaked }) {
  if (denial) return 'denied';
  if (leaked) return 'leaked';
  return how === 'created' ? 'changed' : how;
}

/**
 * One for each record, the weightiest last.
 * @param {Details} details
 */
function marksOf({ records, steps, result, as_of: asOf }) {
  const weight = (/** @type {Touched} */ touch) => Object.keys(MARKS).indexOf(markOf(touch));
  /** @type {Mark[]} */
  const touches = [...records, ...steps.flatMap(({ records = [], seq }) => records.map((touch) => ({ ...touch, seq })))];
  /** @type {Map<string, Mark>} */
  const marks = new Map();
  for (const touch of touches) {
    const earlier = marks.get(touch.id);
    const kept = earlier && weight(earlier) >= weight(touch) ? earlier : touch;
    const known = touch.how === 'created' ? { at: asOf, subsystem: undefined } : PLACES.get(`${result.world} ${touch.id}`);
    marks.set(touch.id, {
      ...kept,
      subsystem: touch.subsystem ?? earlier?.subsystem ?? known?.subsystem,
      at: touch.at ?? earlier?.at ?? known?.at,
    });
  }
  return [...marks.values()].sort((a, b) => weight(a) - weight(b));
}

/** @param {keyof typeof MARKS} kind */
function markShape(kind) {
  if (kind === 'changed') return svg('path', { d: 'M0 -6.5L6.5 0L0 6.5L-6.5 0Z' });
  if (kind === 'denied') return svg('path', { d: 'M-4.5 -4.5L4.5 4.5M4.5 -4.5L-4.5 4.5' });
  return svg('circle', { r: { listed: 3, leaked: 3, given: 4, fetched: 5.5, missed: 6 }[kind] });
}

/** @param {Details} details */
function cone(details) {
  const { open, steps } = details;
  const marks = marksOf(details);
  const searches = steps.filter((step) => step.searched != null);
  const named = [...details.subsystems, ...marks.flatMap((mark) => mark.subsystem ?? []), ...searches.flatMap((step) => step.searched || [])];
  const isOpen = (/** @type {string} */ name) => open?.includes(name) ?? true;
  /** @type {(string | undefined)[]} */
  const lanes = [...new Set([...(open ?? []), ...named.sort()])];
  if (marks.some((mark) => !mark.subsystem)) lanes.push(undefined);
  if (!lanes.length) return null;

  const asOf = Date.parse(details.as_of);
  const times = marks.map((mark) => Date.parse(mark.at ?? '')).filter(Number.isFinite);
  const [from, to] = period(times, asOf);
  const hasUndated = times.length < marks.length;
  const [left, undated] = [hasUndated ? CONE.dated : CONE.names, (CONE.names + CONE.dated - 4) / 2];
  const right = searches.length ? CONE.notes : CONE.width;
  const x = (/** @type {number} */ time) => left + ((time - from) / (to - from)) * (right - left);
  const y = (/** @type {string | undefined} */ lane) => CONE.top + (lanes.indexOf(lane) + 0.5) * CONE.lane;
  const [horizon, bottom] = [x(asOf), CONE.top + lanes.length * CONE.lane];

  const lane = (/** @type {string | undefined} */ name) => {
    const box = { y: y(name) - CONE.lane / 2 + 1.5, height: CONE.lane - 3, rx: 3 };
    const isLit = name != null && isOpen(name);
    const looks = searches.filter((step) => step.searched === name || (step.searched === '' && isLit));
    const note = looks.length > 0 && `searched${looks.length > 1 ? ` ×${looks.length}` : ''}`;
    return svg('g', { class: `lane ${isLit ? 'open' : 'closed'}` },
      svg('title', {}, name ?? 'No run in this report was shown these records'),
      svg('text', { class: 'name', x: CONE.names - 8, y: y(name) + 4 }, name == null ? 'unknown' : name.length > 13 ? `${name.slice(0, 12)}…` : name),
      hasUndated && svg('rect', { ...box, class: 'dark', x: CONE.names, width: CONE.dated - CONE.names - 4 }),
      svg('rect', { ...box, class: 'dark', x: left, width: right - left }),
      isLit && svg('rect', { ...box, class: 'lit', x: left, width: horizon - left }),
      svg('text', { class: looks.some((step) => step.denial) ? 'note refused' : 'note', x: CONE.notes + 8, y: y(name) + 4 }, note));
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
    const why = mark.denial ? `: ${whyDenied(mark.denial, details)}` : '';
    const shape = svg('g', { class: `mark ${markOf(mark)}`, transform: `translate(${cx} ${cy})` },
      svg('title', {}, `${mark.id}, ${MARKS[markOf(mark)]}${why}${Number.isFinite(time) ? `\ncreated ${moment(time)}` : ''}`),
      markShape(markOf(mark)));
    shape.addEventListener('click', () => mark.seq != null && showStep(mark.seq));
    return { mark, cx, cy, shape };
  };
  const placed = marks.toReversed().map(place);

  const kinds = /** @type {(keyof typeof MARKS)[]} */ (Object.keys(MARKS)).filter((kind) => marks.some((mark) => markOf(mark) === kind));
  const tally = kinds.map((kind) => `${marks.filter((mark) => markOf(mark) === kind).length} ${MARKS[kind]}`);
  const description = `Open to ${details.actor}: ${open?.join(', ') ?? 'not known'}. Records: ${tally.join(', ') || 'none touched'}.`;
  return el('figure', 'cone',
    svg('svg', { viewBox: `0 0 ${CONE.width} ${bottom + CONE.axis}`, role: 'img', 'aria-label': description },
      lanes.map(lane),
      ticks(from, to).map(({ time, text }) => svg('g', { class: 'tick' },
        svg('line', { x1: x(time), x2: x(time), y1: bottom, y2: bottom + 4 }),
        svg('text', { x: x(time), y: bottom + 16 }, text))),
      hasUndated && svg('g', { class: 'tick' }, svg('text', { x: undated, y: bottom + 16 }, 'undated')),
      svg('g', { class: 'horizon' },
        svg('line', { x1: horizon, x2: horizon, y1: 4, y2: bottom }),
        svg('text', { x: horizon - 6, y: 14 }, `as of ${moment(asOf)}`)),
      placed.map(({ shape }) => shape).reverse(),
      captions(placed, horizon, right)),
    el('figcaption', 'legend',
      el('span', '', el('i', 'swatch lit'), open ? `open to ${details.actor}` : 'the past'),
      el('span', '', el('i', 'swatch'), 'closed or still to come'),
      kinds.map((kind) => el('span', '',
        svg('svg', { class: `mark ${kind}`, viewBox: '-8 -8 16 16', width: 16, height: 16 }, markShape(kind)), MARKS[kind]))));
}

/**
 * Ids beside the weightier marks, wherever they would cover no other mark or id. An id stays on its
 * mark's side of the horizon.
 * @param {{mark: Mark, cx: number, cy: number}[]} placed
 * @param {number} horizon
 * @param {number} right
 */
function captions(placed, horizon, right) {
  const taken = placed.map(({ cx, cy }) => ({ from: cx - 5, to: cx + 5, cy }));
  const weighty = placed.filter(({ mark }) => !['listed', 'leaked', 'given'].includes(markOf(mark)));
  return weighty.slice(0, 40).map(({ mark, cx, cy }) => {
    const text = mark.id.length > 24 ? `${mark.id.slice(0, 23)}…` : mark.id;
    const width = text.length * 6.4;
    const from = [cx + 10, cx - 10 - width, cx + 26, cx - 26 - width].find((from) =>
      from > CONE.names && from + width < right && (cx > horizon ? from > horizon : from + width < horizon) &&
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
 * At most seven round times between two others.
 * @param {number} from
 * @param {number} to
 */
function ticks(from, to) {
  const days = (to - from) / 864e5;
  const step = 864e5 * ([0.25, 0.5, 1, 2, 4, 7, 14, 28].find((size) => days / size <= 7) ?? Math.ceil(days / 7));
  const margin = (to - from) * 0.04;
  const found = [];
  for (let time = Math.ceil((from + margin) / step) * step; time < to - margin; time += step) {
    found.push({ time, text: step < 864e5 ? moment(time).slice(5, 16) : moment(time).slice(0, 10) });
  }
  return found;
}
