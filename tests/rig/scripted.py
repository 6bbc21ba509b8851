"""Stand-ins that need no host: a shell-script agent, a driver for the engine, and a sender of hook events."""

import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

from ralph_hooks import engine
from ralph_hooks.core import prompt
from ralph_hooks.core.model import RUNNER, Turn
from ralph_hooks.system import processes
from tests.rig.box import ROOT, write

DONE = "<promise>DONE</promise>"
SAY_DONE = f"echo '{DONE}'"


def put(folder, files):
    """Write files; None deletes one."""
    for name, content in files.items():
        if content is None:
            (folder / name).unlink()
        elif isinstance(content, bytes):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        else:
            write(folder / name, content)


def git(*args, cwd=None):
    return subprocess.run(["git", *args], cwd=cwd, check=True, capture_output=True, text=True).stdout.strip()


def commit_all(folder):
    for step in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start", "--allow-empty"]):
        git(*step, cwd=folder)


def is_alive(pid_file):
    return bool(processes.identity(int(Path(pid_file).read_text())))


class ShellAgent:
    """For --agent-cmd. Call n runs the nth script, and the last one repeats; $n and $prompt (a file) are set."""

    def __init__(self, folder, *scripts):
        self.folder = folder / f"agent-{uuid.uuid4().hex[:6]}"
        cases = "".join(f"{n if n < len(scripts) else '*'})\n{text}\n;;\n" for n, text in enumerate(scripts, 1))
        head = (
            f'n=1; until mkdir "{self.folder}/$n" 2>/dev/null; do n=$((n + 1)); done\nprompt="{self.folder}/$n/prompt"'
        )
        script = write(self.folder / "agent.sh", f'{head}\ncat >"$prompt"\ncase $n in\n{cases}esac\n')
        self.options = ("--agent-cmd", f'sh "{script}"')

    @property
    def prompts(self):
        files = sorted(self.folder.glob("*/prompt"), key=lambda path: int(path.parent.name))
        return [path.read_text() for path in files]


class Hand:
    """Drives the engine by hand, as a runner would."""

    def __init__(self, store, project, task="Do it", driver=RUNNER, **flags):
        self.store, self.project = store, project
        self.owner = engine.Owner(driver, f"test:{uuid.uuid4()}", processes.identity(os.getpid()), True)
        self.step = engine.start(store, engine.draft(project, task, flags, driver), self.owner)

    @property
    def loop(self):
        return self.store.find(self.step.loop.id)

    @property
    def prompt(self):
        return prompt.build(self.loop)

    def events(self, kind):
        return [event.text for event in self.store.events(self.loop.id).values() if event.kind == kind]

    def turn(self, reply="Working.", files=None, **facts):
        put(self.project, files or {})
        self.step = engine.end_iteration(self.store, self.loop, Turn(reply, **facts))
        return self.step.loop

    def claim(self, files=None):
        """Claim done, and answer any question about the proof in words."""
        loop = self.turn(DONE, files)
        if loop.turn_role == "send-back" and not loop.repairs:
            return self.turn("No test applies.")
        return loop

    def resume(self, **changes):
        self.step = engine.resume(self.store, self.loop, changes, self.owner)
        return self.step.loop


class FakeHost:
    """Sends events to the commands in the shipped hooks.json, shaped as the real hosts send them."""

    def __init__(self, host, project, root=ROOT, python=sys.executable, pid=None):
        self.host, self.project, self.session = host, project, str(uuid.uuid4())
        root = root if host == "gemini" else root / "claude"
        self.hooks = json.loads((root / "hooks/hooks.json").read_text())["hooks"]
        self.root, self.transcript = root, project.parent / f"{self.session}.jsonl"
        self.env = {**os.environ, "RALPH_PYTHON": str(python), "CLAUDE_PROJECT_DIR": str(project)}
        if host == "gemini":
            self.env |= {"GEMINI_SESSION_ID": self.session, "GEMINI_PROJECT_DIR": str(project)}
        else:
            self.env |= {"CLAUDE_PID": str(pid or os.getpid()), "CLAUDE_PLUGIN_ROOT": str(root)}

    def command(self, event, tool=""):
        groups = self.hooks[event]
        group = next((each for each in groups if re.search(each.get("matcher", ""), tool)), groups[0])
        return ["bash", "-c", group["hooks"][0]["command"].replace("${extensionPath}", str(self.root))]

    def payload(self, event, **fields):
        common = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.project)}
        return json.dumps({**common, "hook_event_name": event, **fields})

    def raw(self, event, stdin, tool=""):
        return subprocess.run(self.command(event, tool), input=stdin, env=self.env, text=True, capture_output=True)

    def send(self, event, **fields):
        done = self.raw(event, self.payload(event, **fields), fields.get("tool_name", ""))
        assert (done.returncode, done.stderr) == (0, "")
        assert done.stdout.isascii()
        return json.loads(done.stdout or "{}")

    def record(self, *records):
        with self.transcript.open("a") as file:
            file.writelines((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in records)

    def type(self, text, **fields):
        return self.send("BeforeAgent" if self.host == "gemini" else "UserPromptSubmit", prompt=text, **fields)

    def reply(self, text, tokens=100, **fields):
        name = uuid.uuid4().hex
        if self.host == "claude":
            message = {"id": name, "content": [{"type": "text", "text": text}], "usage": {"input_tokens": tokens}}
            self.record({"type": "user"}, {"type": "assistant", "message": message})
            return self.send("Stop", **{"last_assistant_message": text, **fields})
        self.record({"type": "user"}, {"id": name, "type": "gemini", "content": text, "tokens": {"total": tokens}})
        return self.send("AfterAgent", **{"prompt_response": text, **fields})
