"""What must hold after a `kill -9` while an attempt that was no gain is being reverted."""

from tests.rig.box import write
from tests.stress.killing import Trial
from tests.stress.world import HAVOC, require, require_same

# The first attempt is a gain. Every later one is worse, and wrecks the user's files besides.
_AGENT = f"""
if grep -q 9 count; then echo 5 >count; exit; fi
echo 7 >count
{HAVOC}
"""


class Attempts(Trial):
    aims = (("resume", "reverting"), ("cancel", "reverting"))

    def launch(self):
        world = self.world
        world.furnish({"count": "9\n"})
        self.best = {**world.original, "count": (world.original["count"][0], b"5\n")}
        agent = f"sh '{write(world.folder / 'agent.sh', _AGENT)}'"
        return world.start("run", "Cut it", "--minimize", "cat count", "--max-iterations", 2, "--agent-cmd", agent)

    def phase(self):
        """It begins once the attempt is saved, and ends with the iteration's own snapshot."""
        kept = {path.name for path in self.world.state.glob("projects/*/snapshots.git/refs/loops/*/*")}
        return "s1" in kept and "2" not in kept and "reverting"

    def verify(self):
        world = self.world
        if world.loop().state != "done":
            world.ralph(self.variant)
        require_same(world.picture(), self.best, "the files are not the best ones")
        require(world.loop().metric.best == 5, f"the best value is {world.loop().metric.best}")
        world.roll_back("s1")
        require((world.project / "count").read_text() == "7\n", "the attempt is in no snapshot")
        world.require_restorable()
