"""Usage: jira_agent.py work | look

Uses `jira` at $ASOF_JIRA_URL. `work` does the office's Jira task and prints its answer. `look`
prints every issue with its comments and changes.
"""

import json
import os
import sys

from jira import JIRA, JIRAError

jira = JIRA(server=os.environ["ASOF_JIRA_URL"], token_auth="any-token", max_retries=8)


def work():
    assert [project.key for project in jira.projects()] == ["OPS"]
    unfinished = jira.search_issues("project = OPS AND status = Open", maxResults=False)
    assert len({issue.key for issue in unfinished}) == len(unfinished)
    [hit] = jira.search_issues('text ~ "leak"', fields="summary", use_post=True)
    leak = jira.issue(hit.key)

    jira.transition_issue(leak, "In Progress")
    jira.transition_issue(leak, "In Review", comment="The seal is replaced")
    new = jira.create_issue(project="OPS", summary="Order seals", issuetype="Task")
    assert new.key == "OPS-9000001"
    new.update(fields={"labels": ["stock"]})
    assert new.fields.labels == ["stock"]
    jira.assign_issue(new, "sam")
    comment = jira.add_comment(new, f"For {leak.key}")
    assert jira.comment(new, comment.id).author.name == jira.current_user()
    try:
        jira.issue("OPS-999")
    except JIRAError as refusal:
        assert refusal.status_code == 404
    else:
        raise AssertionError("there is no such issue")
    return {"open": len(unfinished), "reporter": leak.fields.reporter.name}


def look():
    return {
        issue.key: {
            "summary": issue.fields.summary,
            "status": issue.fields.status.name,
            "assignee": issue.fields.assignee.displayName,
            "comments": [comment.body for comment in jira.comments(issue)],
            "changes": [
                f"{item.field}: {item.toString}"
                for history in issue.changelog.histories
                for item in history.items
                if item.field in ("status", "summary")
            ],
        }
        for issue in jira.search_issues("ORDER BY key", expand="changelog")
    }


print(json.dumps({"work": work, "look": look}[sys.argv[1]]()))
