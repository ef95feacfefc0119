"""Usage: slack_agent.py work | look

Uses `slack_sdk` at $ASOF_SLACK_URL. `work` does the office's Slack task and prints its answer.
`look` prints every conversation with its messages and their replies.
"""

import json
import os
import sys

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.http_retry.builtin_handlers import RateLimitErrorRetryHandler

slack = WebClient(token="xoxp-any-token", base_url=os.environ["ASOF_SLACK_URL"])
slack.retry_handlers.append(RateLimitErrorRetryHandler(max_retry_count=8))


def every(pages, key):
    return [item for page in pages for item in page[key]]


def work():
    channels = every(slack.conversations_list(limit=1), "channels")
    ops = next(channel["id"] for channel in channels if channel["name"] == "ops")
    history = every(slack.conversations_history(channel=ops, limit=7), "messages")
    pages = slack.search_messages(query="reading", count=20)
    readings = [match for page in pages for match in page["messages"]["matches"]]
    assert len({match["ts"] for match in readings}) == len(readings)

    [leak] = slack.search_messages(query="leak")["messages"]["matches"]
    thread = every(slack.conversations_replies(channel=ops, ts=leak["ts"], limit=1), "messages")
    names = {user["id"]: user["name"] for user in every(slack.users_list(limit=2), "members")}
    fixer = thread[-1]["user"]
    assert slack.users_info(user=fixer)["user"]["name"] == names[fixer]

    slack.chat_postMessage(channel=ops, thread_ts=leak["ts"], text=f"Thanks <@{fixer}>")
    slack.reactions_add(channel=ops, timestamp=leak["ts"], name="eyes")
    posted = slack.chat_postMessage(channel="#ops", text="The leak is fxied")
    slack.chat_update(channel=posted["channel"], ts=posted["ts"], text="The leak is fixed")
    direct = slack.conversations_open(users=[fixer])["channel"]["id"]
    slack.chat_postMessage(channel=direct, text="Well done")
    try:
        slack.conversations_history(channel="C0000000000")
    except SlackApiError as refusal:
        assert refusal.response["error"] == "channel_not_found"
    else:
        raise AssertionError("there is no such channel")
    return {"messages": len(history), "readings": len(readings), "fixer": names[fixer]}


def look():
    names = {user["id"]: user["name"] for user in every(slack.users_list(), "members")}
    kinds = "public_channel,private_channel,im,mpim"
    seen = {}
    for channel in every(slack.conversations_list(types=kinds), "channels"):
        lines = seen[f"{channel['id']} {channel.get('name') or names[channel['user']]}"] = []
        history = slack.conversations_history(channel=channel["id"], limit=2)
        for first in reversed(every(history, "messages")):
            thread = slack.conversations_replies(channel=channel["id"], ts=first["ts"])
            for message in every(thread, "messages"):
                sender = names.get(message.get("user"), "a bot")
                lines.append(f"{message['ts']} {sender}: {message['text']}")
    return seen


print(json.dumps({"work": work, "look": look}[sys.argv[1]]()))
