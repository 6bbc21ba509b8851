"""What must hold after a `kill -9` in a run with --branch, and in a revert."""

from tests.rig.box import write
from tests.rig.scripted import SAY_DONE, git
from tests.stress.killing import Trial
from tests.stress.world import CHECK, require, require_same

TASKS = ("alpha", "beta")
# An untidy agent, which makes commits of its own.
_AGENT = rf"""
task=$(grep -m1 -xE 'alpha|beta') || {{ {SAY_DONE}; exit; }}
for n in 1 2 3 4 5 6 7 8; do echo $task >$task-$n.txt; done
sed -i "s/^$task old/$task new/" shared
git add -A; git commit -qm wip
sed -i "s/^- \[ \] $task/- [x] $task/" plan.md
{SAY_DONE}
"""


def furnish(world):
    """Give the project a plan and uncommitted work, and return the command that works through that plan."""
    world.furnish({"value": "right\n", "shared": "alpha old\n\n\nbeta old\n", "plan.md": "- [ ] alpha\n- [ ] beta\n"})
    agent = f"sh '{write(world.folder / 'agent.sh', _AGENT)}'"
    return ("run", "--plan", "plan.md", "--agent-cmd", agent, "--verify", CHECK)


def require_work(names, shared, plan, tasks):
    """The work is that of these tasks, and no other."""
    found = sorted(name for name in names if name.startswith(TASKS))
    require(found == [f"{task}-{n}.txt" for task in tasks for n in range(1, 9)], f"the work has {found}")
    for task in TASKS:
        require(f"{task} {'new' if task in tasks else 'old'}" in shared, f"the shared file reads {shared!r}")
        require((f"[x] {task}" in plan) == (task in tasks), f"the plan reads {plan!r}")


def require_branch(world, tasks):
    """The branch has these tasks' work and is free for the user, whose checkout is as it was."""
    project = world.project
    names = git("ls-tree", "--name-only", "night", cwd=project).split("\n")
    require_work(names, git("show", "night:shared", cwd=project), git("show", "night:plan.md", cwd=project), tasks)
    require_same(world.picture(), world.original, "in the user's checkout")
    require("[night]" not in git("worktree", "list", cwd=project), "a worktree still holds the branch")
    require(not (locks := [*(project / ".git").rglob("*.lock")]), f"locks are left in the repository: {locks}")
    git("fsck", "--no-dangling", cwd=project)


class BranchRuns(Trial):
    aims = (
        ("serial", "making the worktree"),
        ("serial", "the tasks"),
        ("serial", "the tasks"),
        ("serial", "the last task"),
        ("parallel", "the tasks"),
    )

    def launch(self):
        self.command = (*furnish(self.world), "--branch", "night", "--parallel", 2 * (self.variant == "parallel"))
        return self.world.start(*self.command)

    def phase(self):
        state = self.world.state
        if not any(state.glob("branches/*")):
            return None
        if not any(state.glob("branches/*/tree/*/.ralph")):
            return "making the worktree"
        if self.variant == "serial" and any(state.glob("branches/*/tree/*/beta-8.txt")):
            return "the last task"
        return "the tasks"

    def verify(self):
        world = self.world
        require_same(world.picture(), world.original, "in the user's checkout")
        loop = world.loop()
        if not loop:
            world.ralph(*self.command)
        else:
            world.ralph("status" if loop.state == "done" else "resume")
        require_branch(world, TASKS)
        subjects = git("log", "--format=%s", "main..night", cwd=world.project).split("\n")
        require(sorted(subjects) == list(TASKS), f"the branch has {subjects}")


class Reverts(Trial):
    aims = (("checkout", "reverting"), ("branch", "reverting"))

    def launch(self):
        world = self.world
        world.ralph(*furnish(world), *(("--branch", "night") if self.variant == "branch" else ()))
        [self.refs] = world.state.glob(f"projects/*/snapshots.git/refs/loops/{world.loop().id}")
        return world.start("revert", "alpha", "--yes")

    def phase(self):
        return (self.refs / "s1").exists() and "reverting"

    def require_work(self, tasks):
        world = self.world
        if self.variant == "branch":
            require_branch(world, tasks)
            return
        files = {path: content for path, (_, content) in world.picture().items()}
        require_work(files, files["shared"].decode(), files["plan.md"].decode(), tasks)
        theirs = world.original.keys() - {"shared", "plan.md"}
        require(all(files[path] == world.original[path][1] for path in theirs), "a file of the user's has changed")

    def verify(self):
        world = self.world
        if world.loop().state == "done":
            world.ralph("status")
            self.require_work(TASKS)  # a loop reads as done only with all of its work
        if "s1" in world.snapshots():
            world.ralph("rollback", "s1", "--yes")
            self.require_work(TASKS)
            require(world.loop().state == "done", "the loop is not done again once the revert is undone")
        world.ralph("revert", "alpha", "--yes")
        self.require_work(["beta"])
