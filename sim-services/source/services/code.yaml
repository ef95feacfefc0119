fields:
  title: {type: string, required: true}
  body: {type: string}
  repository: {type: string}
  branch: {type: string}
  state:
    type: string
    default: open
    managed: true
    transitions:
      open: [approved, changes_requested]
      changes_requested: [approved]
      approved: [changes_requested, merged]
      merged: []
  reviews: {type: list, managed: true}
on_create: {author: "{actor}"}
generic: [create, update]
verbs:
  open:
    description: Open a pull request.
    action: create
    args:
      title: {type: string, required: true}
      repository: {type: string, required: true}
      branch: {type: string, required: true}
      body: {type: string}
    set: {title: "{title}", repository: "{repository}", branch: "{branch}", body: "{body}"}
    event: pr_opened
  review:
    description: Review a pull request.
    action: update
    args:
      verdict: {type: string, required: true, one_of: [approved, changes_requested]}
      text: {type: string}
    set: {state: "{verdict}"}
    append:
      reviews: {reviewer: "{actor}", at: "{now}", verdict: "{verdict}", text: "{text}"}
    event: pr_reviewed
  merge:
    description: Merge an approved pull request.
    action: update
    require: {state: approved}
    set: {state: merged}
    event: pr_merged
