"""Vendors' SDKs: asof run WORLD --task close-fixed-ticket -- python3 examples/sdk_agent.py

Needs `pip install slack_sdk jira`. A script stands in for the model, and knows only that task of
the world that `asof init` writes. The task asks for no answer, so the agent just exits.
"""

import os

from jira import JIRA
from slack_sdk import WebClient

# The gateway is on this machine, whatever the proxy variables say.
os.environ["no_proxy"] = "127.0.0.1"

slack = WebClient(token="any", base_url=os.environ["ASOF_SLACK_URL"])
jira = JIRA(server=os.environ["ASOF_JIRA_URL"], token_auth="any")

issue = jira.issue("TKT-11")
messages = slack.search_messages(query=issue.key)["messages"]["matches"]
texts = [comment.body for comment in issue.fields.comment.comments]
texts += [message["text"] for message in messages]
if any("good to close" in text.lower() for text in texts):
    jira.transition_issue(issue, "Done")
