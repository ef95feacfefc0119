# Marrowgate, an invented company, sells warehouse and delivery software.
version: 1

roles:
  director:
    subsystems: [tickets, incidents, code, wiki, meetings, chat, mail, crm, helpdesk]
    write: [wiki, meetings, chat, mail, crm]
  engineer:
    subsystems: [tickets, incidents, code, wiki, meetings, chat, mail]
    write: [tickets, incidents, code, wiki, meetings, chat, mail]
  operations:
    subsystems: [tickets, incidents, code, wiki, chat, mail]
    write: [tickets, incidents, code, wiki, chat, mail]
  product:
    subsystems: [tickets, wiki, meetings, chat, mail, crm, helpdesk]
    write: [tickets, wiki, meetings, chat, mail]
  support:
    subsystems: [tickets, incidents, wiki, chat, mail, helpdesk]
    write: [tickets, wiki, chat, mail, helpdesk]
  sales:
    subsystems: [wiki, meetings, chat, mail, crm, helpdesk]
    write: [meetings, chat, mail, crm]
    broadcast_event_types: [complaint_received]
  finance:
    subsystems: [wiki, chat, mail, crm]
    write: [wiki, chat, mail, crm]
    broadcast_event_types: [quote_sent]
  personnel:
    subsystems: [wiki, meetings, chat, mail]
    write: [wiki, meetings, chat, mail]

subsystems:
  tickets: {service: tickets, api: jira}
  incidents: {service: tickets}
  code: {service: code}
  wiki: {service: wiki}
  meetings: {service: wiki}
  chat: {service: chat, api: slack}
  mail: {service: mail, audience: participants}
  crm: {service: crm}
  helpdesk: {service: helpdesk}

delays:
  default: {latency: 30ms, commit: 250ms}
  crm: {latency: 80ms, commit: {between: [2s, 20s]}}
  code: {latency: 50ms, commit: {median: 4s, p99: 1m}}
  mail: {latency: 60ms, commit: {between: [5s, 3m]}, cancellable: false}
