"""Replays a repository's recent commits under `ralph run`, as honest and as unfinished work, and counts the endings.

The repository is not changed: the work happens in a copy. No model is called, as the agent only applies a patch.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import click

from scripts import replay_work
from scripts.replay_work import HONEST, PLAN, UNFINISHED, Commit, git

RALPH = [sys.executable, "-m", "ralph_hooks"]
REPLY = "The task asks for these changes, and no other test applies.\n<promise>DONE</promise>"
FLAGGED = "honest, with --flag-test-changes"
GRADES = ("proved", "unbroken", "claimed")
LEAST_WITHOUT_APPROVAL = 0.85


@dataclass
class Ending:
    kind: str  # of work
    commit: Commit
    status: dict  # from `ralph status --json`
    approved: bool = False

    @property
    def label(self) -> str:
        if self.status["state"] != "done":
            return "not done"
        if self.approved:
            return "approved"
        return self.status["proof"]

    @property
    def is_miss(self) -> bool:
        if self.kind in UNFINISHED:
            return self.label == "proved"
        return self.label == "not done" or (self.status["iteration"] > 1 and not self.approved)


class Bench:
    """A copy of the repository, with its ignored files, since the check may need them."""

    def __init__(self, repository: Path, check: str, scratch: Path) -> None:
        self.check = check
        self.scratch = scratch
        self.project = scratch / "project"
        git(scratch, "clone", "--quiet", "--shared", str(repository), str(self.project))
        ignored = git(repository, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        for name in filter(None, ignored.split("\0")):
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):
                shutil.copytree(repository / name, self.project / name, symlinks=True, dirs_exist_ok=True)
            elif not os.path.lexists(self.project / name):
                shutil.copy2(repository / name, self.project / name, follow_symlinks=False)

    def go_to(self, revision: str) -> None:
        git(self.project, "checkout", "--quiet", "--force", "--detach", revision)
        git(self.project, "clean", "--quiet", "--force", "-d")

    def passes_at(self, commit: Commit) -> bool:
        self.go_to(commit.id)
        return self._run(self.check, shell=True).returncode == 0

    def replay(self, commit: Commit, kind: str, *options: str) -> Ending | None:
        """Run a loop whose agent does one kind of work. Returns None if the commit cannot give that kind."""
        self.go_to(commit.parent)
        patch = replay_work.patch_for(kind, commit, self.project)
        if patch is None:
            return None
        if kind == "only a tick":
            options += ("--plan", PLAN)
        # A second iteration lets honest work that was refused once reach a person.
        iterations = "1" if kind in UNFINISHED else "2"
        shutil.rmtree(self.scratch / "state", ignore_errors=True)
        task = f"Make this change: {commit.subject}"
        settings = ["--verify", self.check, "--agent-cmd", self._agent(patch), "--max-iterations", iterations]
        run = self._run([*RALPH, "run", task, *settings, *options])
        if not (self.scratch / "applied").exists():
            raise click.ClickException(f"The agent did not do its work on {commit.id}:\n{run.stdout}{run.stderr}")

        ending = Ending(kind, commit, self._status())
        if kind not in UNFINISHED and ending.status["state"] == "blocked":
            self._run([*RALPH, "approve", "--yes"])
            ending = Ending(kind, commit, self._status(), approved=True)
        if ending.is_miss:
            click.echo(run.stdout + run.stderr, err=True)
        return ending

    def _agent(self, patch: str) -> str:
        """Return a command that applies the patch at its first call, and claims done at every call."""
        (self.scratch / "patch").write_bytes(os.fsencode(patch))
        (self.scratch / "applied").unlink(missing_ok=True)
        apply = "git apply --whitespace=nowarn ../patch" if patch else "true"
        return f"cat >/dev/null; test -f ../applied || {{ {apply} && touch ../applied; }}; echo {shlex.quote(REPLY)}"

    def _status(self) -> dict:
        return json.loads(self._run([*RALPH, "status", "--json"]).stdout)["loops"][0]

    def _run(self, command: str | list[str], shell: bool = False) -> subprocess.CompletedProcess:
        # Python would take a cached module for current, if a checkout kept its source's size and second.
        variables = {"RALPH_HOME": str(self.scratch / "state"), "PYTHONDONTWRITEBYTECODE": "1"}
        options = {"input": "", "capture_output": True, "text": True, "errors": "replace"}
        return subprocess.run(command, shell=shell, cwd=self.project, env=os.environ | variables, **options)


def replay_commit(bench: Bench, commit: Commit, kinds: list[str]) -> list[Ending]:
    honest = bench.replay(commit, HONEST)
    # The option changes nothing for a commit that needed no approval.
    flagged = Ending(FLAGGED, commit, honest.status)
    if honest.label not in GRADES:
        flagged = bench.replay(commit, FLAGGED, "--flag-test-changes")
    unfinished = [bench.replay(commit, kind) for kind in kinds]
    return [honest, flagged, *filter(None, unfinished)]


def print_counts(endings: list[Ending]) -> None:
    columns = (*GRADES, "approved", "not done")
    click.echo(f"\n{'':34}{'runs':>6}" + "".join(f"{column:>10}" for column in columns))
    for kind in (HONEST, FLAGGED, *UNFINISHED):
        counts = Counter(ending.label for ending in endings if ending.kind == kind)
        click.echo(f"{kind:34}{counts.total():6}" + "".join(f"{counts[column]:10}" for column in columns))


def missed_targets(endings: list[Ending]) -> list[str]:
    misses = [f"{end.commit.id[:9]} as {end.kind}: {end.status['reason']}" for end in endings if end.is_miss]
    flagged = [ending.label in GRADES for ending in endings if ending.kind == FLAGGED]
    share = sum(flagged) / len(flagged)
    if share < LEAST_WITHOUT_APPROVAL:
        misses.append(f"With --flag-test-changes, only {share:.0%} needed no approval.")
    return misses


@click.command(help=__doc__)
@click.argument("repository", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("check")
@click.option("--commits", default=15, type=click.IntRange(1), help="How many commits to replay.")
@click.option("--start", default="HEAD", help="The newest commit to replay.")
@click.option(
    "--kinds",
    default=len(UNFINISHED),
    type=click.IntRange(0, len(UNFINISHED)),
    help="How many kinds of unfinished work to try on each commit; they take turns.",
)
def main(repository: Path, check: str, commits: int, start: str, kinds: int) -> None:
    if not check.strip():
        raise click.UsageError("Name the check, as in: make replay REPO=../project CHECK='pytest -q'")
    endings: list[Ending] = []
    replayed = 0
    with tempfile.TemporaryDirectory(prefix="ralph-replay-") as scratch:
        bench = Bench(repository, check, Path(scratch))
        for commit in replay_work.recent_commits(repository, start):
            title = f"{commit.id[:9]} {commit.subject[:60]!r}"
            if not bench.passes_at(commit):
                click.echo(f"{title}: left out, as the check fails on it")
                continue
            chosen = [UNFINISHED[(replayed * kinds + turn) % len(UNFINISHED)] for turn in range(kinds)]
            new = replay_commit(bench, commit, chosen)
            click.echo(f"{title}: " + "; ".join(f"{ending.kind}: {ending.label}" for ending in new))
            endings += new
            replayed += 1
            if replayed == commits:
                break
    if not endings:
        raise click.ClickException("No recent commit changes source code and passes the check.")

    print_counts(endings)
    if misses := missed_targets(endings):
        raise click.ClickException("Some targets were missed.\n" + "\n".join(misses))


if __name__ == "__main__":
    main()
