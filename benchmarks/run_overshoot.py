"""How far `ralph run` passes a budget inside one turn, with each real agent."""

import time

from benchmarks.figures import Figure
from ralph_hooks.core.agents import PRODUCTS
from tests.rig.model import Run

LATENCY = 0.1  # seconds for the scripted model to answer, which is far quicker than a real one
TOKENS = 50_000
COST = 0.25
SECONDS = 10


def endless(turn):
    time.sleep(LATENCY)
    return Run(f"git branch --list {turn.at}")  # never the same twice, or Gemini CLI would call it a loop


def exhaust(box, agent, *budget):
    """Run until the budget is spent, and return the loop."""
    box.model.turns.clear()
    done = box.run("ralph", "run", "Work", "--agent", agent, *budget)
    assert done.returncode == 3, done
    return box.loops()[0]


def late_requests(turns, budget):
    """Give the milliseconds from the answer that spent a budget of tokens to the last request."""
    for turn in turns:
        budget -= turn.size // 4
        if budget <= 0:
            return max(0, turns[-1].at - turn.at - LATENCY) * 1000
    return 0


def cost_overshoot(box, agent):
    cost = exhaust(box, agent, "--max-cost", COST)["cost_usd"]
    sizes = [turn.size for turn in box.model.turns]
    last_request = cost * sizes[-1] / sum(sizes)
    name = f"ralph run past --max-cost, {agent}, against a request"
    return Figure(name, (cost - COST) * 100, last_request * 100, 1, "¢")


def run_overshoot(box):
    box.model.script = endless
    for agent in PRODUCTS:
        exhaust(box, agent, "--max-tokens", TOKENS)
        yield Figure(f"ralph run past --max-tokens, {agent}", late_requests(box.model.turns, TOKENS), 1000, 1)

        began = time.monotonic()
        exhaust(box, agent, "--max-time", f"{SECONDS}s")
        yield Figure(f"ralph run past --max-time, {agent}", (time.monotonic() - began - SECONDS) * 1000, 5000, 1)

    for agent in ("claude", "opencode"):
        yield cost_overshoot(box, agent)
