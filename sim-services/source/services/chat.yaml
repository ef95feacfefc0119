fields:
  text: {type: string, required: true}
  channel: {type: string, default: general}
  to: {type: actors, managed: true}
  replies: {type: list, managed: true}
on_create: {sender: "{actor}"}
generic: [create]
verbs:
  post:
    description: Post a message in a channel.
    action: create
    args:
      channel: {type: string, required: true, description: "The channel's name, without #."}
      text: {type: string, required: true}
    set: {channel: "{channel}", text: "{text}"}
    event: message_posted
  reply:
    description: Reply in a message's thread. Whoever sees the message sees the reply.
    action: update
    args:
      text: {type: string, required: true}
    append:
      replies: {sender: "{actor}", at: "{now}", text: "{text}"}
    event: message_replied
  direct_message:
    description: Send a message that only you and its recipients see.
    action: create
    private: true
    args:
      to: {type: actors, required: true}
      text: {type: string, required: true}
    set: {channel: direct, to: "{to}", text: "{text}"}
    event: direct_message_sent
