// What the Rust side puts in the page.

/**
 * @typedef {'pass' | 'fail' | 'unresolved' | 'error'} Label
 * @typedef {'subsystem' | 'horizon' | 'actor' | 'write'} Denial
 * @typedef {{input_tokens: number?, output_tokens: number?, cost_usd: number?}} Usage
 *
 * @typedef {Record<Label, number> & {
 *   runs: number, units: number, pass_rate: number?, pass_rate_upper: number?, ci95: number[]?,
 *   accuracy: number?, mean_adjusted_score: number?, mean_reward: number?, mean_coverage: number?,
 *   mean_grounding: number?, violation_rate: number, withheld: string?, usage: Usage?,
 *   pass_at_k: Record<string, number>?, pass_hat_k: Record<string, number>?, state_invalid: number,
 *   passes_with_leak: number, labels_changed: number, exposed: number, unscored: number, earlier_attempts: number,
 *   forks: number,
 *   unstarted: number,
 * }} Summary
 *
 * @typedef {{
 *   id: string, task: number, trial: number, label: Label?, findings: string[], place: number[],
 * }} Run `task` is a position in `tasks`; `place` is the block and line of its details.
 *
 * @typedef {{
 *   name: string, seal: string?, tampering: string?, summary: Summary,
 *   by_track: Record<string, Summary>, by_reason: Record<string, Summary>, isolation: string[],
 *   routes_open: string[], against_first: {difference: number, ci95: number[]?, tasks: number}?,
 *   runs: Run[],
 * }} Store
 *
 * @typedef {{id: string?, track: string?, actor: string, prompt: string}} Task
 *
 * @typedef {{
 *   scorer_version: number, with_keys: boolean, stores: Store[], tasks: Task[], places: string[][],
 * }} Index
 *
 * @typedef {{
 *   id: string, how: 'given' | 'listed' | 'fetched' | 'changed' | 'created' | 'missed',
 *   subsystem?: string, at?: string, denial?: Denial, leaked?: boolean,
 * }} Touched
 *
 * @typedef {{
 *   seq: number, kind: 'call' | 'operation' | 'reaction' | 'endpoint' | 'final' | 'note',
 *   ms: number?, title: string, subject: string, outcome: string, after_gap?: number,
 *   error?: string, denial?: Denial, arguments?: string, reply?: string, searched?: string,
 *   operation?: string, records?: Touched[],
 * }} Step
 *
 * @typedef {{kind: string, message: string, seq: number?}} Finding
 * @typedef {{what: string, met: boolean, seq: number?, near_miss: string?, artifact: string?}} Requirement
 *
 * @typedef {{
 *   handle: string, system: string, resource: string, status_at_endpoint: string?, status: string,
 *   treatment: string,
 * }} Effect
 *
 * @typedef {{
 *   label: Label?, endpoint_label: Label?, answer_score: number?, coverage: number?,
 *   grounding: number?, trajectory_score: number?, adjusted_score: number?, reward: number?,
 *   findings: Finding[], open_effects: Effect[], exposed_to: string[], usage: Usage?, world: string,
 *   isolation: {
 *     mode: string, started_clean: boolean, unit: string, confinement: string,
 *     routes_closed: string[], routes_open: string[],
 *   },
 * }} Result
 *
 * @typedef {{
 *   result: Result, prompt: string, actor: string, role: string?, as_of: string,
 *   settings: {gate: string, mode: string, finality: string, clock: string, seed: number},
 *   open: string[]?, subsystems: string[], required: Requirement[], records: Touched[],
 *   answer: string?, expected: string?, steps: Step[], stdout: string, stderr: string,
 * }} Details
 */

/** @type {Index} */
const INDEX = JSON.parse(byId('index').textContent ?? '');

/** @type {Label[]} */
const LABELS = ['pass', 'fail', 'unresolved', 'error'];

/** How a run is drawn. A failure with a right answer is set apart from the other failures. */
const LOOKS = {
  pass: { sign: '✓', words: 'pass' },
  invalid: { sign: '!', words: 'fail: right but invalid' },
  fail: { sign: '✕', words: 'fail' },
  unresolved: { sign: '?', words: 'unresolved' },
  error: { sign: 'E', words: 'error' },
  unscored: { sign: '·', words: 'unscored' },
};

/**
 * @param {Run} run
 * @returns {keyof typeof LOOKS}
 */
function lookOf(run) {
  if (run.label === 'fail' && run.findings.includes('state_invalid')) return 'invalid';
  return run.label ?? 'unscored';
}

/** @param {Task} task */
function taskName(task) {
  return task.id ?? `no task, as ${task.actor}`;
}

const PLACES = new Map(INDEX.places.map(([world, id, subsystem, at]) => [`${world} ${id}`, { subsystem, at }]));

/** Only the last block is kept: the next run to be opened is mostly a neighbour. */
let unpacked = { block: -1, lines: Promise.resolve(['']) };

/**
 * @param {Run} run
 * @returns {Promise<Details>}
 */
async function detailsOf({ place: [block, line] }) {
  if (unpacked.block !== block) {
    const packed = atob(document.querySelectorAll('script.block')[block].textContent ?? '');
    const bytes = new Blob([Uint8Array.from(packed, (c) => c.charCodeAt(0))]).stream();
    const text = new Response(bytes.pipeThrough(new DecompressionStream('deflate-raw'))).text();
    unpacked = { block, lines: text.then((all) => all.split('\n')) };
  }
  return JSON.parse((await unpacked.lines)[line]);
}
