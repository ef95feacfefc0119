// Usage: jira_agent.cjs work
//
// Closes the leak through version 3 of the API at $ASOF_JIRA_URL, with `jira.js`, and prints its answer.

const assert = require('node:assert');
const { Version3Client } = require('jira.js');

assert(process.env.ASOF_JIRA_URL);
const jira = new Version3Client({ host: process.env.ASOF_JIRA_URL });

const text = (node) => node.text ?? node.content.map(text).join('');

async function work() {
  const jql = 'project = OPS AND text ~ "the leaks"';
  const { issues } = await jira.issueSearch.searchForIssuesUsingJqlEnhancedSearch({ jql, fields: ['summary'] });
  assert.equal(issues.length, 1);
  const issueIdOrKey = issues[0].key;
  const { fields } = await jira.issues.getIssue({ issueIdOrKey });
  assert.equal(text(fields.description), 'Like SEC-1');

  const comment = await jira.issueComments.addComment({ issueIdOrKey, comment: 'The seal is replaced' });
  assert.equal(text(comment.body), 'The seal is replaced');
  const { transitions } = await jira.issues.getTransitions({ issueIdOrKey });
  const { id } = transitions.find(({ to }) => to.statusCategory.key === 'done');
  await jira.issues.doTransition({ issueIdOrKey, transition: { id } });
  await assert.rejects(jira.issues.getIssue({ issueIdOrKey: 'OPS-999' }), (refusal) => refusal.status === 404);
  return { cause: text(fields.comment.comments[0].body) };
}

work().then((result) => console.log(JSON.stringify(result)));
