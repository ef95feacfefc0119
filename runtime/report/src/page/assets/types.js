// What the Rust side puts in the page. Only tsc reads this file.

/**
 * @typedef {'pass' | 'fail' | 'unresolved' | 'error'} Label
 * @typedef {'subsystem' | 'horizon' | 'actor' | 'write'} Denial
 * @typedef {{input_tokens: number?, output_tokens: number?, cost_usd: number?}} Usage
 * @typedef {{type: string, cause?: string}} Ending
 * @typedef {{
 *   gate: string, mode: string, finality: string, clock: string, seed: number, settle_limit_ms: number,
 * } & Record<string, string | number | null>} Settings
 *
 * @typedef {Record<Label, number> & {
 *   runs: number, units: number, pass_rate: number?, pass_rate_upper: number?, ci95: number[]?,
 *   accuracy: number?, mean_adjusted_score: number?, mean_reward: number?, mean_coverage: number?,
 *   mean_grounding: number?, violation_rate: number, withheld: string?, usage: Usage?, usage_reported_by: number,
 *   pass_at_k: Record<string, number>?, pass_hat_k: Record<string, number>?, state_invalid: number,
 *   pass_at_k_upper: Record<string, number>?, pass_hat_k_upper: Record<string, number>?,
 *   passes_with_leak: number, labels_changed: number, exposed: number, unscored: number,
 *   earlier_attempts: number, forks: number, unstarted: number, rules_broken: Record<string, number>,
 *   weak_tasks: number, not_checked: {valid: string[], final: string[], separate: string[]},
 * }} Summary
 *
 * @typedef {{
 *   id: string, task: number, trial: number, label: Label?, findings: string[], rules?: string[],
 *   parent?: string, place: number[], terms: number,
 * }} Run `task` is a position in `tasks`; `place` is the block and line of its details.
 *
 * @typedef {{old: number, new: number}} Spent
 * @typedef {{task_id: string, old: number, new: number, fall: string?}} TaskChange
 * @typedef {{
 *   tasks: number, difference: number, ci95: number[]?, beyond_noise: boolean, cannot_tell: string?,
 *   changed: TaskChange[], only_in_old: string[], only_in_new: string[], unlike_settings: string[],
 *   cost_usd: Spent?, input_tokens: Spent?, output_tokens: Spent?,
 *   unresolved: number, error: number, edited: string[], newly_failing: string[],
 *   unlike_world: {records: boolean, settings: string[], sources: string[], unknown: boolean},
 * }} Comparison
 *
 * @typedef {{
 *   name: string, seal: string?, tampering: string?, summary: Summary,
 *   by_track: Record<string, Summary>, by_reason: Record<string, Summary>, isolation: string[],
 *   routes_open: string[], settings: Settings[], has_results: boolean,
 *   against_first: {paired?: Comparison, unpaired?: string}?, runs: Run[],
 * }} Store
 *
 * @typedef {{
 *   started: string, ms: number, server: string?, server_name: string?, calls: number, refused: number,
 *   failed: number, recorded_as: string?, ending: Ending?,
 * }} Session
 * @typedef {{id: string?, track: string?, actor: string, prompt: string, session?: Session}} Task
 *
 * @typedef {{
 *   world: string, is_draft: boolean, actor: string?, as_of: string?, calls: number, violating: number,
 *   checked: number, unchecked: number, rule_failures: number,
 * }} Audit
 * @typedef {{title: string, about: string, columns: string[], rows: [string, string[]][]}} CaseTable
 *
 * @typedef {{
 *   scorer_version: number, with_keys: boolean, audit: Audit?, stores: Store[], case_store: Store?,
 *   cases: CaseTable[], tasks: Task[], places: string[][],
 * }} Index
 *
 * @typedef {{
 *   id: string, how: 'given' | 'listed' | 'fetched' | 'changed' | 'created' | 'tried' | 'missed',
 *   subsystem?: string, at?: string, denial?: Denial, leaked?: boolean,
 * }} Touched
 *
 * @typedef {{
 *   handle: string, owner?: string, record: string, delay_ms: number?, elapsed_ms: number?,
 *   hangs?: boolean, refused_cancellation?: boolean, cause?: string,
 * }} Operation `owner` is set if another run began it.
 *
 * @typedef {{
 *   method: string, is_write?: boolean, dropped?: boolean, system?: boolean, subsystem: string?,
 *   records: string[], count: number, refusal: string?,
 * }} InnerStep
 *
 * @typedef {{who: string, text: string}} Said
 * @typedef {{turn: number, next: number?, is_cut?: boolean, now: string?}} Turn
 * @typedef {{
 *   tokens: {input: number, output: number, cache_read?: number, cache_write?: number}?,
 *   cost_usd: number?, ms: number, replayed?: boolean, abandoned?: boolean, by_user?: boolean,
 *   asked: Said[], repeated: number, earlier: Said[], left_out: number,
 * }} Model
 *
 * @typedef {{
 *   kind: 'call' | 'message' | 'model' | 'row' | 'operation' | 'reaction' | 'world' | 'endpoint' | 'final' | 'request' | 'note',
 *   seq: number, folded?: number[], said?: Said[], turn?: Turn, model?: Model, fields?: string[][],
 *   at: string?, stored?: string, title: string, subject: string, outcome: string, after_gap?: number,
 *   via?: string, is_write?: boolean, error?: {name: string, message: string, by_server: boolean},
 *   denial?: Denial, arguments?: string, reply?: string, words?: string, searched?: string,
 *   inner?: InnerStep[], operation?: Operation, pending?: {count: number, listed: Operation[]},
 *   records?: Touched[],
 * }} Step
 *
 * @typedef {{kind: string, message: string, seq: number?}} Finding
 * @typedef {{what: string, met: boolean, seq: number?, near_miss: string?, artifact: string?}} Requirement
 *
 * @typedef {{
 *   handle: string, owner: string, seq: number?, system: string, resource: string,
 *   status_at_endpoint: string?, status: string, treatment: string,
 * }} Effect
 *
 * @typedef {{
 *   label: Label?, endpoint_label: Label?, answer_score: number?, coverage: number?,
 *   grounding: number?, trajectory_score: number?, adjusted_score: number?, reward: number?,
 *   findings: Finding[], open_effects: Effect[], exposed_to: string[], usage: Usage?, world: string,
 *   ending: Ending?,
 *   isolation: {
 *     mode: string, started_clean: boolean, unit: string, confinement: string,
 *     routes_closed: string[], routes_open: string[],
 *   },
 * }} Result
 *
 * @typedef {{
 *   run: Run, result: Result, prompt: string, actor: string, role: string?, as_of: string,
 *   is_recording: boolean, is_live: boolean, settings: Settings, open: string[]?, subsystems: string[],
 *   required: Requirement[], records: Touched[], listed_at: (number | null)[], answer: string?, expected: string?,
 *   forked_at: number?, steps: Step[], stdout: string, stderr: string,
 * }} Details `detailsOf` adds `run`.
 */

export {};
