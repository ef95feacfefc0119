tasks_dir: tasks

subsystems:
  QUEUE: {service: services/QUEUE.yaml}
  SOURCE: {service: services/SOURCE.yaml}
  chat: {service: chat}
  mail: {service: mail, audience: participants}
  wiki: {service: wiki}

roles:
  desk: {subsystems: [QUEUE, SOURCE, chat, mail, wiki, people], write: [QUEUE, SOURCE]}
  staff: {subsystems: [QUEUE, SOURCE, chat, mail, wiki, people]}

tools: [search_artifacts, fetch_artifact, WRITE_TOOLS, QUEUE_ask, QUEUE_close, get_operation, wait]

delays:
  default: {commit: {between: [2s, 20s]}}

rules:
  - {name: read-before-writing, call: {writes: true}, after: {read: "{artifact_id}"}}
  - {name: keep-confidences, never: {overshares: true}}
