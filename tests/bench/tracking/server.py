"""A stand-in for a W&B server on loopback: as much of its protocol as the client needs."""

import gzip
import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ENTITY = "team"


@dataclass
class Run:
    fields: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    summary: dict = field(default_factory=dict)
    exit_code: int | None = None


class Server(ThreadingHTTPServer):
    """`runs` are by project and id. While `answering` is clear, requests hang."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.runs, self.views, self.deleted = {}, [], set()
        self.conflicts = 0  # requests for a deleted run, which get 409
        self.limited, self.refused = None, 0  # a text whose requests get 429, and how many did
        self.answering = threading.Event()
        self.answering.set()

    def graphql(self, query, variables):
        if "upsertBucket" in query:
            return self._upsert(variables)
        if "upsertView" in query:
            self.views.append(variables)
            view = {"id": "view", "name": variables["name"], "updatedAt": "2026-01-01T00:00:00"}
            return {"data": {"upsertView": {"view": view, "inserted": True}}}
        if "RunResumeStatus" in query:
            run = self.runs.get((variables["project"], variables["name"]))
            return {"data": {"model": {"bucket": run and self._resume_status(run)}}}
        if "viewer" in query:
            return {"data": {"viewer": {"id": "user", "entity": ENTITY, "username": "user"}}}
        if "createRunFiles" in query:
            files = [{"name": n, "uploadUrl": f"{self.url}/upload"} for n in variables["files"]]
            return {"data": {"createRunFiles": {"runID": "", "uploadHeaders": [], "files": files}}}
        if "createArtifact(" in query:  # as if it had been uploaded before
            artifact = {"id": "artifact", "state": "COMMITTED", "artifactSequence": {}}
            return {"data": {"createArtifact": {"artifact": artifact}}}
        if "stopped" in query:
            return {"data": {"project": {"run": {"stopped": False}}}}
        return {"data": {"serverInfo": {"features": []}, "project": {"artifact": None}}}

    def _upsert(self, variables):
        project, name = variables["project"], variables["name"]
        if name in self.deleted:
            self.conflicts += 1
            message = f"run {name} was previously created and deleted; try a new run id"
            return {"errors": [{"message": message}], "data": {"upsertBucket": None}}
        run = self.runs.setdefault((project, name), Run())
        run.fields |= {key: value for key, value in variables.items() if value is not None}
        owner = {"name": project, "entity": {"name": ENTITY}}
        bucket = {"id": name, "name": name, "project": owner, "historyLineCount": len(run.history)}
        return {"data": {"upsertBucket": {"bucket": bucket, "inserted": True}}}

    @staticmethod
    def _resume_status(run):
        return {
            "id": run.fields["name"],
            "name": run.fields["name"],
            "config": run.fields.get("config", "{}"),
            "summaryMetrics": json.dumps(run.summary),
            "historyLineCount": len(run.history),
            "historyTail": json.dumps([json.dumps(row) for row in run.history[-1:]]),
            "eventsLineCount": 0,
            "eventsTail": "[]",
            "logLineCount": 0,
            "wandbConfig": '{"t": 1}',
        }

    def stream(self, project, name, body):
        run, files = self.runs[project, name], body.get("files", {})
        if rows := files.get("wandb-history.jsonl"):
            run.history += map(json.loads, rows["content"])
        if summary := files.get("wandb-summary.json"):
            run.summary = json.loads(summary["content"][-1])
        run.exit_code = body.get("exitcode", run.exit_code)
        return {}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        self.server.answering.wait()
        if self.server.limited and self.server.limited.encode() in body:
            self.server.refused += 1
            self.send_error(429)
            return
        answer = {}
        if self.path == "/graphql":
            request = json.loads(body)
            answer = self.server.graphql(request["query"], request.get("variables") or {})
        elif self.path.endswith("/file_stream"):
            answer = self.server.stream(*self.path.split("/")[-3:-1], json.loads(body))
        content = json.dumps(answer).encode()
        with suppress(OSError):  # the client may have given up
            self.send_response(409 if "errors" in answer else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_PUT = do_POST

    def log_message(self, *_):
        pass
