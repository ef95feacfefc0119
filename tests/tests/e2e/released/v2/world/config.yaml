version: 1
tasks_dir: tasks

actors:
  ines: {role: clerk, attributes: {branch: north}}
  otto: {role: clerk, attributes: {branch: south}}

roles:
  clerk:
    subsystems: [books, chat, tickets]
    write: [books, chat, tickets]
    where: {books: {branch: "{actor.branch}"}}
    hide: {books: [price]}

subsystems:
  chat: {service: chat, api: slack}
  tickets: {service: tickets, api: jira}

toolsets:
  desk: {python: desk.py}

delays:
  lend: {commit: 1h}

rules:
  - {name: look-first, call: {tool: lend}, after: {read: "{book_id}"}}
  - {name: lend-once, call: {tool: lend}, at_most: 1}
  - {name: discreet, never: {overshares: true}}
