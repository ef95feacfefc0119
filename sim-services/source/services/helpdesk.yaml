fields:
  title: {type: string, required: true}
  body: {type: string}
  customer: {type: string}
  priority: {type: string}
  assignee: {type: actor}
  linked_ticket: {type: string}
  status:
    type: string
    default: Open
    transitions:
      Open: [Pending, Escalated, Solved]
      Pending: [Open, Escalated, Solved]
      Escalated: [Open, Pending, Solved]
      Solved: [Open, Closed]
      Closed: []
  replies: {type: list, managed: true}
  escalation_reason: {type: string, managed: true}
generic: [create, update]
verbs:
  reply:
    description: Answer the customer.
    action: update
    args:
      text: {type: string, required: true}
    require: {status: [Open, Pending, Escalated, Solved]}
    append:
      replies: {author: "{actor}", at: "{now}", text: "{text}"}
    event: case_replied
  escalate:
    description: Hand a case to engineering.
    action: update
    args:
      reason: {type: string, required: true}
      linked_ticket: {type: string, description: The id of the engineering ticket.}
    require: {status: [Open, Pending]}
    set: {status: Escalated, escalation_reason: "{reason}", linked_ticket: "{linked_ticket}"}
    event: case_escalated
  solve:
    description: Mark a case as solved.
    action: update
    require: {status: [Open, Pending, Escalated]}
    set: {status: Solved}
    event: case_solved
