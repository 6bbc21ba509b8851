"""What must hold after a `kill -9` in `ralph rescue`: a second one finishes the job."""

from ralph_hooks import engine
from ralph_hooks.store import Store
from tests.rig.scripted import Hand, git
from tests.stress import losses
from tests.stress.killing import Trial
from tests.stress.world import require, require_same

_WRECKS = {"refs": ("clean", "branch", "stash", "reset"), "repository": ("clean", "delete")}
# Enough ignored files that putting them back takes a while, and a hook, which lives in .git.
_MORE = """
for n in $(seq 20); do echo $n >src/db-$n.local; done; echo '*.local' >>.git/info/exclude
mkdir -p .git/hooks; echo true >.git/hooks/pre-push
"""


class Rescues(Trial):
    aims = (
        ("refs", "rescuing commits"),
        ("repository", "rescuing commits"),
        ("repository", "rescuing commits"),
        ("refs", "rescuing files"),
    )

    def launch(self):
        world = self.world
        losses.furnish_with_history(world, self.rng)
        world.shell(_MORE)
        self.files = world.picture()
        self.history = self.git_state()
        with Store() as store:
            hand = Hand(store, world.project)
            losses.wreck(world, _WRECKS[self.variant])
            engine.cancel(store, hand.turn().id)
        self.packs = self.packs_now()
        return world.start("rescue", "--yes")

    def git_state(self):
        project = self.world.project
        settings = [(project / ".git" / name).read_text() for name in ("info/exclude", "hooks/pre-push")]
        return [*losses.git_state(self.world), git("status", "--porcelain", cwd=project), *settings]

    def packs_now(self):
        folder = self.world.project / ".git/objects/pack"
        return folder.exists() and folder.stat().st_mtime_ns

    def phase(self):
        project = self.world.project
        if (project / ".env").exists():
            return "rescuing files"
        has_begun = (project / ".git").exists() if self.variant == "repository" else self.packs_now() != self.packs
        return has_begun and "rescuing commits"

    def rescue(self):
        """Do as a user would, who deletes a lock only when told to."""
        said = self.world.ralph("rescue", "--yes", code=None)
        locks = [lock for lock in (self.world.project / ".git").rglob("*.lock") if str(lock) in said]
        for lock in locks:
            lock.unlink()
        if locks:
            said = self.world.ralph("rescue", "--yes")
        require("Could not" not in said and "Error" not in said, f"the second rescue fails: {said[-600:]}")

    def verify(self):
        world = self.world
        self.wait_for_orphans()
        self.in_any_order(self.rescue, lambda: world.roll_back("0"))
        require_same(world.picture(), self.files, "after a second rescue and a rollback")
        require(self.git_state() == self.history, f"git's state is {self.git_state()}, not {self.history}")
        require(not (locks := [*(world.project / ".git").rglob("*.lock")]), f"locks are left: {locks}")
        require(not world.loop().losses, f"the loop still tells of losses: {world.loop().losses}")
        git("fsck", "--no-dangling", cwd=world.project)
