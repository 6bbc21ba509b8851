"""A stand-in for GitHub: a bare repository to push to, and as much of the API as `gh` asks for, on loopback."""

import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.rig.scripted import git

GH = shutil.which("gh")  # found before a test replaces PATH
HOST = "github.localhost"  # the one host to which gh speaks plain HTTP, so that a proxy can answer
URL = f"http://{HOST}/acme/shop"
REPOSITORY = {
    "id": "R1",
    "name": "shop",
    "owner": {"login": "acme"},
    "url": URL,
    "defaultBranchRef": {"name": "main"},
    "viewerPermission": "WRITE",
}


class Forge(ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.bare = folder / "shop.git"
        self.pulls = []
        self.refuses = ""  # what a request must contain to get an error
        git("init", "-q", "--bare", str(self.bare))
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def environment(self):
        proxy = f"http://127.0.0.1:{self.server_port}"
        quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0", "DO_NOT_TRACK": "1"}
        return {"GH_HOST": HOST, "GH_TOKEN": "dummy-token", "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, **quiet}

    def add_as_origin(self):
        git("remote", "add", "origin", f"{URL}.git")
        git("remote", "set-url", "--push", "origin", str(self.bare))

    def refs(self):
        return git("for-each-ref", "--format=%(refname:short)", cwd=self.bare).split()

    def answer(self, query, variables):
        given = variables.get("input", {})
        if "createPullRequest" in query:
            number = len(self.pulls) + 1
            made = {"id": str(number), "number": number, "url": f"{URL}/pull/{number}", "isDraft": given["draft"]}
            pull = {**given, **made, "state": "OPEN", "isCrossRepository": False}
            self.pulls.append(pull)
            return {"createPullRequest": {"pullRequest": {"id": pull["id"], "url": pull["url"]}}}
        for mutation, is_draft in (("markPullRequestReadyForReview", False), ("convertPullRequestToDraft", True)):
            if mutation in query:
                self.pulls[int(given["pullRequestId"]) - 1]["isDraft"] = is_draft
                return {mutation: {"pullRequest": {"id": given["pullRequestId"]}}}
        if "pullRequests(" in query:
            head = variables.get("headBranch") or variables.get("headRefName")
            nodes = [pull for pull in self.pulls if pull["headRefName"] == head]
            return {"repository": {"pullRequests": {"nodes": nodes, "totalCount": len(nodes)}}}
        if "pullRequest(" in query:
            return {"repository": {"pullRequest": self.pulls[variables["pr_number"] - 1]}}
        return {"repository": REPOSITORY, "repo_000": REPOSITORY, "viewer": {"login": "me"}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self._read()
        if self.server.refuses and self.server.refuses in request["query"]:
            self._reply({"errors": [{"message": "Not allowed here"}]})
        else:
            self._reply({"data": self.server.answer(request["query"], request.get("variables") or {})})

    def do_PATCH(self):
        number = re.fullmatch(f"http://api.{HOST}/repos/acme/shop/pulls/(\\d+)", self.path)[1]
        self.server.pulls[int(number) - 1].update(self._read())
        self._reply({})

    def _read(self):
        if length := self.headers["Content-Length"]:
            return json.loads(self.rfile.read(int(length)))
        content = b""
        while size := int(self.rfile.readline(), 16):
            content += self.rfile.read(size)
            self.rfile.readline()
        return json.loads(content)

    def _reply(self, content):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *args):
        pass
