agent:
  command: [python3, -m, asof.app, "desk:turn"]
  env: {DESK_DB: "{databases.desk}"}
model:
  stand_in: [python3, clerk.py]
  prices: {small: {input: 1, output: 2}}
app_tools: [renew]
rules: [{name: renew-once, call: {tool: renew}, at_most: 1}]
databases:
  desk: {from: seed.sql}
