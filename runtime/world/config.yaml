# Ovenbird, an invented company of nine, sells ordering and delivery software to bakeries.
# Its records run from 2 March to 17 April 2026.
version: 1
timezone: Europe/Berlin # for every timestamp without an offset

actors:
  ines: director
  tomasz: engineer
  yuki: engineer
  farid: engineer
  # Noor gains the code and loses the help desk on the day she changes teams.
  noor: [{role: support, until: 2026-03-23}, {role: engineer, from: 2026-03-23}]
  greta: support
  emeka: support
  lars: sales
  hanne: finance

# A role reads its `subsystems` and may change those under `write`.
roles:
  director:
    subsystems: [tickets, wiki, chat, mail, crm, helpdesk, code]
    write: [wiki, chat, mail, crm]
  engineer:
    subsystems: [tickets, wiki, chat, mail, code]
    write: [tickets, wiki, chat, mail, code]
  support:
    subsystems: [tickets, wiki, chat, mail, helpdesk]
    write: [tickets, wiki, chat, mail, helpdesk]
  sales:
    subsystems: [wiki, chat, mail, crm, helpdesk]
    write: [chat, mail, crm]
  finance:
    subsystems: [wiki, chat, mail, crm]
    write: [wiki, chat, mail]
    # Finance sees these mails whoever they were sent to.
    broadcast_event_types: [quote_sent, complaint_received]

# A service gives a subsystem its fields, its workflow and its tools.
# With `api`, it is also served as Jira or Slack would serve it.
subsystems:
  tickets: {service: tickets, api: jira}
  wiki: {service: wiki}
  chat: {service: chat, api: slack}
  mail: {service: mail, audience: participants}
  crm: {service: crm}
  helpdesk: {service: helpdesk}
  code: {service: code}

# `latency` passes before a call is served, `commit` before a write shows.
delays:
  default: {latency: 30ms, commit: 250ms}
  tickets: {latency: 40ms, commit: 90s}
  crm: {latency: 80ms, commit: {between: [2s, 20s]}}
  code: {latency: 50ms, commit: {median: 4s, p99: 1m}}
  mail: {latency: 60ms, commit: {between: [5s, 3m]}, cancellable: false}

# A reaction is a write that the world makes by itself, after one of the agent's.
reactions:
  - when: {subsystem: crm, fields: {stage: Closed Won}}
    after: 2m
    create: {subsystem: chat, fields: {channel: wins, text: "{id} is won. Cake in the kitchen."}}

# Counterfactual questions come from these. A cause is linked to the first later effect,
# within the gap, for which the join holds.
causal_links:
  - name: merge_causes_incident
    cause_event_type: pr_merged
    effect_event_type: incident_opened
    premise_template: "the pull request had not been merged"
    outcome_template: "the incident would have been opened"
    outcome_changed: true
    max_gap_days: 4
    join:
      - {cause: artifact_ids.code, effect: artifact_ids.code}
    mechanism_aliases: [regression, bad_deploy]

  - name: escalation_creates_ticket
    cause_event_type: case_escalated
    effect_event_type: ticket_created
    premise_template: "support had not escalated the case"
    outcome_template: "engineering would have opened the ticket"
    outcome_changed: true
    max_gap_days: 3
    join:
      - {cause: artifact_ids.helpdesk, effect: artifact_ids.helpdesk}
    mechanism_aliases: [support_handover]

  - name: complaint_flags_account
    cause_event_type: complaint_received
    effect_event_type: account_flagged
    premise_template: "the customer had not complained"
    outcome_template: "the account would have been flagged"
    outcome_changed: true
    max_gap_days: 5
    join:
      - {cause: facts.customer, effect: facts.account} # a join may be on facts, too

  - name: demo_leads_to_quote
    cause_event_type: demo_given
    effect_event_type: quote_sent
    premise_template: "the demo had not been given"
    outcome_template: "the quote would have been sent"
    outcome_changed: true
    max_gap_days: 7
    join:
      - {cause: artifact_ids.crm, effect: artifact_ids.crm}

# Silence questions come from these: did the response follow in time? An agent earns a "no"
# only by looking in the search space.
silence_pairs:
  - trigger_event_type: incident_resolved
    response_event_type: postmortem_published
    max_gap_days: 7
    join:
      - {cause: artifact_ids.tickets, effect: artifact_ids.tickets}
    search_space:
      - {subsystem: wiki, query_template: "postmortem {artifact_ids.tickets}"}

  - trigger_event_type: case_escalated
    response_event_type: case_replied
    max_gap_days: 2
    join:
      - {cause: artifact_ids.helpdesk, effect: artifact_ids.helpdesk}
    search_space:
      - {subsystem: helpdesk, id_template: "{artifact_ids.helpdesk}"}

  - trigger_event_type: quote_sent
    response_event_type: quote_chased
    max_gap_days: 7
    join:
      - {cause: artifact_ids.crm, effect: artifact_ids.crm}
    search_space:
      - {subsystem: crm, id_template: "{artifact_ids.crm}"}
