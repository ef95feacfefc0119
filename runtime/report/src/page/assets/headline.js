// What the page opens on: each store's pass rate, and how far it is valid, final and separate.

function drawHeadline() {
  redraw('headline', INDEX.stores.map(storeCard)).classList.toggle('single', INDEX.stores.length === 1);
}

/**
 * @param {Store} store
 * @param {number} position
 */
function storeCard(store, position) {
  const { summary } = store;
  const interval = summary.ci95
    ? `95% interval ${summary.ci95.map(percent).join(' to ')}`
    : summary.runs ? 'no interval: too few independent runs' : 'no run was scored';
  const undecided = summary.unresolved + summary.error;
  return el('article', 'card store',
    el('div', 'standing',
      el('div', 'title', el('h2', '', store.name), el('span', 'aside', counted(summary.runs, 'run'))),
      el('p', 'rate', el('strong', '', percent(summary.pass_rate)), ' passed'),
      gauge(summary),
      el('p', 'aside', interval),
      undecided > 0 && el('p', 'aside', `at most ${percent(summary.pass_rate_upper)}, with ${number(undecided)} undecided`),
      position > 0 && difference(store)),
    outcomes(store),
    claims(store, position),
    el('div', 'alerts', alerts(store).map((text) => el('p', 'alert', text))));
}

/**
 * The pass rate as a dot within its interval, on a scale from 0 to 100%.
 * @param {Summary} summary
 */
function gauge({ pass_rate: rate, ci95: interval }) {
  const at = (/** @type {number} */ share) => `${share * 100}%`;
  return svg('svg', { class: 'gauge', height: 14, 'aria-hidden': true },
    svg('line', { class: 'scale', x1: 0, x2: '100%', y1: 7, y2: 7 }),
    interval && svg('line', { class: 'interval', x1: at(interval[0]), x2: at(interval[1]), y1: 7, y2: 7 }),
    rate != null && svg('circle', { cx: at(rate), cy: 7, r: 5 }));
}

/** @param {Store} store */
function difference({ against_first: paired }) {
  const first = INDEX.stores[0].name;
  if (!paired) return el('p', 'aside', `cannot be paired with ${first}`);
  const points = (/** @type {number} */ share) => `${share < 0 ? '−' : '+'}${Math.abs(share * 100).toFixed(1)}`;
  const [low, high] = paired.ci95 ?? [-1, 1];
  const tone = high < 0 ? 'fail' : low > 0 ? 'pass' : null;
  const title = `Paired over ${counted(paired.tasks, 'task')}` + (paired.ci95 ? `; 95% interval ${points(low)} to ${points(high)}` : '');
  const noise = tone ? '' : paired.ci95 ? ', within noise' : ', with no interval';
  return el('p', { class: 'aside', title },
    el('b', tone ? `toned ${tone}` : '', `${points(paired.difference)} points`), ` against ${first}${noise}`);
}

/** @param {Store} store */
function outcomes({ runs, summary }) {
  const looks = runs.map(lookOf);
  const parts = Object.entries(LOOKS).flatMap(([look, { words }]) => {
    const count = looks.filter((one) => one === look).length;
    const part = el('i', { class: look, title: `${number(count)} ${words}` });
    part.style.flexGrow = String(count);
    return count ? [part] : [];
  });
  const counts = LABELS.filter((label) => summary[label]).map((label) => `${number(summary[label])} ${label}`);
  if (summary.unscored) counts.push(`${number(summary.unscored)} unscored`);
  if (summary.forks) counts.push(`${number(summary.forks)} fork(s) left out`);
  return el('div', 'outcomes', el('div', 'bar', parts), el('p', 'aside', counts.join(' · ')));
}

/**
 * @param {Store} store
 * @param {number} position
 */
function claims({ summary, isolation, routes_open: routes }, position) {
  if (!summary.runs) return [];
  const { state_invalid: invalid, passes_with_leak: leaky, unresolved, labels_changed: changed, exposed } = summary;
  const shared = isolation.includes('shared');
  /**
   * A claim with runs against it leads to them.
   * @param {string} name
   * @param {boolean} holds
   * @param {string} verdict
   * @param {string} detail
   * @param {Partial<Filter> | false} against
   */
  const claim = (name, holds, verdict, detail, against) => {
    const look = `claim ${holds ? 'pass' : 'invalid'}`;
    const parts = [el('span', 'name', name), el('b', '', verdict), el('span', 'aside', detail)];
    if (!against) return el('div', look, parts);
    return button({ class: look, title: 'Show these runs' }, () => showRuns({ ...against, store: String(position) }), parts);
  };
  return [
    claim('Valid', !invalid && !leaky,
      invalid ? `${counted(invalid, 'right answer')} invalid`
        : leaky ? `${number(leaky)} passed after a leak` : 'No right answer invalid',
      `${percent(summary.accuracy)} of answers were right`,
      invalid + leaky > 0 && { finding: invalid ? 'state_invalid' : 'leaked' }),
    claim('Final', !unresolved,
      unresolved ? `${counted(unresolved, 'label')} not final` : 'No label unresolved',
      `${changed ? number(changed) : 'none'} changed after the endpoint`,
      unresolved ? { label: 'unresolved' } : changed > 0 && { finding: 'label_changed' }),
    claim('Separate', !shared && !exposed,
      shared ? `Shared state, in ${counted(summary.units, 'unit')}` : `Kept apart by ${isolation.join(' and ') || 'isolation'}`,
      (shared || exposed ? `${number(exposed)} met another’s writes; ` : '') + `routes open: ${routes.map(spaced).join(', ') || 'none'}`,
      exposed > 0 && { finding: 'exposed' }),
  ];
}

/** @param {Store} store */
function alerts({ summary, tampering }) {
  return [
    tampering && `This store is not intact: ${tampering}.`,
    summary.unstarted > 0 && `Unfinished: ${counted(summary.unstarted, 'planned run')} not started.`,
  ].filter(Boolean);
}
