"""What must hold after a `kill -9` while a loop is being stopped in the middle of its agent's turn."""

import signal

import psutil

from ralph_hooks import engine
from ralph_hooks.store import Store
from tests.rig.scripted import DONE
from tests.stress.drivers import Hook, Run
from tests.stress.killing import Trial, send
from tests.stress.world import CHECK, HAVOC, require, require_same

_HOUR = 3600
_PHASE = "a stop in mid-turn"


class Stops(Trial):
    aims = tuple(
        (variant, _PHASE) for variant in ("run budget", "run cancel", "run interrupt", "gemini budget", "claude budget")
    )

    def launch(self):
        world = self.world
        world.furnish()
        name, self.cause = self.variant.split()
        self.driver = Run(world) if name == "run" else Hook(world, name)
        require(self.driver.start("--verify", CHECK, "--max-time", "1h"), f"no loop starts: {self.driver.said}")
        if name == "gemini":  # whose first turn only clears the context
            self.driver.answer(*self.driver.request_event())
            self.driver.answer(*self.driver.event("AfterAgent"))
        world.shell(HAVOC + "echo right >value")
        self.work = world.picture()
        self.agents = []
        if name != "run":
            self.stop()
            return send(*self.driver.request_event())
        children = psutil.Process(self.driver.process.pid).children()
        self.agents = [child for child in children if self.driver.agent in child.cmdline()]
        require(self.agents, "the runner has no agent")
        self.stop()
        return self.driver.process

    def stop(self):
        loop_id = self.world.loop().id
        if self.cause == "interrupt":
            self.driver.process.send_signal(signal.SIGTERM)
            return
        with Store() as store:
            if self.cause == "cancel":
                engine.cancel(store, loop_id)
            else:
                engine.update(store, loop_id, lambda loop: loop._replace(seconds=_HOUR))

    def phase(self):
        """Under `ralph run`, it begins once the agent has been ended."""
        return self.store_is_open() and not any(agent.is_running() for agent in self.agents) and _PHASE

    def verify(self):
        loop = self.world.loop()
        require(loop.state != "done" and not loop.finished, f"a turn that never ended is counted: {loop.reason}")
        require(self.cause != "cancel" or loop.state == "cancelled", f"the cancelled loop is {loop.state}")
        require(self.cause != "budget" or loop.seconds >= _HOUR, "the time that was spent is forgotten")
        require_same(self.world.picture(), self.work, "after the stop")
        self.in_any_order(lambda: self.world.require_restorable(self.work), self.resume)

    def resume(self):
        world = self.world
        require(self.driver.resume("--max-time", "2h"), f"no resume: {self.driver.said[-600:]}")
        self.driver.turn(DONE)
        loop = world.loop()
        require((loop.state, loop.finished) == ("done", 1), f"{loop.state} after {loop.finished}: {loop.reason}")
        require_same(world.picture(), self.work, "at the end")
