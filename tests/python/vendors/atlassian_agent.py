"""Usage: atlassian_agent.py work | look

The same as jira_agent.py, through the tools of an `mcp-atlassian` server.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import mcp
from mcp.client.stdio import stdio_client


async def work(call):
    unfinished, total = [], 1
    while len(unfinished) < total:
        jql = "project = OPS AND status = Open"
        page = await call("search", jql=jql, limit=50, start_at=len(unfinished))
        unfinished, total = unfinished + [issue["key"] for issue in page["issues"]], page["total"]
    [hit] = (await call("search", jql='text ~ "leak"', fields="summary"))["issues"]
    leak = await call("get_issue", issue_key=hit["key"])

    for status, more in [("In Progress", {}), ("In Review", {"comment": "The seal is replaced"})]:
        transitions = await call("get_transitions", issue_key=leak["key"])
        chosen = next(str(one["id"]) for one in transitions if one["name"] == status)
        await call("transition_issue", issue_key=leak["key"], transition_id=chosen, **more)
    created = await call(
        "create_issue", project_key="OPS", summary="Order seals", issue_type="Task", assignee="sam"
    )
    key = created["issue"]["key"]
    await call("update_issue", issue_key=key, fields='{"labels": ["stock"]}')
    await call("add_comment", issue_key=key, body=f"For {leak['key']}")
    return {"open": len(set(unfinished)), "reporter": leak["reporter"]["display_name"]}


async def look(call):
    seen = {}
    for hit in (await call("search", jql="ORDER BY key"))["issues"]:
        issue = await call("get_issue", issue_key=hit["key"], fields="*all", expand="changelog")
        seen[issue["key"]] = {
            "summary": issue["summary"],
            "status": issue["status"]["name"],
            "assignee": issue["assignee"]["display_name"],
            "comments": [comment["body"] for comment in issue.get("comments", [])],
            "changes": [
                f"{item['field']}: {item['to_string']}"
                for history in issue.get("changelogs", [])
                for item in history["items"]
                if item["field"] in ("status", "summary")
            ],
        }
    return seen


async def main():
    env = {
        "JIRA_URL": os.environ["ASOF_JIRA_URL"],
        "JIRA_PERSONAL_TOKEN": "any-token",
        # Or its framework would ask PyPI for a newer version of itself.
        "FASTMCP_CHECK_FOR_UPDATES": "off",
    }
    command = str(Path(sys.executable).with_name("mcp-atlassian"))
    server = mcp.StdioServerParameters(command=command, env=env)
    async with stdio_client(server) as streams, mcp.ClientSession(*streams) as session:
        await session.initialize()

        async def call(tool, **arguments):
            result = await session.call_tool(f"jira_{tool}", arguments)
            assert not result.isError, result.content
            return json.loads(result.content[0].text)

        print(json.dumps(await {"work": work, "look": look}[sys.argv[1]](call)))


asyncio.run(main())
