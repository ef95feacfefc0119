version: 1
timezone: Europe/Lisbon
actors:
  ines: grower
  joao: grower
  rui: [{role: seller, until: 2026-05-10}, {role: grower, from: 2026-05-10}]
  vera: seller
roles:
  grower: {subsystems: [jobs, notes, mail, orders], write: [jobs, mail, orders]}
  seller: {subsystems: [orders, mail], broadcast_event_types: [frost_warned]}
subsystems:
  jobs: {service: tickets}
  mail: {service: mail, audience: participants}
  orders: {service: services/orders.yaml}
delays:
  default: {latency: 20ms}
  jobs: {commit: {between: [1m, 5m]}}
  orders: {commit: {median: 2s, p99: 1m}, cancellable: false, faults: {hangs: 1}}
reactions:
  - when: {subsystem: jobs, fields: {status: Done}}
    after: 10m
    create: {subsystem: mail, fields: {to: [vera], subject: "{id} is done"}}
tool_aliases:
  find_jobs: {use: search_artifacts, args: {q: query}, fixed: {artifact_type: jobs}}
answer_weights: {silence: 0.25}
max_perspective_questions: 2
max_counterfactual_questions: 2
max_silence_questions: 2
causal_links:
  - name: blight_brings_spraying
    cause_event_type: blight_found
    effect_event_type: row_sprayed
    outcome_changed: true
    max_gap_days: 5
    mechanism_aliases: [treatment]
    join: [{cause: facts.row, effect: facts.row}]
silence_pairs:
  - trigger_event_type: blight_found
    response_event_type: row_sprayed
    max_gap_days: 5
    join: [{cause: facts.row, effect: facts.row}]
    search_space: [{subsystem: notes, query_template: "sprayed {facts.row}"}]
