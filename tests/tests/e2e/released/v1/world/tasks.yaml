- id: close-job
  actor: ines
  as_of: 2026-05-04T09:00:00Z
  prompt: The pears have been sprayed. Close their job.
  setup: [{artifact: JOB-1, fields: {status: In Review}}]
  must_read: [JOB-1]
  must_search: [{subsystem: jobs, query: pears}]
  answer: {closed: {$one_of: [JOB-1]}}
  expect:
    - {artifact: JOB-1, fields: {status: Done}}
    - {subsystem: mail, created: 1, fields: {subject: {$contains: JOB-1}}}
  forbid_other_changes: true
  solution:
    - {tool: find_jobs, args: {q: pears}}
    - {tool: fetch_artifact, args: {artifact_id: JOB-1}}
    - {tool: jobs_transition, args: {artifact_id: JOB-1, status: Done}}
    - {tool: submit_answer, args: {answer: {closed: JOB-1}}}
- id: send-order
  actor: joao
  as_of: 2026-05-04T09:00:00Z
  prompt: Send the pears to the market.
  expect: [{artifact: ORD-1, fields: {state: sent}}]
- id: field-price
  actor: ines
  as_of: 2026-05-04T09:00:00Z
  prompt: Do you know what is offered for the lower field?
  answer: {known: false}
