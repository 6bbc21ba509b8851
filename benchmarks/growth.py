"""How a parallel run's check runs and leftovers grow with its plan, in a repository of 10 MB."""

import random
from pathlib import Path

from benchmarks.figures import Figure, run
from tests.rig.box import RALPH, write
from tests.rig.scripted import SAY_DONE, commit_all, put

_COUNTS = (12, 120)
_FILES = 200
_FILE_SIZE = 50_000
# Each task adds a file and a test of it, and ticks itself.
_AGENT = rf"""
task=$(grep -m1 -oE '^Task [0-9]+$' | cut -c6-)
echo $task >feature-$task.txt
if [ -d tests ]; then echo "test -f feature-$task.txt" >tests/test_$task.sh; fi
sed -i "s/^- \[ \] Task $task$/- [x] Task $task/" plan.md
{SAY_DONE}
"""


def growth(box):
    suite_runs = []
    for count in _COUNTS:
        serial = _Run(box, count, workers=0, checks="own")
        parallel = _Run(box, count, workers=4, checks="own")
        with_tests = _Run(box, count, workers=4, checks="own-test")
        suite_runs.append(_Run(box, count, workers=4, checks="suite").check_runs)
        yield Figure(f"check runs a task, {count} tasks, each with its own check", parallel.check_runs, count, 5, "")
        yield Figure("the same where that check runs a test that the task adds", with_tests.check_runs, count, 5, "")
        yield Figure(f"disk left by {count} tasks, parallel against serial", parallel.disk, serial.disk, 2, "MB")
    # A suite also runs a few times for the run as a whole, so its cost for a task is what each further task adds.
    few, many = suite_runs
    name = f"check runs for each further task, with one suite to which each adds a test ({few} and {many} in all)"
    yield Figure(name, many - few, _COUNTS[1] - _COUNTS[0], 5, "")


class _Run:
    """One run in a new project, with a state folder of its own."""

    def __init__(self, box, count, workers, checks):
        folder = box.root / f"growth-{count}-{workers}-{checks}"
        project = folder / "project"
        counter = folder / "check-runs"
        count_run = f"echo >>'{counter}'"

        rng = random.Random(1)
        put(project, {f"data/{n}.bin": rng.randbytes(_FILE_SIZE) for n in range(_FILES)})
        options = ["--parallel", str(workers), "--calls", "0", "--max-iterations", "0", "--trust"]
        if checks == "suite":
            put(project, {"tests/test_0.sh": "true\n"})
            options += ["--verify", f"{count_run}; cat tests/*.sh | sh -e"]
            tasks = [f"- [ ] Task {n}\n" for n in range(1, count + 1)]
        elif checks == "own-test":
            put(project, {"tests/test_0.sh": "true\n", "counted": f"{count_run}; sh $1\n"})
            tasks = [f"- [ ] Task {n}\n  - check: `sh counted tests/test_{n}.sh`\n" for n in range(1, count + 1)]
        else:
            tasks = [
                f"- [ ] Task {n}\n  - check: `{count_run}; test -f feature-{n}.txt`\n" for n in range(1, count + 1)
            ]
        put(project, {"plan.md": "".join(tasks)})
        commit_all(project)

        before = _megabytes(folder)
        agent = f"sh '{write(folder / 'agent.sh', _AGENT)}'"
        env = {**box.env, "RALPH_HOME": str(folder / "state")}
        run(RALPH, "run", "--plan", "plan.md", "--agent-cmd", agent, *options, cwd=project, env=env)
        self.check_runs = counter.stat().st_size
        self.disk = _megabytes(folder) - before


def _megabytes(folder: Path):
    """The space that a folder takes on the disk."""
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) * 512 / 1e6
