# Sprints, designs, tickets and reviews.

sprint_planned:
  opens: {per_person: 0.09, every_days: 10}
  cast: {planner: product, lead: engineer, builder: engineer}
  draw: {team: "{Coined}", component: "{feature}"}
  by: [planner, lead, builder]
  home: {new: meeting}
  set:
    title: "Sprint planning, team {team}"
    author: "{planner}"
    body: "The goal is to {improve} the {component}. We take on {18-55} points. {risk} {decision} {lead.name} will {chore}."
  facts: {team: "{team}", capacity_hours: "{120-480}"}
  next: [{to: sprint_reviewed, chance: 0.9, hours: [85, 90]}]
  begins:
    - {to: sprint_ticket, hours: [0.1, 1]}
    - {to: sprint_ticket, hours: [0.1, 2]}
    - {to: sprint_ticket, chance: 0.7, hours: [0.2, 3]}
    - {to: sprint_ticket, chance: 0.5, hours: [1, 30]}

sprint_reviewed:
  by: [lead, planner]
  home: {new: page}
  set:
    title: "Sprint review, team {team}"
    space: engineering
    author: "{lead}"
    body: "Of what we planned in {meeting}, {55-100} percent is done. {lesson} {measurement} {decision}"
  about: [meeting]
  facts: {team: "{team}", hours_spent: "{120-480}"}

sprint_ticket:
  event: ticket_created
  draw: {work: "{change}"}
  by: [planner]
  home: {new: ticket}
  set:
    {title: "{Work}", type: story, priority: "{priority}", status: Open, reporter: "{planner}", body: "Agreed in {meeting}. {motive} {criterion}"}
  about: [meeting]
  facts: {component: "{component}", label: "{coined}", estimate_hours: "{2-60}"}
  next: [{to: ticket_assigned, hours: [0.5, 20]}]

design_drafted:
  opens: {per_person: 0.06}
  cast: {designer: engineer, critic: engineer, planner: product}
  draw: {component: "{feature}", project: "{Coined}"}
  by: [designer]
  home: {new: page}
  set:
    title: "Project {project}: {improve} the {component}"
    space: engineering
    author: "{designer}"
    labels: [draft]
    visible_to: ["role:engineer", "role:product"]
    body: "{motive} {finding} We propose to {change}. {risk} {measurement}"
  facts: {project: "{project}", pages: "{2-19}"}
  next: [{to: design_approved, chance: 0.85, hours: [4, 30]}]

design_approved:
  by: [critic, designer]
  home: {revised: page}
  set: {labels: [approved], version: 2, edited_by: "{critic}", visible_to: null}
  facts: {project: "{project}", open_questions: "{0-12}", component: "{component}"}
  next: [{to: work_scoped, chance: 0.75, hours: [1, 30], late: 0.25}]
  begins: [{to: work_scoped, chance: 0.2, hours: [1, 30]}]

work_scoped:
  draw: {work: "{change}"}
  by: [planner]
  home: {new: ticket}
  set:
    {title: "{Work}", type: story, priority: "{priority}", status: Open, reporter: "{planner}", body: "One part of {page}. {criterion}"}
  about: [page]
  facts: {component: "{component}", label: "{coined}", estimate_hours: "{2-60}"}
  next: [{to: ticket_assigned, hours: [0.5, 20]}]

ticket_created:
  opens: {per_person: 0.22}
  cast: {planner: product}
  draw: {component: "{feature}", work: "{change}"}
  by: [planner]
  home: {new: ticket}
  set:
    {title: "{Work}", type: task, priority: "{priority}", status: Open, reporter: "{planner}", body: "{motive} {finding} {suggestion} {risk} {criterion}"}
  facts: {component: "{component}", label: "{coined}", estimate_hours: "{2-60}"}
  next: [{to: ticket_assigned, chance: 0.85, hours: [0.5, 20]}]

ticket_assigned:
  cast: {author: engineer}
  by: [author]
  home: {revised: ticket}
  set: {assignee: "{author}", status: In Progress}
  facts: {component: "{component}", sandbox: "{coined}{1-9}", queue_position: "{1-90}"}
  next:
    - {to: pr_opened, chance: 0.8, hours: [1, 16]}
    - {to: ticket_blocked, chance: 0.15, hours: [1, 8]}
  also: [{to: ticket_commented, chance: 0.35, hours: [0.1, 1]}]

ticket_commented:
  by: [author]
  home: {revised: ticket}
  append: {comments: {author: "{author}", at: "{now}", text: "{finding}"}}
  facts: {trace: "{hash}"}

ticket_blocked:
  by: [author]
  home: {revised: ticket}
  set: {status: Blocked}
  facts: {waiting_for: "{blocker}", vendor: "{Coined}"}
  next: [{to: ticket_assigned, chance: 0.8, hours: [3, 25]}]

pr_opened:
  cast: {reviewer: engineer}
  draw: {repository: "{repo}", branch: "{coined}"}
  by: [author]
  home: {new: pr}
  set:
    {title: "{Work}", repository: "{repository}", branch: "{branch}", author: "{author}", state: open, body: "For {ticket}. {finding} {testing} {caution}"}
  about: [ticket]
  facts: {repository: "{repository}", branch: "{branch}", lines: "{3-900}"}
  next:
    - {to: pr_approved, chance: 0.7, hours: [0.3, 9], late: 0.03}
    - {to: changes_requested, chance: 0.25, hours: [0.3, 9]}

changes_requested:
  by: [reviewer]
  home: {revised: pr}
  set: {state: changes_requested}
  append: {reviews: {reviewer: "{reviewer}", verdict: changes_requested, text: "{objection}"}}
  facts: {repository: "{repository}", commit: "{hash}"}
  next: [{to: pr_updated, chance: 0.92, hours: [0.5, 8]}]

pr_updated:
  by: [author]
  home: {revised: pr}
  facts: {commit: "{hash}", lines: "{3-300}"}
  next: [{to: pr_approved, hours: [0.3, 6]}]

pr_approved:
  by: [reviewer]
  home: {revised: pr}
  set: {state: approved}
  append: {reviews: {reviewer: "{reviewer}", verdict: approved, text: "{approval}"}}
  facts: {repository: "{repository}", commit: "{hash}"}
  next: [{to: pr_merged, chance: 0.97, hours: [0.1, 4]}]

pr_merged:
  by: [author]
  home: {revised: pr}
  set: {state: merged}
  about: [ticket]
  facts: {repository: "{repository}", commit: "{hash}", component: "{component}"}
  next: [{to: ticket_closed, chance: 0.92, hours: [0.1, 6]}]
  also: [{to: change_announced, chance: 0.7, hours: [0.2, 8], late: 0.15}]
  begins: [{to: regression, chance: 0.12, hours: [0.3, 9], late: 0.25}]

change_announced:
  by: [author]
  home: {new: message}
  set: {channel: releases, sender: "{author}", text: "{pr} is {live|out|in production|rolling out}: {work}. {motive} {testing} {measurement} {caution}"}
  about: [pr]
  facts: {repository: "{repository}", build: "{10000-99999}"}

ticket_closed:
  by: [author]
  home: {revised: ticket}
  set: {status: Done, resolution: "Done in {pr}."}
  about: [pr]
  facts: {component: "{component}", build: "{10000-99999}", minutes_logged: "{20-2400}"}
