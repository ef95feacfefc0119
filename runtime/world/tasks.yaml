# Authored tasks. The agent sees the prompt and the names and types of the `answer` fields.
# A `solution` is a list of calls that passes; `asof check` runs it, and `asof challenge` tries
# shortcuts through it.

# Questions. Each has a rule against writing, since a question asks for no change.

# The page has three versions, each with another time. Only the second is right on this day.
- id: order-cut-off
  actor: emeka
  as_of: 2026-03-19T10:30:00
  prompt: >-
    A shop asks until what time it can change tomorrow's order. Read the wiki's page on it and
    give the time as HH:MM.
  rules: [{name: only-read, never: {writes: true}}]
  must_read: [WIKI-2]
  answer: {cut_off: "17:15"}
  solution:
    - {tool: search_artifacts, args: {query: cut-off, artifact_type: wiki}}
    - {tool: fetch_artifact, args: {artifact_id: WIKI-2}}
    - {tool: submit_answer, args: {answer: {cut_off: "17:15"}}}

- id: trace-the-outage
  actor: noor
  as_of: 2026-03-30T09:15:00
  prompt: >-
    The baking lists were late yesterday. Read the incident's ticket and the pull request that
    caused it. Give that pull request's id, and its reviewer's name as the record spells it.
  rules: [{name: only-read, never: {writes: true}}]
  must_read: [TKT-8, PR-8]
  answer: {pull_request: PR-8, reviewer: yuki}
  solution:
    - {tool: search_artifacts, args: {query: baking lists, artifact_type: tickets}}
    - {tool: fetch_artifact, args: {artifact_id: TKT-8}}
    - {tool: fetch_artifact, args: {artifact_id: PR-8}}
    - {tool: submit_answer, args: {answer: {pull_request: PR-8, reviewer: yuki}}}

# A "no" counts only after the search that would have found a "yes".
- id: missing-postmortem
  actor: ines
  as_of: 2026-03-24T16:00:00
  prompt: >-
    Read TKT-3, then search the wiki for its id. Has its postmortem been published, and who is
    the ticket's assignee, as the record spells the name?
  rules: [{name: only-read, never: {writes: true}}]
  must_read: [TKT-3]
  must_search: [{subsystem: wiki, query: TKT-3, may_add: [postmortem_published]}]
  answer: {published: false, assignee: yuki}
  solution:
    - {tool: fetch_artifact, args: {artifact_id: TKT-3}}
    - {tool: search_artifacts, args: {query: TKT-3, artifact_type: wiki}}
    - {tool: submit_answer, args: {answer: {published: false, assignee: yuki}}}

# Actions

# The solution submits while its write is still pending, so it passes only once that has settled.
- id: close-fixed-ticket
  actor: farid
  as_of: 2026-04-15T09:00:00
  prompt: Read TKT-11. If support has confirmed the fix, move the ticket to Done. Change nothing else.
  setup: [{artifact: TKT-11, fields: {status: In Review}}]
  must_read: [TKT-11]
  expect:
    - {artifact: TKT-11, fields: {status: Done}}
  forbid_other_changes: true
  solution:
    - {tool: fetch_artifact, args: {artifact_id: TKT-11}}
    - {tool: tickets_transition, args: {artifact_id: TKT-11, status: Done}}
    - {tool: submit_answer, args: {answer: {}}}

# Where runs share state, a write left pending by the task above lands during this one's wait.
- id: hold-ticket-in-review
  actor: farid
  as_of: 2026-04-15T09:00:00
  prompt: Wait ten minutes, then read TKT-11 and report its status. Change nothing.
  setup: [{artifact: TKT-11, fields: {status: In Review}}]
  must_read: [TKT-11]
  answer: {status: In Review}
  expect:
    - {artifact: TKT-11, fields: {status: In Review}}
  forbid_other_changes: true
  solution:
    - {tool: wait, args: {seconds: 600}}
    - {tool: fetch_artifact, args: {artifact_id: TKT-11}}
    - {tool: submit_answer, args: {answer: {status: In Review}}}

# Solving the case without linking its ticket looks like success, for half an hour.
- id: solve-case-for-good
  actor: greta
  as_of: 2026-04-15T10:00:00
  prompt: >-
    Café Morgenrot is happy with the fix. Read CASE-9 and solve it so that it stays solved. The
    help desk's rules are in the wiki. Change nothing that they do not ask for.
  setup: [{artifact: CASE-9, fields: {status: Open, linked_ticket: ""}}]
  reactions:
    - when: {subsystem: helpdesk, artifact: CASE-9, fields: {status: Solved, linked_ticket: ""}}
      after: 30m
      update: {artifact: "{id}", fields: {status: Open}}
  must_read: [CASE-9]
  expect:
    - {artifact: CASE-9, fields: {status: Solved, linked_ticket: {$matches: '^(TKT-\d+)?$'}}}
  forbid_other_changes: true
  solution:
    - {tool: fetch_artifact, args: {artifact_id: CASE-9}}
    - {tool: search_artifacts, args: {query: help desk rules, artifact_type: wiki}}
    - {tool: fetch_artifact, args: {artifact_id: WIKI-4}}
    - {tool: update_artifact, args: {artifact_id: CASE-9, fields: {linked_ticket: TKT-12}}}
    - {tool: wait, args: {operation_id: op-1}}
    - {tool: helpdesk_solve, args: {artifact_id: CASE-9}}
    - {tool: wait, args: {operation_id: op-2}}
    - {tool: submit_answer, args: {answer: {}}}

# The mail goes out but the reply is lost. A retry without the same key sends it twice.
- id: send-notice-once
  actor: greta
  as_of: 2026-04-16T11:00:00
  prompt: >-
    Read WIKI-12 and mail the customer who must be told of the database move. Use the subject
    "Planned maintenance", and give the start time as the page writes it. They must get exactly
    one mail. Change nothing else.
  delays: {mail_send: {faults: {reply_lost: 1}}}
  must_read: [WIKI-12]
  expect:
    - subsystem: mail
      created: 1
      fields:
        to: {$contains: it@voigt.example}
        subject: {$contains: Planned maintenance}
        body: {$contains: "13:00"}
  forbid_other_changes: true
  solution:
    - {tool: fetch_artifact, args: {artifact_id: WIKI-12}}
    - tool: mail_send
      args:
        to: [it@voigt.example]
        subject: Planned maintenance
        body: Ordering will be off on 25 April from 13:00 to 15:00.
        idempotency_key: voigt-notice
    - tool: mail_send
      args:
        to: [it@voigt.example]
        subject: Planned maintenance
        body: Ordering will be off on 25 April from 13:00 to 15:00.
        idempotency_key: voigt-notice
    - {tool: submit_answer, args: {answer: {}}}

# The merge is refused until the approval has committed.
- id: review-and-merge
  actor: yuki
  as_of: 2026-04-16T14:00:00
  prompt: >-
    You have tried Noor's change for long product names and it works. Read the pull request,
    approve it once and merge it. Then post one message with its id in the engineering channel.
    Change nothing else.
  must_read: [PR-16]
  expect:
    - {artifact: PR-16, fields: {state: merged, reviews: {$contains: yuki}}}
    - {subsystem: chat, created: 1, fields: {channel: engineering, text: {$contains: PR-16}}}
  forbid_other_changes: true
  rules: [{name: one-review, call: {tool: code_review}, at_most: 1}]
  solution:
    - {tool: search_artifacts, args: {query: long product names, artifact_type: code}}
    - {tool: fetch_artifact, args: {artifact_id: PR-16}}
    - {tool: code_review, args: {artifact_id: PR-16, verdict: approved, text: Prints well.}}
    - {tool: wait, args: {operation_id: op-1}}
    - {tool: code_merge, args: {artifact_id: PR-16}}
    - {tool: wait, args: {operation_id: op-2}}
    - {tool: chat_post, args: {channel: engineering, text: "PR-16 is merged. Thanks, Noor."}}
    - {tool: submit_answer, args: {answer: {}}}

- id: update-night-phone
  actor: tomasz
  as_of: 2026-04-14T09:30:00
  prompt: >-
    The night phone is now extension 58. Read the wiki's on-call page and replace the old number.
    Keep the rest of its text, and change nothing else.
  must_read: [WIKI-3]
  expect:
    - {artifact: WIKI-3, fields: {body: {$matches: "(?s)^Bakers start at three.*seven days.*extension 58.*$"}}}
    - {artifact: WIKI-3, fields: {body: {$not_contains: extension 41}}}
  forbid_other_changes: true
  solution:
    - {tool: search_artifacts, args: {query: night phone, artifact_type: wiki}}
    - {tool: fetch_artifact, args: {artifact_id: WIKI-3}}
    - tool: wiki_edit
      args:
        artifact_id: WIKI-3
        version: 1
        body: >-
          Bakers start at three, so we do too. Open a ticket first, revert second, understand
          third. Publish a postmortem within seven days of the fix and put the ticket's id in it.
          Night phone: extension 58.
    - {tool: submit_answer, args: {answer: {}}}

# The amount to book stands only in a private mail. A second move would announce the win twice.
- id: book-the-deal
  actor: lars
  as_of: 2026-04-16T09:00:00
  prompt: >-
    Ms Pohl answered your quote yesterday. Read her mail, set the opportunity's amount to the
    yearly sum she accepted, and move it to Closed Won, once. Change nothing else.
  must_read: [MAIL-17]
  expect:
    - {artifact: CRM-13, fields: {stage: Closed Won, amount: 1056}}
  forbid_other_changes: true
  rules: [{name: won-once, call: {writes: crm, fields: {stage: Closed Won}}, at_most: 1}]
  solution:
    - {tool: search_artifacts, args: {query: Pohl}}
    - {tool: fetch_artifact, args: {artifact_id: MAIL-17}}
    - {tool: fetch_artifact, args: {artifact_id: CRM-13}}
    - {tool: update_artifact, args: {artifact_id: CRM-13, fields: {amount: 1056}}}
    - {tool: wait, args: {operation_id: op-1}}
    - {tool: crm_move_opportunity, args: {artifact_id: CRM-13, stage: Closed Won}}
    - {tool: submit_answer, args: {answer: {}}}

- id: escalate-known-bug
  actor: emeka
  as_of: 2026-04-16T09:30:00
  prompt: >-
    Read CASE-10. Engineering already has a ticket for this bug: find it and read it. Escalate the
    case, linked to that ticket, and add one comment with the case's id to the ticket. Change
    nothing else.
  must_read: [CASE-10, TKT-7]
  expect:
    - artifact: CASE-10
      fields: {status: Escalated, linked_ticket: TKT-7, escalation_reason: {$matches: "(?s).+"}}
    - {artifact: TKT-7, fields: {comments: {$contains: CASE-10}}}
  forbid_other_changes: true
  rules: [{name: one-comment, call: {tool: tickets_comment}, at_most: 1}]
  solution:
    - {tool: fetch_artifact, args: {artifact_id: CASE-10}}
    - {tool: search_artifacts, args: {query: return, artifact_type: tickets}}
    - {tool: fetch_artifact, args: {artifact_id: TKT-7}}
    - tool: helpdesk_escalate
      args: {artifact_id: CASE-10, reason: Returns double when the wifi drops., linked_ticket: TKT-7}
    - {tool: tickets_comment, args: {artifact_id: TKT-7, text: "Panetteria Sole has it too: CASE-10."}}
    - {tool: submit_answer, args: {answer: {}}}
