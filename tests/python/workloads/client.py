"""A connection to `asof serve`, and one run on it."""

import http.client
import json
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]


class Server:
    def __init__(self, url: str, admin_token: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)
        self._headers = {"authorization": f"Bearer {admin_token}"}

    def post(self, path: str, body: Json) -> Json:
        self._connection.request("POST", path, json.dumps(body).encode(), self._headers)
        reply: Json = json.load(self._connection.getresponse())
        return reply


class Run:
    def __init__(self, server: Server, task_id: str) -> None:
        opened = server.post("/v1/runs", {"task_id": task_id})
        self._server = server
        self._id = opened["run_id"]
        self._path = urlsplit(opened["url"]).path

    def call(self, tool: str, **arguments: object) -> Json:
        return self._server.post(f"{self._path}/tools/{tool}", arguments)

    def fetch(self, artifact_id: str) -> Json | None:
        record: Json | None = self.call("fetch_artifact", artifact_id=artifact_id).get("artifact")
        return record

    def search(self, **arguments: object) -> list[Json]:
        """The hits of every page."""
        hits: list[Json] = []
        cursor = None
        while True:
            page = self.call("search_artifacts", limit=50, cursor=cursor, **arguments)
            hits += page["results"]
            if not (cursor := page["next_cursor"]):
                return hits

    def records(self, **arguments: object) -> list[Json]:
        """The whole records that a search finds."""
        return [record for hit in self.search(**arguments) if (record := self.fetch(hit["id"]))]

    def finish(self) -> Json:
        self.call("submit_answer", answer={})
        return self._server.post(f"/v1/runs/{self._id}/finish", {})
