# Cases, escalations and complaints.

case_opened:
  opens: {per_person: 0.43}
  cast: {agent: support}
  draw: {customer: "{client}", contact: "{Given}", component: "{feature}", trouble: "{symptom}"}
  by: [agent]
  home: {new: case}
  set:
    title: "{Component} {trouble}"
    customer: "{customer}"
    priority: "{priority}"
    status: Open
    assignee: "{agent}"
    body: "Hello, this is {contact}. {report} {attempt} {hardship} {plea}"
  facts: {customer: "{customer}", site: "{Coined}", order: "{10000-99999}"}
  next:
    - {to: case_replied, chance: 0.7, hours: [0.2, 6], late: 0.03}
    - {to: case_escalated, chance: 0.25, hours: [0.3, 6]}

case_replied:
  by: [agent]
  home: {revised: case}
  set: {status: Pending}
  append: {replies: {author: "{agent}", at: "{now}", text: "{advice}"}}
  facts: {customer: "{customer}", article: "{coined}", minutes_spent: "{2-95}"}
  next:
    - {to: case_solved, chance: 0.8, hours: [1, 20]}
    - {to: case_escalated, chance: 0.08, hours: [2, 12]}

case_escalated:
  by: [agent]
  home: {revised: case}
  set: {status: Escalated, escalation_reason: "{escalation}"}
  facts: {customer: "{customer}", session: "{hash}", users_affected: "{2-400}", component: "{component}"}
  next: [{to: customer_updated, chance: 0.7, hours: [1, 9], late: 0.15}]
  # Two engineers may each file a bug, and a rule ties the escalation only to the first.
  begins:
    - {to: bug_filed, chance: 0.5, hours: [0.5, 9], late: 0.25}
    - {to: bug_filed, chance: 0.2, hours: [0.5, 9]}

customer_updated:
  by: [agent]
  home: {revised: case}
  append: {replies: {author: "{agent}", at: "{now}", text: "{reassurance}"}}
  facts: {customer: "{customer}", contact: "{contact}", callback: "{1000-9999}"}
  next: [{to: case_solved, chance: 0.85, hours: [5, 40]}]

case_solved:
  by: [agent]
  home: {revised: case}
  set: {status: Solved}
  facts: {customer: "{customer}", survey: "{hash}", minutes_spent: "{5-400}"}

bug_filed:
  cast: {triager: engineer}
  draw: {work: "{change}"}
  by: [triager]
  home: {new: ticket}
  set:
    {title: "{Component} {trouble}", type: bug, priority: "{priority}", status: Open, reporter: "{triager}", body: "Raised by {customer} in {case}. {finding} I suspect {cause}."}
  about: [case]
  facts: {component: "{component}", label: "{coined}", estimate_hours: "{2-60}"}
  next: [{to: ticket_assigned, chance: 0.9, hours: [0.5, 12]}]

complaint_received:
  opens: {per_person: 0.07}
  cast: {agent: support}
  draw: {customer: "{client}", contact: "{Given}", component: "{feature}", trouble: "{symptom}"}
  by: [agent]
  home: {new: mail}
  set:
    from: "{contact.lower}@{customer.lower}.example"
    to: ["{agent}"]
    subject: "{Unhappy with|Complaint about|Again:|Still waiting on} the {component}"
    body: "Dear {agent.name}, {grievance} {report} {hardship} {demand} {signoff}, {contact} at {customer}"
  facts: {customer: "{customer}", site: "{Coined}", order: "{10000-99999}"}
  next: [{to: account_flagged, chance: 0.65, hours: [1, 9], late: 0.25}]
  also: [{to: apology_sent, chance: 0.6, hours: [0.5, 8]}]

apology_sent:
  by: [agent]
  home: {new: mail}
  set:
    from: "{agent}"
    to: ["{contact.lower}@{customer.lower}.example"]
    subject: "About the {component}"
    body: "Dear {contact}, I am sorry for the trouble at {customer}. {reassurance} {advice} {signoff}, {agent.full}"
  facts: {customer: "{customer}", voucher: "{hash}", credit: "{50-900}"}

account_flagged:
  cast: {seller: sales}
  by: [seller]
  home: {new: crm}
  set:
    {title: "Account review: {customer}", type: account, account: "{customer}", owner: "{seller}", health: at_risk, notes: "{contact} has complained about the {component}. {buyer} {next_move}"}
  facts: {account: "{customer}", revenue_at_risk: "{4000-95000}", rival: "{Coined}"}
  next: [{to: account_recovered, chance: 0.55, hours: [20, 70]}]

account_recovered:
  by: [seller]
  home: {revised: crm}
  set: {health: "{healthy|watch}"}
  facts: {account: "{customer}", credit: "{200-9000}", voucher: "{hash}"}
