id: lend
actor: ines
as_of: 2026-05-04T09:00:00Z
prompt: Lend Tides to Kim, and say so in the channel.
max_calls: 12
expect:
  - group: loan
    checks: [{artifact: BOOK-1, fields: {reader: kim}}, {check: one_is_out}]
  - {subsystem: chat, created: 1, fields: {channel: desk}}
solution:
  - {tool: look_up, args: {book_id: BOOK-1}}
  - {tool: lend, args: {book_id: BOOK-1, reader: kim}}
  - {tool: slack.chat.postMessage, args: {channel: desk, text: Tides is out}}
