// A run's calls and operations in order. A rail in the margin follows each operation while it is
// pending, so one that crosses the endpoint shows at a glance.

const MOST_RAILS = 5;

/**
 * @param {Denial} denial
 * @param {Details} details
 */
function whyDenied(denial, { actor, role }) {
  return {
    subsystem: `it is closed to ${role ? `the role ${role}` : actor}`,
    horizon: 'the record did not exist yet',
    actor: `the record is not meant for ${actor}`,
    write: `${role ? `the role ${role}` : actor} may read there, but not write`,
  }[denial];
}

/**
 * A denied call that got no error. Under an enforced gate that is a live reply, with records taken out.
 * @param {Details} details
 */
function servedAnyway({ settings }) {
  return settings.gate === 'monitor' ? 'Served all the same.' : 'Withheld from the reply.';
}

/**
 * For each step, what each rail does beside it.
 * @param {Step[]} steps
 * @returns {string[][]}
 */
function rails(steps) {
  /** @type {(string | null)[]} */
  const holders = Array(MOST_RAILS).fill(null);
  return steps.map(({ operation, outcome }) => {
    const row = holders.map((holder) => (holder ? 'through' : ''));
    if (!operation) return row;
    const isHeld = holders.includes(operation);
    const rail = holders.indexOf(isHeld ? operation : null);
    if (rail < 0) return row;
    holders[rail] = outcome === 'pending' ? operation : null;
    return [...row.slice(0, rail), `stop ${isHeld ? 'above' : ''} ${holders[rail] ? 'below' : ''}`, ...row.slice(rail + 1)];
  });
}

/** @param {Details} details */
function timeline(details) {
  const { steps, result } = details;
  const beside = rails(steps);
  const width = beside.reduce((most, row) => Math.max(most, row.findLastIndex(Boolean) + 1), 0);
  return el('ol', 'timeline', steps.flatMap((step, at) => {
    const line = [
      el('span', 'seq', step.seq),
      el('span', 'clock', step.ms != null && `+${span(step.ms)}`),
      el('span', 'rails', beside[at].slice(0, width).map((rail) => el('i', rail))),
      el('span', 'what',
        el('b', '', step.kind === 'reaction' ? `reaction ${step.title}` : step.title), ' ', step.subject,
        step.denial && el('span', 'denial', `Denied by the ${step.denial} gate: ${whyDenied(step.denial, details)}. `,
          step.error ? `The agent was told ${step.error}.` : servedAnyway(details))),
      el('span', 'outcome', stepOutcome(step, result)),
    ];
    const body = step.arguments == null
      ? el('div', { class: 'line', tabindex: -1 }, line)
      : el('details', '', el('summary', 'line', line),
        el('div', 'pair', excerpt('Arguments', step.arguments), excerpt('Reply', step.reply)));
    return [
      step.after_gap != null && el('li', 'gap', `${number(step.after_gap)} entries are left out here; asof trace has them all`),
      el('li', { id: `step-${step.seq}`, class: `${step.kind}${step.denial ? ' denied' : ''}` }, body),
    ];
  }));
}

/**
 * @param {Step} step
 * @param {Result} result
 * @returns {Child[]}
 */
function stepOutcome({ kind, outcome, error, operation }, result) {
  if (error) return [el('span', 'tag fail', error)];
  if (operation) {
    const tone = { pending: 'unresolved', succeeded: 'pass' }[outcome] ?? 'fail';
    return [el('span', `tag ${tone}`, outcome)];
  }
  const label = kind === 'endpoint' ? result.endpoint_label : kind === 'final' ? result.label : null;
  return [outcome, label && el('span', `tag ${label}`, label)];
}

/**
 * @param {string} name
 * @param {string | null | undefined} text
 */
function excerpt(name, text) {
  return text ? el('div', 'excerpt', el('h4', '', name), el('pre', { tabindex: 0 }, text)) : null;
}

/** @param {number} seq */
function showStep(seq) {
  const step = document.getElementById(`step-${seq}`);
  step?.querySelector('details')?.setAttribute('open', '');
  const line = step?.querySelector('.line');
  if (line instanceof HTMLElement) line.focus({ preventScroll: true });
  step?.scrollIntoView({ block: 'center' });
}
