fields:
  to: {type: list, required: true}
  cc: {type: list}
  subject: {type: string, required: true}
  body: {type: string}
on_create: {from: "{actor}"}
private: true
generic: [create]
verbs:
  send:
    description: Send a mail. Only you and its recipients see it, and it cannot be taken back.
    action: create
    args:
      to: {type: list, required: true, description: "Colleagues by name, anyone else by address."}
      cc: {type: list}
      subject: {type: string, required: true}
      body: {type: string, required: true}
    set: {to: "{to}", cc: "{cc}", subject: "{subject}", body: "{body}"}
    event: mail_sent
