// Usage: slack_agent.cjs work | look
//
// The same as slack_agent.py, through `@slack/web-api`.

const assert = require('node:assert');
const { LogLevel, WebClient } = require('@slack/web-api');

assert(process.env.ASOF_SLACK_URL);
const slack = new WebClient('xoxp-any-token', { slackApiUrl: process.env.ASOF_SLACK_URL, logLevel: LogLevel.ERROR });

async function every(method, options, items) {
  const all = [];
  for await (const page of slack.paginate(method, options)) all.push(...items(page));
  return all;
}

const messages = (page) => page.messages;

async function userNames(options) {
  const users = await every('users.list', options, (page) => page.members);
  return Object.fromEntries(users.map((user) => [user.id, user.name]));
}

async function work() {
  const channels = await every('conversations.list', { limit: 1 }, (page) => page.channels);
  const channel = channels.find(({ name }) => name === 'ops').id;
  const history = await every('conversations.history', { channel, limit: 7 }, messages);
  const readings = await every('search.messages', { query: 'reading', cursor: '*' }, (page) => page.messages.matches);
  assert.equal(new Set(readings.map(({ ts }) => ts)).size, readings.length);

  const [leak] = (await slack.search.messages({ query: 'leak' })).messages.matches;
  const thread = await every('conversations.replies', { channel, ts: leak.ts, limit: 1 }, messages);
  const fixer = thread.at(-1).user;

  await slack.chat.postMessage({ channel, thread_ts: leak.ts, text: `Thanks <@${fixer}>` });
  await slack.reactions.add({ channel, timestamp: leak.ts, name: 'eyes' });
  const posted = await slack.chat.postMessage({ channel: '#ops', text: 'The leak is fxied' });
  const blocks = [{ type: 'section', text: { type: 'mrkdwn', text: 'The leak is fixed' } }];
  await slack.chat.update({ channel: posted.channel, ts: posted.ts, text: 'The leak is fixed', blocks });
  const direct = await slack.conversations.open({ users: fixer });
  await slack.chat.postMessage({ channel: direct.channel.id, text: 'Well done' });
  const missing = slack.conversations.history({ channel: 'C0000000000' });
  await assert.rejects(missing, (refusal) => refusal.data.error === 'channel_not_found');
  return { messages: history.length, readings: readings.length, fixer: (await userNames({ limit: 2 }))[fixer] };
}

async function look() {
  const names = await userNames({});
  const types = 'public_channel,private_channel,im,mpim';
  const seen = {};
  for (const { id, name, user } of await every('conversations.list', { types }, (page) => page.channels)) {
    const lines = (seen[`${id} ${name ?? names[user]}`] = []);
    for (const first of (await every('conversations.history', { channel: id, limit: 2 }, messages)).reverse()) {
      for (const message of await every('conversations.replies', { channel: id, ts: first.ts }, messages)) {
        lines.push(`${message.ts} ${names[message.user] ?? 'a bot'}: ${message.text}`);
      }
    }
  }
  return seen;
}

({ work, look })[process.argv[2]]().then((result) => console.log(JSON.stringify(result)));
