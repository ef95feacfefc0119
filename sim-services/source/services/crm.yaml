fields:
  title: {type: string, required: true}
  type: {type: string, one_of: [account, opportunity], default: account}
  account: {type: string}
  owner: {type: actor}
  health: {type: string, one_of: [healthy, watch, at_risk]}
  notes: {type: string}
  amount: {type: number}
  stage:
    type: string
    transitions:
      Prospecting: [Qualified, Closed Lost]
      Qualified: [Proposal, Closed Lost]
      Proposal: [Negotiation, Closed Won, Closed Lost]
      Negotiation: [Proposal, Closed Won, Closed Lost]
      Closed Won: []
      Closed Lost: [Prospecting]
verbs:
  update_account:
    description: Change an account's owner, health or notes.
    action: update
    args:
      owner: {type: actor}
      health: {type: string}
      notes: {type: string}
    require: {type: account}
    set: {owner: "{owner}", health: "{health}", notes: "{notes}"}
    event: account_updated
  move_opportunity:
    description: Move an opportunity to another stage.
    action: update
    args:
      stage: {type: string, required: true}
    require: {type: opportunity}
    set: {stage: "{stage}"}
    event: opportunity_moved
