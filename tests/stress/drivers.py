"""A loop in a host and a loop under `ralph run`, stepped turn by turn in the same way.

`start`, `turn` and `resume` return whether the agent is asked for another turn. `said` is what the user has seen.
"""

import json
import os
import select
import shlex
import uuid

from tests.rig.scripted import DONE, FakeHost
from tests.stress.world import CHECK, PATIENCE, output_of, require, require_plain

TOKENS = 100  # for each turn in a host


class Hook:
    def __init__(self, world, host="gemini", project=None, pid=None):
        self.world, self.name, self.said = world, host, ""
        self.host = FakeHost(host, project or world.project, python=world.python, pid=pid)
        self.spent = 0

    def prompt_event(self, text):
        return self.event("BeforeAgent" if self.name == "gemini" else "UserPromptSubmit", prompt=text)

    def start_event(self, *options):
        return self.prompt_event(f"/ralph:loop Do it {shlex.join(map(str, options))}")

    def turn_event(self, reply="Working.", **fields):
        name, self.spent = uuid.uuid4().hex, self.spent + TOKENS
        if self.name == "gemini":
            self.host.record(
                {"type": "user"}, {"id": name, "type": "gemini", "content": reply, "tokens": {"total": TOKENS}}
            )
            return self.event("AfterAgent", prompt_response=reply, **fields)
        message = {"id": name, "content": reply, "usage": {"input_tokens": TOKENS}}
        self.host.record({"type": "user"}, {"type": "assistant", "message": message})
        return self.event("Stop", last_assistant_message=reply, **fields)

    def request_event(self):
        """The event before another request within a turn."""
        return self.event("BeforeModel" if self.name == "gemini" else "PostToolBatch")

    def event(self, name, **fields):
        """A hook's process, which waits for its input, and that input."""
        return self.world.spawn(self.host.command(name), self.host.env), self.host.payload(name, **fields).encode()

    def answer(self, process, payload=None):
        output = output_of(process, payload)
        self.said += output
        require_plain(output)
        require(process.returncode == 0, f"the hook exited {process.returncode}: {output[-600:]}")
        return json.loads(output or "{}")

    def type(self, text):
        """Whether the prompt reaches the model."""
        answer = self.answer(*self.prompt_event(text))
        return answer.get("continue", True) and answer.get("decision") != "deny"

    def start(self, *options):
        return "started with" in self.answer(*self.start_event(*options)).get("systemMessage", "")

    def turn(self, reply="Working."):
        return "decision" in self.answer(*self.turn_event(reply))

    def resume(self, *options):
        event = self.prompt_event(f"/ralph:resume {shlex.join(map(str, options))}")
        return "resumed with" in self.answer(*event).get("systemMessage", "")


class Run:
    """Its agent hands each prompt to us through a pipe, and waits for the reply."""

    name = "run"

    def __init__(self, world):
        self.world, self.said, self.prompt, self.process = world, "", "", None
        asked, answer = (world.folder / f"{name}-{uuid.uuid4().hex}" for name in ("asked", "answer"))
        self._asked, self._answer = self._pipe(asked), self._pipe(answer)
        self.agent = f"cat >'{asked}'; printf '\\0' >'{asked}'; read -r reply <'{answer}'; echo \"$reply\""

    def _pipe(self, path):
        os.mkfifo(path)
        descriptor = os.open(path, os.O_RDWR)
        self.world.cleanup.callback(os.close, descriptor)
        return descriptor

    def launch(self, *args):
        for pipe in (self._asked, self._answer):
            while select.select([pipe], [], [], 0)[0]:
                os.read(pipe, 1 << 16)
        self.process = self.world.start(*args)

    def is_asked(self, unless_said=None):
        heard, output = b"", self.process.stdout.fileno()
        while not heard.endswith(b"\0"):
            if unless_said and unless_said in self.said:
                return False
            ready = select.select([self._asked, output], [], [], PATIENCE)[0]
            require(ready, f"the run hangs after: {self.said[-600:]}")
            if output not in ready:
                heard += os.read(self._asked, 1 << 16)
            elif piece := os.read(output, 1 << 16):
                self.said += piece.decode(errors="replace")
            else:
                self.process.wait()
                require_plain(self.said)
                return False
        self.prompt = heard[:-1].decode()
        return True

    def reply(self, text):
        os.write(self._answer, f"{text}\n".encode())

    def start(self, *options):
        self.launch("run", "Do it", "--agent-cmd", self.agent, *options)
        return self.is_asked()

    def turn(self, reply="Working."):
        self.reply(reply)
        return self.is_asked()

    def resume(self, *options):
        self.launch("resume", *options)
        return self.is_asked()


def both(rng):
    """Each driver, as its name and a function that makes it."""
    host = rng.choice(["gemini", "claude"])
    return [(host, lambda world: Hook(world, host)), ("run", Run)]


def under_way(driver, *options):
    """Start a loop, and take it into its second iteration."""
    require(driver.start("--verify", CHECK, "--max-iterations", 20, *options), f"no loop starts: {driver.said}")
    driver.world.shell("echo 1 >step")
    require(driver.turn(), f"the loop ends at once: {driver.said}")
    return driver


def require_finishes(driver):
    """A false claim is refused, and a true one is accepted."""
    world = driver.world
    world.shell("echo still wrong >value")
    require(driver.turn(DONE), f"a false claim ends the loop: {driver.said[-600:]}")
    world.shell("echo right >value")
    require(not driver.turn(DONE), f"a true claim is refused: {driver.said[-600:]}")
    require("done after" in driver.said, f"the loop is not done: {driver.said[-600:]}")
