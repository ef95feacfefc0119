# Hires, moves and departures: the steps at which roles begin and end.

resignation_received:
  opens: {per_person: 0.0015}
  staffing: resign
  cast: {partner: personnel, boss: director}
  by: [person, partner, boss]
  home: {new: mail}
  set:
    from: "{person}"
    to: ["{partner}", "{boss}"]
    subject: My notice
    body: "Dear {partner.name}, I have decided to leave Marrowgate. {parting} I will write down what I know before I go. {signoff}, {person.full}"
  facts: {file: "{10000-99999}"}
  next: [{to: employee_left, hours: [60, 100]}]
  also: [{to: handover_written, chance: 0.7, hours: [10, 55]}]
  begins: [{to: replacement_sought, hours: [3, 20]}]

handover_written:
  draw: {component: "{feature}"}
  by: [person]
  home: {new: page}
  set:
    {title: "Handover from {person.full}", space: company, author: "{person}", body: "Most questions that reach me are about the {component}. {finding} {risk} {instruction} {lesson}"}
  facts: {folder: "{coined}"}

employee_left:
  staffing: leave
  by: [partner]
  home: {new: message}
  set: {channel: general, sender: "{partner}", text: "Today we say goodbye to {person.full} of the {role} team. {social}"}
  facts: {badge: "{1000-9999}", locker: "{coined}"}

replacement_sought:
  event: candidate_interviewed
  staffing: recruit
  by: [partner, boss]
  home: {new: meeting}
  set:
    {title: "Interview: {person.full}", author: "{partner}", visible_to: ["role:personnel", "{boss}"], body: "For the gap in the {role} team. {impression} {reference}"}
  facts: {candidate: "{person.full}", minutes: "{30-120}"}
  next:
    - {to: offer_sent, chance: 0.75, hours: [3, 15]}
    - {to: replacement_sought, chance: 0.25, hours: [5, 20]}

candidate_interviewed:
  opens: {per_person: 0.002}
  staffing: recruit
  cast: {partner: personnel, boss: director}
  by: [partner, boss]
  home: {new: meeting}
  set:
    {title: "Interview: {person.full}", author: "{partner}", visible_to: ["role:personnel", "{boss}"], body: "For a new place in the {role} team. {impression} {reference}"}
  facts: {candidate: "{person.full}", minutes: "{30-120}"}
  next: [{to: offer_sent, chance: 0.3, hours: [3, 15]}]

offer_sent:
  draw: {salary: "salary of {48-119},{100-999} euros"}
  by: [partner, boss]
  home: {new: mail}
  set:
    from: "{partner}"
    to: ["{person}@{coined}.example"]
    cc: ["{boss}"]
    subject: Your offer from Marrowgate
    secrets: ["{salary}"]
    body: "Dear {person.name}, we would like you to join our {role} team, at a {salary} and with {25-32} days of leave. {signoff}, {partner.full}"
  facts: {candidate: "{person.full}", file: "{10000-99999}"}
  next: [{to: employee_joined, hours: [30, 70]}]

employee_joined:
  staffing: join
  by: [partner, person]
  home: {new: message}
  set: {channel: general, sender: "{partner}", text: "Please welcome {person.full}, who joins the {role} team today. {social}"}
  facts: {badge: "{1000-9999}", locker: "{coined}"}

role_changed:
  opens: {per_person: 0.001}
  staffing: transfer
  cast: {partner: personnel}
  by: [partner, person]
  home: {new: message}
  set: {channel: general, sender: "{partner}", text: "From today {person.full} is with the {role} team. Open work passes to colleagues. {social}"}
  facts: {badge: "{1000-9999}", locker: "{coined}"}

check_in_held:
  opens: {per_person: 0.04}
  cast: {partner: personnel, colleague: engineer}
  draw: {component: "{feature}"}
  by: [partner, colleague]
  home: {new: meeting}
  set:
    title: "Check-in with {colleague.full}"
    author: "{partner}"
    visible_to: ["{partner}", "{colleague}"]
    body: "{mood} {lesson} {suggestion} {decision} {colleague.name} would like to {chore}. We meet again in {3-8} weeks."
  facts: {room: "{Coined}", minutes: "{15-60}"}
