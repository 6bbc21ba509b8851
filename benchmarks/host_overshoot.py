"""How far /ralph:loop passes a budget inside one turn, in each real host."""

from benchmarks.figures import Figure
from benchmarks.run_overshoot import COST, TOKENS, endless
from ralph_hooks.core.agents import HOSTS
from ralph_hooks.store import Store

SECONDS = 30  # enough for several requests after the context has been cleared


def exhaust(box, host, budget):
    """Run until the budget is spent, and return the loop."""
    box.model.turns.clear()
    box.ask(host, f"/ralph:loop Work {budget}")
    with Store() as store:
        loop = store.loops()[0]
    assert loop.state == "exhausted", loop
    assert box.model.turns, "The budget ran out before the first request, so there is nothing to measure."
    return loop


def share_of_last_request(turns):
    return turns[-1].size / sum(turn.size for turn in turns)


def host_overshoot(box):
    box.model.script = endless
    turns = box.model.turns
    for host in HOSTS:
        box.install(host)
        exhaust(box, host, f"--max-tokens {TOKENS}")
        used = sum(turn.size // 4 + 10 for turn in turns)  # as the model counts, not as Ralph does
        last_request = used * share_of_last_request(turns)
        yield Figure(f"{host} past --max-tokens, against a request", used - TOKENS, last_request, 1, "tokens")

        loop = exhaust(box, host, f"--max-time {SECONDS}s")
        late = max(0, turns[-1].at - loop.created - SECONDS)
        yield Figure(f"{host} past --max-time, the last request", late * 1000, 1000, 1)

    cost = exhaust(box, "claude", f"--max-cost {COST}").cost_usd
    last_request = cost * share_of_last_request(turns)
    yield Figure("claude past --max-cost, against a request", (cost - COST) * 100, last_request * 100, 1, "¢")
