"""Asking GitHub about a repository and its pull requests, through `gh`."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from ralph_hooks.core.errors import RalphError
from ralph_hooks.core.text import duration, one_line
from ralph_hooks.system import process

_TIMEOUT = 120


class PullRequest(NamedTuple):
    number: int
    url: str
    body: str
    is_draft: bool


class Repository:
    """A repository on GitHub. Making one shows that `gh` is installed and logged in, and can see it."""

    def __init__(self, folder: Path, address: str = "") -> None:
        """With no address, `gh` finds the repository from the folder's remote."""
        self._folder = folder
        named = [address] if address else []
        facts = self._ask("repo", "view", *named, "--json", "url,defaultBranchRef")
        self.url: str = facts["url"]
        self.default_branch: str = facts["defaultBranchRef"]["name"]

    def find(self, branch: str) -> PullRequest | None:
        """Find the open pull request of one of this repository's own branches."""
        fields = "number,url,body,isDraft,isCrossRepository"
        for found in self._ask(
            "pr", "list", f"--repo={self.url}", f"--head={branch}", "--state=open", f"--json={fields}"
        ):
            if not found["isCrossRepository"]:  # a stranger's fork may have a branch of the same name
                return PullRequest(found["number"], found["url"], found["body"], found["isDraft"])
        return None

    def create(self, branch: str, base: str, title: str, body: str, is_draft: bool) -> str:
        """Open a pull request, and return its address."""
        options = [f"--repo={self.url}", f"--head={branch}", f"--base={base}", f"--title={title}", "--body-file=-"]
        if is_draft:
            options.append("--draft")
        return self._run("pr", "create", *options, stdin=body).strip()

    def update(self, request: PullRequest, title: str, body: str, is_draft: bool) -> None:
        # The `gh pr edit` of older releases also asks for classic projects, which GitHub now answers with an error.
        address = urlsplit(self.url)
        endpoint = f"repos{address.path}/pulls/{request.number}"
        fields = json.dumps({"title": title, "body": body})
        self._run("api", endpoint, f"--hostname={address.hostname}", "--method=PATCH", "--input=-", stdin=fields)
        if is_draft != request.is_draft:
            undo = ["--undo"] if is_draft else []
            self._run("pr", "ready", str(request.number), f"--repo={self.url}", *undo)

    def _ask(self, *args: str) -> Any:
        answer = self._run(*args)
        try:
            return json.loads(answer)
        except ValueError:
            raise RalphError(f"`gh {args[0]}` gave no JSON, but '{one_line(answer, 80)}'. Update gh.") from None

    def _run(self, *args: str, stdin: str = "") -> str:
        gh = shutil.which("gh")
        if not gh:
            raise RalphError("A pull request needs GitHub's `gh`. Install it, and run `gh auth login`.")
        # Told to use colours even in a pipe, gh would put them in its JSON.
        env = {name: value for name, value in os.environ.items() if name not in ("CLICOLOR_FORCE", "GH_FORCE_TTY")}
        program = process.Program(
            [gh, *args], self._folder, env, stdin.encode(), timeout=_TIMEOUT, spare_descendants=True
        )
        result = process.capture(program)
        name = f"`gh {args[0]} {args[1]}`"
        if result.code is None:
            raise RalphError(f"{name} gave no answer in {duration(_TIMEOUT)}. Check the network, and try again.")
        if result.code:
            said = one_line(result.stderr or result.stdout, 400).rstrip(".")
            raise RalphError(f"{name} failed: {said}. `gh auth status` shows whether you are logged in.")
        return result.stdout
