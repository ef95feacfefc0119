fields:
  title: {type: string, required: true}
  body: {type: string}
  type: {type: string}
  priority: {type: string}
  labels: {type: list}
  assignee: {type: actor}
  resolution: {type: string}
  status:
    type: string
    default: Open
    transitions:
      Open: [In Progress, Blocked, Done]
      In Progress: [Open, Blocked, In Review, Done]
      Blocked: [Open, In Progress]
      In Review: [In Progress, Done]
      Done: [Open]
  comments: {type: list, managed: true}
on_create: {reporter: "{actor}"}
verbs:
  create:
    description: Open a ticket.
    action: create
    args:
      title: {type: string, required: true}
      body: {type: string}
      priority: {type: string}
      assignee: {type: actor}
    set: {title: "{title}", body: "{body}", priority: "{priority}", assignee: "{assignee}"}
    event: ticket_created
  comment:
    description: Add a comment to a ticket.
    action: update
    args:
      text: {type: string, required: true}
    append:
      comments: {author: "{actor}", at: "{now}", text: "{text}"}
    event: ticket_commented
  assign:
    description: Give a ticket to someone.
    action: update
    args:
      assignee: {type: actor, required: true}
    set: {assignee: "{assignee}"}
    event: ticket_assigned
  transition:
    description: Move a ticket to another status of its workflow.
    action: update
    args:
      status: {type: string, required: true}
    set: {status: "{status}"}
    event: ticket_transitioned
