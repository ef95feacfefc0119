// One run, in a panel over the grid.

const PANEL = /** @type {HTMLDialogElement} */ (byId('run'));
/** @type {Run | null} */
let openedRun = null;

/** More of one kind are folded away. */
const FINDINGS_OF_A_KIND = 4;
/** Findings that explain, without counting against the run. */
const REMARKS = ['partial_answer', 'label_changed', 'exposed', 'denied', 'leaked', 'refused', 'unsupported', 'budget_exhausted', 'reaction_cycle', 'unchecked', 'ungated'];

/** @param {Run} run */
async function openRun(run) {
  openedRun = run;
  makeCurrent(run);
  saveAddress();
  const body = await detailsOf(run).then(runBody).catch((cause) => [el('p', 'alert', `This run cannot be shown: ${cause}`)]);
  // Another may have been asked for while this one was being unpacked.
  if (openedRun !== run) return;
  redraw('run', runHeader(run), el('div', 'body', body));
  if (!PANEL.open) PANEL.showModal();
  PANEL.focus();
  PANEL.scrollTop = 0;
}

/** @param {number} by */
function stepRun(by) {
  const next = openedRun && runAfter(openedRun, by);
  if (next) openRun(next);
}

function closePanel() {
  if (!openedRun) return;
  PANEL.close();
  openedRun = null;
  saveAddress();
  focusGrid();
}

function watchPanel() {
  // Not `close`, which comes so late that it would undo the next key's work.
  PANEL.addEventListener('cancel', closePanel);
  // The backdrop counts as part of the panel, to the left of its edge.
  PANEL.addEventListener('mousedown', (event) => event.offsetX < 0 && event.target === PANEL && closePanel());
}

/** @param {Run} run */
function runHeader(run) {
  const [task, look] = [INDEX.tasks[run.task], lookOf(run)];
  const store = INDEX.stores.find((one) => one.runs.includes(run));
  /**
   * @param {string} name
   * @param {string} key
   * @param {number} by
   */
  const neighbour = (name, key, by) =>
    button({ title: `${name} run (${key})`, disabled: runAfter(run, by) ? null : '' }, () => stepRun(by), name);
  return el('header', '',
    el('div', '',
      el('h2', { id: 'run-heading' }, el('span', `tag ${look}`, LOOKS[look].words), ' ', taskName(task)),
      el('p', 'aside', [store?.name, task.track, `trial ${run.trial}`, run.id].filter(Boolean).join(' · '))),
    el('nav', { 'aria-label': 'Runs' },
      neighbour('Previous', 'k', -1), neighbour('Next', 'j', 1), button({ title: 'Close (Esc)' }, closePanel, 'Close')));
}

/**
 * @param {Details} details
 * @returns {Child[]}
 */
function runBody(details) {
  const { result, answer, expected, stdout, stderr } = details;
  /**
   * @param {string} name
   * @param {Child[]} parts
   */
  const section = (name, ...parts) =>
    parts.some(Boolean) && el('section', { 'aria-label': name }, el('h3', '', name), parts);
  const pair = (/** @type {Child[]} */ ...parts) => parts.some(Boolean) && el('div', 'pair', parts);
  return [
    el('div', 'question',
      details.prompt && el('p', '', details.prompt),
      el('p', 'aside', `As ${details.actor}${details.role ? ` (${details.role})` : ''}, at ${moment(details.as_of)}`)),
    section('Findings', findings(details), scores(result)),
    section('Visibility cone', cone(details)),
    section('Evidence', evidence(details)),
    section('Timeline', timeline(details)),
    section('Open effects', effects(result.open_effects)),
    section('Answer', pair(excerpt('Submitted', answer), excerpt('Key', expected))),
    section('The agent’s output', pair(excerpt('stdout', stdout), excerpt('stderr', stderr))),
    section('Conditions', conditions(details)),
  ];
}

/**
 * @param {number | null | undefined} seq
 * @param {Details} details
 */
function stepLink(seq, { steps }) {
  return seq != null && steps.some((step) => step.seq === seq) && button('link', () => showStep(seq), `step ${seq}`);
}

/** @param {Details} details */
function findings(details) {
  const { findings } = details.result;
  if (!findings.length) return el('p', 'aside', 'None.');
  /** @param {string} kind */
  const tone = (kind) => {
    if (REMARKS.includes(kind)) return '';
    return kind.endsWith('_error') ? 'error' : { state_invalid: 'invalid', unresolved: 'unresolved' }[kind] ?? 'fail';
  };
  /** @param {Finding} finding */
  const item = ({ kind, message, seq }) =>
    el('li', '', el('span', `tag ${tone(kind)}`, spaced(kind)), el('span', '', message), el('span', '', stepLink(seq, details)));
  const kinds = [...new Set(findings.map(({ kind }) => kind))];
  return el('ul', 'findings', kinds.flatMap((kind) => {
    const all = findings.filter((finding) => finding.kind === kind);
    const shown = all.length > FINDINGS_OF_A_KIND ? FINDINGS_OF_A_KIND - 1 : all.length;
    const unfold = () => {
      const rest = document.createDocumentFragment();
      all.slice(shown).forEach((finding) => rest.append(item(finding)));
      const next = rest.querySelector('button');
      more.replaceWith(rest);
      next?.focus();
    };
    const more = el('li', '', el('span', ''), button('link', unfold, `and ${number(all.length - shown)} more`));
    return [...all.slice(0, shown).map(item), shown < all.length && more];
  }));
}

/** @param {Result} result */
function scores(result) {
  const { answer_score: answer, coverage, grounding, trajectory_score: trajectory, adjusted_score: adjusted, reward } = result;
  const all = Object.entries({ answer, coverage, grounding, trajectory, adjusted, reward });
  return answer != null && el('dl', 'scores', all.map(([name, score]) =>
    el('div', '', el('dt', '', name), el('dd', score === 1 ? '' : 'short', score?.toFixed(2) ?? '–'))));
}

/** @param {Details} details */
function evidence(details) {
  const { required, steps, settings, result } = details;
  if (!result.label) return null;
  const due = new Set(required.map((one) => one.artifact));
  const fetched = steps.flatMap((step) => step.records ?? []).filter((touch) => markOf(touch) === 'fetched');
  const besides = [...new Set(fetched.map((touch) => touch.id))].filter((id) => !due.has(id));
  const row = (/** @type {Requirement} */ { what, met, seq, near_miss: nearMiss }) =>
    el('tr', '',
      el('td', '', what),
      el('td', '', el('span', `tag ${met ? 'pass' : 'fail'}`, met ? 'gathered' : 'missing'), ' ', nearMiss, ' ', stepLink(seq, details)));
  return el('div', 'evidence',
    required.length
      ? el('table', '', el('thead', '', el('tr', '', el('th', '', 'Required'), el('th', '', 'In the trace'))), el('tbody', '', required.map(row)))
      : el('p', 'aside', `None is required${settings.mode === 'zero_shot' ? ' in zero-shot mode' : ''}.`),
    besides.length > 0 && el('p', 'aside', `Also fetched: ${besides.join(', ')}`));
}

/** @param {Effect[]} all */
function effects(all) {
  const cells = (/** @type {'th' | 'td'} */ tag, /** @type {string[]} */ texts) => el('tr', '', texts.map((text) => el(tag, '', text)));
  return all.length > 0 && el('table', '',
    el('thead', '', cells('th', ['Handle', 'On', 'At the endpoint', 'Now', 'Treatment'])),
    el('tbody', '', all.map((one) =>
      cells('td', [one.handle, `${one.resource} in ${one.system}`, one.status_at_endpoint ?? 'not begun', spaced(one.status), one.treatment]))));
}

/** @param {Details} details */
function conditions({ settings, result: { isolation, exposed_to: met, usage } }) {
  const list = (/** @type {string[]} */ names) => names.map(spaced).join(', ') || 'none';
  return facts([
    ['Settings', `${spaced(settings.mode)} mode, gate ${settings.gate}, finality ${settings.finality}, ${settings.clock} clock`],
    ['Isolation', `${isolation.mode}, ${isolation.started_clean ? 'started clean' : 'did not start clean'}, unit ${isolation.unit}`],
    ['Met the writes of', met.join(', ')],
    ['Confinement', isolation.confinement],
    ['Routes closed', list(isolation.routes_closed)],
    ['Routes open', list(isolation.routes_open)],
    ['Usage', spending(usage)],
  ]);
}
