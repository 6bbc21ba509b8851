"""Many hook processes at once on one store, with cancel racing them."""

import time
from collections import Counter

from ralph_hooks import engine
from ralph_hooks.store import Store
from tests.rig.scripted import put
from tests.stress.drivers import TOKENS, Hook
from tests.stress.killing import send
from tests.stress.world import new_world, require


def _size(options):
    return 6 if options.short else 32


def _together(events, meanwhile=lambda: None):
    """Each process waits for its input, so that they all set off at once. Returns their answers."""
    for _, (process, payload) in events:
        send(process, payload)
    meanwhile()
    answers = [hook.answer(process) for hook, (process, _) in events]
    for answer in map(str, answers):
        require("Ralph stopped" not in answer and "failed" not in answer, f"an error is shown: {answer}")
    return answers


def _cancel_amid(events, loop_ids, rng, seen):
    """Cancel each loop once a random number of the hooks have ended, and note how far it had come."""
    with Store() as store:
        moments = sorted(rng.randrange(len(events) // 2) for _ in loop_ids)
        for moment, loop_id in zip(moments, loop_ids, strict=True):
            while sum(process.poll() is not None for _, (process, _) in events) < moment:
                time.sleep(0.002)
            seen[loop_id] = engine.cancel(store, loop_id).finished


def _require_cancelled(store, seen):
    for loop_id, finished in seen.items():
        loop = store.find(loop_id)
        require((loop.state, loop.finished) == ("cancelled", finished), f"a cancelled loop went on: {loop.state}")


def on_many_loops(rng, options):
    size = _size(options)
    with new_world(f"{size} loops, from a store that does not exist") as world:
        hooks, seen = [], {}
        for number in range(size):
            put(project := world.folder / f"project-{number % 8}", {"file": "text"})
            hooks.append(Hook(world, rng.choice(["gemini", "claude"]), project, pid=world.spawn(["cat"]).pid))
        _together([(hook, hook.start_event()) for hook in hooks])
        with Store() as store:
            loops = {next(h for h in hooks if loop.id in h.said): loop.id for loop in store.active()}
        require(len(loops) == size, f"{len(loops)} loops started")

        events = [(hook, hook.turn_event()) for hook in hooks]
        answers = _together(events, lambda: _cancel_amid(events, rng.sample([*loops.values()], size // 2), rng, seen))
        later = _together([(hook, hook.turn_event()) for hook in hooks])
        with Store() as store:
            _require_cancelled(store, seen)
            for hook, first, second in zip(hooks, answers, later, strict=True):
                loop = store.find(loops[hook])
                require(("decision" in second) == (loop.id not in seen), f"{loop.state}, and yet: {second}")
                require(loop.finished == ("decision" in first) + ("decision" in second), "an iteration is miscounted")
                require(loop.id in seen or loop.tokens == 2 * TOKENS, f"{loop.tokens} tokens in two turns")
        world.loop()
    return Counter({"hooks": 3 * size, "cancels": len(seen), "before their hook": [*seen.values()].count(0)})


def on_one_loop(rng, options):
    size = _size(options)
    with new_world(f"{size} hooks on one loop") as world:
        world.furnish()
        hook, seen = Hook(world, "claude"), {}
        hook.start("--max-iterations", 0, "--stall-after", 0)

        def crowd():
            """With its mod, Claude Code reports each turn's spending in the event, and is given the next prompt."""
            return [(hook, hook.turn_event(ralph={"tokens": TOKENS, "cost": 1})) for _ in range(size)]

        asked = sum("prompt" in answer for answer in _together(crowd()))
        loop = world.loop()
        require((loop.tokens, loop.cost_usd) == (size * TOKENS, size), f"an update is lost: {loop.tokens} tokens")
        require(0 < asked == loop.finished, f"{asked} turns were asked for after {loop.finished} iterations")

        events = crowd()
        answers = _together(events, lambda: _cancel_amid(events, [loop.id], rng, seen))
        asked += sum("prompt" in answer for answer in answers)
        with Store() as store:
            _require_cancelled(store, seen)
        require(asked == world.loop().finished, f"{asked} turns were asked for after {seen[loop.id]} iterations")
        require(not hook.turn(), "a cancelled loop goes on")
    return Counter({"hooks": 2 * size, "cancels": 1})
