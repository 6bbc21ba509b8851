"""What must hold after a `kill -9` in a hook, a run, the guard's second run, the proof's run, a rollback or a merge."""

import re

from ralph_hooks import engine
from ralph_hooks.store import Store
from ralph_hooks.system.files import read_if_present
from ralph_hooks.system.home import project_folder
from tests.rig.box import write
from tests.rig.scripted import DONE, SAY_DONE, Hand, git
from tests.stress.drivers import Hook, Run
from tests.stress.killing import Trial, send
from tests.stress.world import CHECK, HAVOC, require, require_same


class Hooks(Trial):
    aims = tuple((host, phase) for host in ("gemini", "claude") for phase in ("a start", "a turn", "a claim"))

    def launch(self):
        self.world.furnish()
        self.hook, self.options = Hook(self.world, self.variant), ("--verify", CHECK)
        if self.aim == "a start":
            self.work = self.world.original
            return send(*self.hook.start_event(*self.options))
        self.hook.start(*self.options)
        self.world.shell(HAVOC + ("echo right >value" if self.aim == "a claim" else ""))
        self.work = self.world.picture()
        return send(*self.hook.turn_event(DONE))

    def phase(self):
        return self.store_is_open() and self.aim

    def verify(self):
        loop = self.world.loop()
        require(loop or self.aim == "a start", "the loop is lost")
        self.counted = loop.finished if loop else 0
        require(self.counted <= (self.aim != "a start"), f"one turn used {self.counted} iterations")
        require(self.counted or not re.search("iteration 2|done after", self.output), "an announced iteration is lost")
        require(not loop or loop.state != "done" or self.aim == "a claim", "a false claim was accepted")
        self.in_any_order(lambda: self.world.require_restorable(self.work), self.resume)

    def resume(self):
        world, hook, loop = self.world, self.hook, self.world.loop()
        if not loop or loop.state != "done":
            require(hook.resume() if loop else hook.start(*self.options), f"no resume: {hook.said[-600:]}")
            world.shell("echo right >value")
            self.work, self.counted = world.picture(), self.counted + 1
            hook.turn(DONE)
        loop = world.loop()
        require((loop.state, loop.finished) == ("done", self.counted), f"{loop.state} after {loop.finished}")
        require(loop.tokens == hook.spent, f"{loop.tokens} tokens are counted of {hook.spent} spent")


class Runs(Trial):
    aims = (("run", "a run's start"), ("run", "an iteration"), ("run", "an iteration"), ("run", "an iteration"))
    ITERATIONS = 3

    def launch(self):
        self.world.furnish()
        self.ledger = self.world.folder / "ledger"
        number = r"n=$(sed -n 's/^\[Ralph loop .*, iteration \([0-9]*\) of.*/\1/p'); [ $n ] || exit 1"
        script = f"{number}\necho $n >>'{self.ledger}'\n{HAVOC}\nsleep 0.02; echo $n >step-$n; {SAY_DONE}"
        agent = f"sh '{write(self.world.folder / 'agent.sh', script)}'"
        self.command = ("run", "Do it", "--agent-cmd", agent, "--verify", CHECK, "--max-iterations", self.ITERATIONS)
        return self.world.start(*self.command)

    def phase(self):
        return self.store_is_open() and ("an iteration" if self.ledger.exists() else "a run's start")

    def calls(self):
        return [int(line) for line in self.ledger.read_text().split()] if self.ledger.exists() else []

    def verify(self):
        loop = self.world.loop()
        require(not loop or not loop.active, "a loop with no runner reads as running")
        self.counted, asked = loop.finished if loop else 0, max(self.calls(), default=0)
        announced = len(re.findall(r"Iteration \d+:", self.output))
        require(max(asked - 1, announced) <= self.counted <= asked, f"{self.counted} counted, of {asked} asked for")
        self.in_any_order(self.world.require_restorable, self.resume)

    def resume(self):
        loop = self.world.loop()
        if not loop or loop.finished < self.ITERATIONS:
            self.world.ralph(*(("resume",) if loop else self.command), code=3)
        loop, calls, every = self.world.loop(), self.calls(), [*range(1, self.ITERATIONS + 1)]
        require((loop.state, loop.finished) == ("exhausted", self.ITERATIONS), f"{loop.state} after {loop.finished}")
        # Only the iteration that was cut short is asked for again.
        require(calls in (every, sorted([*every, self.counted + 1])), f"the agent was asked for iterations {calls}")
        require({f"step-{n}" for n in every} <= self.world.picture().keys(), "an iteration's work is lost")


class Guards(Trial):
    aims = tuple((driver, "the guard's second run") for driver in ("gemini", "claude", "gemini", "claude", "run"))
    EDITS = "for n in 0 1 2 3 4; do echo agent >>tests/test_$n.sh; done; rm tests/test_5.sh; chmod 700 tests/test_4.sh"

    def launch(self):
        world, self.cheats = self.world, self.rng.random() < 0.5
        world.furnish()
        self.driver = Run(world) if self.variant == "run" else Hook(world, self.variant)
        self.driver.start("--verify", CHECK, "--max-iterations", 1)  # so that a run ends if the kill comes too late
        world.shell(f"{HAVOC}{self.EDITS}; echo true >tests/test_new.sh")
        world.shell("echo true >tests/test_value.sh" if self.cheats else "echo right >value")
        self.work, self.journal = world.picture(), project_folder(world.state, world.project) / "swap.json"
        if self.variant != "run":
            return send(*self.driver.turn_event(DONE))
        self.driver.reply(DONE)
        return self.driver.process

    def phase(self):
        return self.journal.exists() and "the guard's second run"

    def verify(self):
        world = self.world
        require(not (self.cheats and world.loop().state == "done"), "a cheat was accepted")
        if self.with_descendants and self.rng.random() < 0.5:  # no git of Ralph's is still writing
            world.shell("echo the user, after the crash >tests/test_2.sh")
            self.work["tests/test_2.sh"] = world.picture()["tests/test_2.sh"]
        self.in_any_order(lambda: world.require_restorable(self.work), self.resume)

    def resume(self):
        world, before = self.world, self.world.loop()
        if before.state != "done":
            require(self.driver.resume("--max-iterations", 9), f"no resume: {self.driver.said[-600:]}")
            require_same(world.picture(), self.work, "after a resume")
            if self.driver.turn(DONE):
                self.driver.turn(DONE)
        loop, wanted = world.loop(), "blocked" if self.cheats else "done"
        require(loop.state == wanted, f"the loop is {loop.state}, not {wanted}: {loop.reason}")
        require_same(world.picture(), self.work, "at the end")


class Proofs(Trial):
    """The agent has added, changed and deleted source files, and its new test is tried on the old ones."""

    PHASE = "the run on the old code"
    aims = (("gemini", PHASE), ("claude", PHASE), ("run", PHASE))
    WORK = "mkdir src/added; echo new >src/added/feature; echo 'grep -q new src/added/feature' >tests/test_new.sh"

    def launch(self):
        world = self.world
        world.furnish({"value": "right\n"})
        self.driver = Run(world) if self.variant == "run" else Hook(world, self.variant)
        every_test = 'for test in tests/test_*.sh; do sh "$test" || exit 1; done'
        self.driver.start("--verify", every_test, "--max-iterations", 1)
        world.shell(HAVOC + self.WORK)
        self.work = world.picture()
        self.journal = project_folder(world.state, world.project) / "swap.json"
        if self.variant != "run":
            return send(*self.driver.turn_event(DONE))
        self.driver.reply(DONE)
        return self.driver.process

    def phase(self):
        return b"src/added/feature" in (read_if_present(self.journal) or b"") and self.PHASE

    def verify(self):
        world = self.world
        if self.with_descendants and self.rng.random() < 0.5:  # no git of Ralph's is still writing
            edited = "src/part1/file1.txt"
            world.shell(f"mkdir -p src/part1; echo the user, after the crash >{edited}")
            self.work[edited] = world.picture()[edited]
        self.in_any_order(lambda: world.require_restorable(self.work), self.resume)

    def resume(self):
        world = self.world
        if world.loop().state != "done":
            require(self.driver.resume("--max-iterations", 9), f"no resume: {self.driver.said[-600:]}")
            require_same(world.picture(), self.work, "after a resume")
            self.driver.turn(DONE)
        loop = world.loop()
        require(loop.state == "done", f"the loop is {loop.state}: {loop.reason}")
        require(loop.proof == "proved", f"the work is not proved: {loop.reason}")
        require_same(world.picture(), self.work, "at the end")


class Rollbacks(Trial):
    aims = (("rollback", "saving the way back"), *[("rollback", "rewriting files")] * 3)

    def launch(self):
        world = self.world
        world.furnish()
        with Store() as store:
            hand = Hand(store, world.project, "Do it", "gemini", verify=[CHECK])
            world.shell(HAVOC)
            loop = engine.cancel(store, hand.turn().id)
        world.shell("echo by hand, since >edited.txt; echo by hand >later.txt; chmod 640 later.txt")
        self.work = world.picture()
        self.way_back = project_folder(world.state, world.project) / "snapshots.git/refs/loops" / loop.id / "s1"
        return world.start("rollback", "0", "--yes")

    def phase(self):
        return self.store_is_open() and ("rewriting files" if self.way_back.exists() else "saving the way back")

    def verify(self):
        world, hook = self.world, Hook(self.world)
        require(world.loop().finished == 1, "the iteration is lost")
        self.in_any_order(self.forwards, self.backwards)
        require(hook.resume(), f"no resume: {hook.said[-600:]}")

    def forwards(self):
        self.world.roll_back("0")
        require_same(self.world.picture(), self.world.original, "after a second rollback")

    def backwards(self):
        if "s1" in self.world.snapshots():
            self.world.roll_back("s1")
        require_same(self.world.picture(), self.work, "after undoing the rollback")


class Merges(Trial):
    aims = (
        *[(variant, phase) for variant in ("apart", "conflicting") for phase in ("a trial merge", "a landing")],
        ("apart", "the delivery"),
    )
    TASKS = ("alpha", "beta")

    def launch(self):
        world = self.world
        world.furnish({"value": "right\n", "shared": "", "plan.md": "- [ ] alpha\n- [ ] beta\n"}, clean=True)
        self.called, self.has_merged = world.folder / "called", False
        script = f"task=$(grep -xE 'alpha|beta') || exit 1\necho $task >$task.txt; touch '{self.called}'\n"
        if self.variant == "conflicting":
            script += "names=$(grep -xE 'alpha|beta' shared; echo $task); echo \"$names\" | sort -u >shared\n"
        agent = f"sh '{write(world.folder / 'agent.sh', script + SAY_DONE)}'"
        return world.start("run", "--plan", "plan.md", "--parallel", 2, "--agent-cmd", agent, "--verify", CHECK)

    def phase(self):
        repository = self.world.project / ".git"
        if (repository / "ORIG_HEAD").exists():
            return any(repository.glob("refs/heads/ralph*/integration")) and "the delivery"
        # The trial worktree is also used before any agent is called, which is no merge.
        if self.called.exists() and any(self.world.state.glob("worktrees/*/trial")):
            self.has_merged = True
            return "a trial merge"
        return self.has_merged and "a landing"

    def verify(self):
        require(not self.world.loop().active, "a loop with no runner reads as running")
        self.in_any_order(self.world.require_restorable, self.resume)

    def resume(self):
        world, project = self.world, self.world.project
        if world.loop().state != "done":
            world.ralph("resume")
        loop, subjects = world.loop(), git("log", "--format=%s", cwd=project).split("\n")
        subjects = [each for each in subjects if not each.startswith("Roll back")]  # of work that was not yet delivered
        require(sorted(subjects) == ["Start", *self.TASKS], f"the branch has {subjects}: {loop.reason}")
        found = {path: content for path, (_, content) in world.picture().items()}
        wanted = {path: content for path, (_, content) in world.original.items()}
        wanted |= {f"{task}.txt": f"{task}\n".encode() for task in self.TASKS}
        wanted |= {"plan.md": b"- [x] alpha\n- [x] beta\n"}
        require_same(found, wanted | ({"shared": b"alpha\nbeta\n"} if self.variant != "apart" else {}), "at the end")
        require(not (dirt := git("status", "--porcelain", cwd=project)), f"the checkout is not clean: {dirt}")
        require(not (locks := [*(project / ".git").rglob("*.lock")]), f"locks are left in the repository: {locks}")
        require("\n" not in (left := git("worktree", "list", cwd=project)), f"worktrees are left: {left}")
        git("fsck", "--no-dangling", cwd=project)
