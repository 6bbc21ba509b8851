"""What must hold after a `kill -9` in a run with --review: the review is neither skipped nor doubled."""

from tests.rig.box import write
from tests.rig.scripted import SAY_DONE
from tests.stress.killing import Trial
from tests.stress.world import CHECK, require, require_same

_AGENT = """
if [ "$RALPH_ROLE" = review ]; then
  echo review >>'{calls}'
  if [ "$(grep -c review '{calls}')" = 1 ]; then sleep {seconds}; fi
  echo '<verdict>accept</verdict>'; touch '{answered}'; exit
fi
echo work >>'{calls}'
echo right >value
sed -i 's/\\[ \\]/[x]/' plan.md
{say_done}
"""


class Reviews(Trial):
    aims = tuple(
        (variant, phase)
        for variant in ("claim", "plan")
        for phase in ("before a review", "a review", "after a verdict")
    )

    def launch(self):
        world = self.world
        world.furnish({"plan.md": "- [ ] Make it right\n"})
        self.ledger = world.folder / "calls"
        self.answered = world.folder / "answered"
        seconds = 0.5 if self.aim == "a review" else 0  # long enough to be hit on a busy machine
        script = _AGENT.format(calls=self.ledger, answered=self.answered, seconds=seconds, say_done=SAY_DONE)
        agent = f"sh '{write(world.folder / 'agent.sh', script)}'"
        task = ("--plan", "plan.md") if self.variant == "plan" else ("Do it",)
        return world.start("run", *task, "--agent-cmd", agent, "--verify", CHECK, "--review")

    def calls(self, role):
        return self.ledger.read_text().split().count(role) if self.ledger.exists() else 0

    def phase(self):
        if self.answered.exists():
            return "after a verdict"
        if self.calls("review"):
            return "a review"
        return "before a review" if self.calls("work") else None

    def verify(self):
        world = self.world
        killed = world.loop()
        asked_before = self.calls("review")
        work = world.picture()
        require(killed.state != "done" or killed.reviewing.verdicts, "the loop is done without a review")
        world.ralph("status" if killed.state == "done" else "resume")

        loop = world.loop()
        require((loop.state, loop.finished) == ("done", 1), f"{loop.state} after {loop.finished}")
        require(loop.reviewing.verdicts == 1, f"there are {loop.reviewing.verdicts} verdicts")
        asked = self.calls("review") - asked_before
        require(asked == 1 - killed.reviewing.verdicts, f"the resume asked for {asked} reviews")
        if asked_before:
            require(self.calls("work") == 1, "the work was done again")
            require_same(world.picture(), work, "after the review")
