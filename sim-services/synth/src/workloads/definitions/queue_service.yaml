fields:
  status: {type: string, one_of: [open, waiting, closed]}
  question: {type: string}
  outcome: {type: string, one_of: [done, no_action, escalated]}
  note: {type: string}
generic: []
verbs:
  ask:
    description: Ask the assessor for an assessment that is missing. The item is then waiting, and the answer comes later, by mail.
    action: update
    args:
      question: {type: string, required: true}
    require: {status: open}
    set: {status: waiting, question: "{question}"}
  close:
    description: Close an item of the queue. You cannot change it afterwards.
    action: update
    args:
      outcome: {type: string, required: true}
      note: {type: string, required: true, description: All staff can read it.}
    require: {status: [open, waiting]}
    set: {status: closed, outcome: "{outcome}", note: "{note}"}
