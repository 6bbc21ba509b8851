"""A repository with a plan, and a shell agent that has a script for each task."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.rig.box import RALPH, until
from tests.rig.scripted import SAY_DONE, ShellAgent, commit_all, git, put

# A script has $task, $try (which counts the task's calls), $prompt, $main (the user's checkout) and these functions.
_HEAD = """
task=$(sed -n '/^Do only this task/{n;s/ .*//;p;}' "$prompt")
named="$meet/task-in-$(pwd | cksum | cut -d' ' -f1)"  # a prompt that follows a refused claim reads otherwise
if [ -n "$task" ]; then echo "$task" >"$named"; else task=$(cat "$named"); fi
try=1; until mkdir "$meet/$task.$try" 2>/dev/null; do try=$((try + 1)); done
cp "$prompt" "$meet/$task.$try/prompt"
await() { i=0; until "$@" >/dev/null 2>&1; do i=$((i + 1)); [ $i -lt 1200 ] || exit 9; sleep 0.05; done; }
begun() { await test -d "$meet/$1.1"; }
signal() { touch "$meet/$1"; }
signalled() { await test -e "$meet/$1"; }
landed() { await grep -q "Landed.*: $1" "$main/.ralph/logs/ralph.log"; }
"""
WRITE = 'echo "$task" >>"$task.txt"'


def checklist(*tasks):
    return "".join(f"- [ ] {task}\n" for task in tasks)


class Bench:
    def __init__(self, project, ralph):
        self.project, self.ralph, self.meet, self.started = project, ralph, project.parent / "meet", []
        self.meet.mkdir()
        self.scripts()

    def plan(self, *tasks, files=None):
        put(self.project, {"plan.md": checklist(*tasks), **(files or {})})
        commit_all(self.project)

    def scripts(self, other=WRITE, **by_task):
        """Each is followed by the promise, unless it exits."""
        cases = "".join(f"{task})\n{script}\n;;\n" for task, script in {**by_task, "*": other}.items())
        script = f'meet="{self.meet}"; main="{self.project}"{_HEAD}case $task in\n{cases}esac\n{SAY_DONE}'
        self.agent = ShellAgent(self.project.parent, script)

    def arguments(self, *options, n=2, plan="plan.md"):
        return ["run", "--plan", plan, "--parallel", str(n), *self.agent.options, *options]

    def run(self, *options, code=0, cwd=None, **how):
        return self._ended(self.ralph(*self.arguments(*options, **how), cwd=cwd), code)

    def resume(self, *options, code=0):
        return self._ended(self.ralph("resume", *self.agent.options, *options), code)

    def _ended(self, done, code):
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    def start(self, *options, **how):
        argv = [RALPH, *self.arguments(*options, **how)]
        self.started.append(subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, start_new_session=True))
        return self.started[-1]

    def begun(self, *tasks):
        until(lambda: all(self.prompts(task) for task in tasks))

    def signal(self, name):
        (self.meet / name).touch()

    def prompts(self, task="*"):
        return [path.read_text() for path in sorted(self.meet.glob(f"{task}.*/prompt"))]

    def read(self, name):
        return (self.project / name).read_text()

    @property
    def status(self):
        return json.loads(self.ralph("status", "--json").stdout)["loops"][0]

    def commits(self, branch="HEAD"):
        """Their subjects, oldest first, after the first."""
        return git("log", "--reverse", "--format=%s", branch).splitlines()[1:]

    @property
    def branches(self):
        return git("for-each-ref", "--format=%(refname:short)", "refs/heads/ralph-*/*").split()

    @property
    def worktrees(self):
        lines = git("worktree", "list", "--porcelain").splitlines()
        return [Path(line.partition(" ")[2]) for line in lines if line.startswith("worktree ")][1:]

    def assert_tidy(self):
        assert (self.branches, self.worktrees, git("status", "--porcelain")) == ([], [], "")
        assert not list(Path(os.environ["RALPH_HOME"]).glob("worktrees/*"))


@pytest.fixture
def bench(project, ralph):
    made = Bench(project, ralph)
    yield made
    for process in made.started:
        process.terminate()
        process.wait()
        process.stdout.close()
