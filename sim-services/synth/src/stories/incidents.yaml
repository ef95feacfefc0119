# Alerts, incidents and postmortems.

alert_fired:
  opens: {per_person: 0.17}
  cast: {responder: operations}
  draw: {component: "{feature}", host: "{coined}{1-9}"}
  by: [responder]
  home: {new: message}
  set: {channel: alerts, sender: "{responder}", text: "{Gauge} on {host} has been high for {5-50} minutes. It serves the {component}. {finding} {attempt} {instruction} {caution}"}
  facts: {host: "{host}", reading: "{100-9999}"}
  next: [{to: alert_cleared, chance: 0.8, hours: [0.1, 2]}]
  begins: [{to: outage, chance: 0.1, hours: [0.05, 0.5]}]

alert_cleared:
  by: [responder]
  home: {revised: message}
  append: {replies: {sender: "{responder}", at: "{now}", text: "Quiet again. {remedy}"}}
  facts: {host: "{host}", reading: "{1-99}"}

outage:
  event: incident_opened
  draw: {trouble: "{symptom}"}
  by: [responder]
  home: {new: incident}
  set:
    {title: "{Component} {trouble}", type: incident, priority: "{priority}", status: In Progress, assignee: "{responder}", body: "First seen in {message}. {impact} {finding}"}
  about: [message]
  facts: {region: "{region}", host: "{host}", failed_requests: "{40-9000}", component: "{component}"}
  next: [{to: incident_mitigated, hours: [0.2, 3]}]
  also: [{to: incident_declared, chance: 0.8, hours: [0.02, 0.2]}]

regression:
  event: incident_opened
  cast: {responder: operations}
  draw: {trouble: "{symptom}", host: "{coined}{1-9}"}
  by: [responder]
  home: {new: incident}
  set:
    {title: "{Component} {trouble}", type: incident, priority: "{priority}", status: In Progress, assignee: "{responder}", body: "It began when {pr} went out. {impact} {finding}"}
  about: [pr]
  facts: {region: "{region}", host: "{host}", failed_requests: "{40-9000}", component: "{component}"}
  next: [{to: incident_mitigated, hours: [0.2, 3]}]
  also: [{to: incident_declared, chance: 0.8, hours: [0.02, 0.2]}]

incident_declared:
  cast: {liaison: support}
  by: [responder, liaison]
  home: {new: message}
  set: {channel: incidents, sender: "{responder}", text: "I have opened {incident}: the {component} {trouble}. {impact} {liaison.name}, please keep customers posted."}
  about: [incident]
  facts: {bridge: "{coined}", customers_affected: "{2-400}"}

incident_mitigated:
  by: [responder]
  home: {revised: incident}
  append: {comments: {author: "{responder}", at: "{now}", text: "{remedy}"}}
  facts: {host: "{host}", backlog: "{100-9999}"}
  next: [{to: incident_resolved, chance: 0.97, hours: [0.5, 8]}]

incident_resolved:
  draw: {fault: "{cause}"}
  by: [responder]
  home: {revised: incident}
  set: {status: Done, resolution: "The cause was {fault}."}
  facts: {host: "{host}", minutes_degraded: "{12-480}"}
  next: [{to: postmortem_drafted, chance: 0.85, hours: [2, 20]}]

postmortem_drafted:
  by: [responder]
  home: {new: page}
  set:
    title: "Postmortem: {component} {trouble}"
    space: operations
    author: "{responder}"
    labels: [draft]
    visible_to: ["role:operations", "role:director"]
    body: "This is about {incident}. {impact} The cause was {fault}. {remedy} {lesson} {decision}"
  about: [incident]
  facts: {host: "{host}", words: "{300-2400}"}
  next: [{to: postmortem_published, chance: 0.8, hours: [2, 25], late: 0.15}]

postmortem_published:
  cast: {planner: product}
  by: [responder]
  home: {revised: page}
  set: {labels: [postmortem], version: 2, edited_by: "{responder}", visible_to: null}
  about: [incident]
  facts: {host: "{host}", readers: "{3-300}"}
  begins: [{to: action_item_filed, chance: 0.7, hours: [0.2, 6]}]

action_item_filed:
  draw: {work: "{change}"}
  by: [planner]
  home: {new: ticket}
  set:
    {title: "{Work}", type: task, priority: High, status: Open, reporter: "{planner}", body: "An action from {page}. {criterion}"}
  about: [page]
  facts: {component: "{component}", label: "{coined}", estimate_hours: "{2-60}"}
  next: [{to: ticket_assigned, chance: 0.8, hours: [1, 30]}]
