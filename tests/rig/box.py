"""A throw-away home and project in which the real host CLIs talk only to a scripted model."""

import atexit
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from ralph_hooks.core.agents import PRODUCTS
from tests.rig.model import Model

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("RALPH_DEV_CACHE") or Path.home() / ".cache/ralph-dev")
HOSTS = CACHE / "hosts/node_modules/.bin"
RALPH = Path(sysconfig.get_path("scripts"), "ralph")
KEY = "dummy-key-00000000000000000000"
GITCONFIG = "[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n"
_TOOLS = {name: shutil.which(name) for name in ("node", "git", "tmux")}  # found before a test empties PATH
# A host runs for seconds here, and its optimising compiler would add half to its processor time.
_NODE_FLAGS = ("--no-opt", "--no-wasm-tier-up", "--no-wasm-dynamic-tiering")
_BUN_SETTINGS = {"BUN_JSC_useDFGJIT": "0"}
_SLOW_TO_START = ("gemini", "opencode", "copilot")
_INPUT_LINE = r"(?m)^(?: \*|❯)[ \xa0]*(.*)"  # Gemini CLI's when it approves everything, and Claude Code's


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content, indent=1)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def until(test, seconds=60, interval=0.05):
    """Wait for something to become true, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := test()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds} s")
        time.sleep(interval)
    return result


def copy_checkout(target):
    """What a clone would hold."""
    command = ["git", "-c", f"safe.directory={ROOT}", "ls-files", "-zco", "--exclude-standard"]
    listing = subprocess.check_output(command, cwd=ROOT, text=True)
    for name in filter(None, listing.split("\0")):
        if os.path.lexists(ROOT / name):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name, follow_symlinks=False)
    return target


def _new_folder():
    (CACHE / "boxes").mkdir(parents=True, exist_ok=True)  # Codex refuses a home under the system's temp folder
    return Path(tempfile.mkdtemp(prefix="", dir=CACHE / "boxes")).resolve()


@cache
def shared_folder(name):
    """A folder for what is slow to make, which lasts as long as this process and which its boxes use in turn."""
    folder = _new_folder()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    (folder / name).mkdir()
    return folder / name


def _write_script(path, *lines):
    write(path, "\n".join(["#!/bin/sh", *lines, ""])).chmod(0o755)


def _installed_version(name):
    manifest = HOSTS.parent / PRODUCTS[name].package / "package.json"
    return json.loads(manifest.read_text(encoding="utf-8"))["version"]


class Box:
    def __init__(self, script=None):
        missing = [host for host in PRODUCTS if not (HOSTS / host).exists()]
        if missing:
            raise RuntimeError(f"{', '.join(missing)} not installed in {HOSTS}; run `make setup`")
        self.root = _new_folder()
        self.home, self.project, self.bin, tmp = (self.root / name for name in ("home", "my project", "bin", "tmp"))
        for folder in (self.home, self.project, self.bin, tmp):
            folder.mkdir()
        self._set_up_programs()
        self.model = Model(script)
        # Built from nothing: no inherited key, proxy or setting may reach a host.
        self.env = {
            "PATH": f"{self.bin}:{HOSTS}:/usr/bin:/bin",
            "HOME": str(self.home), "TMPDIR": str(tmp), "TMUX_TMPDIR": str(tmp),
            "LANG": "C.UTF-8", "TERM": "xterm-256color", "SHELL": "/bin/bash",
            "GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_CLI_NO_RELAUNCH": "true",
            "ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.model.url, "CLAUDE_CODE_TMPDIR": str(tmp),
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1", "DISABLE_ERROR_REPORTING": "1", **_BUN_SETTINGS,
        }  # fmt: skip
        write(self.home / ".gitconfig", GITCONFIG)
        write(self.home / ".gemini/settings.json", {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False}, "telemetry": {"enabled": False},
            "ui": {"showSpinner": False},
        })  # fmt: skip
        write(self.home / ".claude.json", {
            "hasCompletedOnboarding": True, "theme": "dark",
            "hasSeenAutoDefaultNudge": True,  # or a dialog would cover the prompt a moment after it appears
            "customApiKeyResponses": {"approved": [KEY[-20:]], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        })  # fmt: skip
        write(self.home / ".claude/settings.json", {"permissions": {"allow": ["Bash"], "defaultMode": "default"}})
        write(
            self.home / ".codex/config.toml",
            'model = "scripted"\nmodel_provider = "rig"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n"
            f'[model_providers.rig]\nname = "rig"\nbase_url = "{self.model.url}/v1"\nwire_api = "responses"\n',
        )
        self._set_up_opencode()
        self._set_up_copilot()

    def _set_up_programs(self):
        # Linked one by one: their own folders may hold somebody's real hosts.
        for name, path in {"python3": sys._base_executable, "ralph": RALPH, **_TOOLS}.items():
            if path and name == "node":
                _write_script(self.bin / name, f'exec {shlex.join([path, *_NODE_FLAGS])} "$@"')
            elif path:
                (self.bin / name).symlink_to(path)
        self._write_launchers()

    def _write_launchers(self):
        """Spare the hosts that take seconds to say their version, which Ralph asks at every run."""
        for name in _SLOW_TO_START:
            _write_script(
                self.bin / name,
                f'[ "$*" != --version ] || exec echo {_installed_version(name)}',
                f'exec {shlex.quote(str(HOSTS / name))} "$@"',
            )

    @contextmanager
    def without_launchers(self):
        """Let every host answer --version itself."""
        for name in _SLOW_TO_START:
            (self.bin / name).unlink()
        yield
        self._write_launchers()

    def _set_up_opencode(self):
        for feature in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE"):
            self.env[f"OPENCODE_DISABLE_{feature}"] = "1"
        # Going through its list of all providers' models would take half of its time.
        self.env["OPENCODE_MODELS_PATH"] = str(write(self.home / "opencode-models.json", {}))
        # It installs a package beside its settings, unless that seems to be there.
        config = self.home / ".config/opencode"
        write(config / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
        write(config / ".npmrc", "offline=true\n")
        (config / "node_modules").mkdir()
        programs = self.home / ".cache/opencode/bin"
        programs.mkdir(parents=True)
        for ripgrep in HOSTS.parent.glob("@openai/codex-*/vendor/*/codex-path/rg*"):  # or it would download one
            (programs / ripgrep.name).symlink_to(ripgrep)
        model = {"cost": {"input": 3, "output": 15}, "limit": {"context": 200_000, "output": 8000}}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "models": {"scripted": model, "unpriced": {}},
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": KEY},
        }
        settings = {"model": "rig/scripted", "enabled_providers": ["rig"], "provider": {"rig": provider}}
        write(config / "opencode.json", settings)

    def _set_up_copilot(self):
        (self.home / ".cache/copilot").symlink_to(shared_folder("copilot"))  # where it unpacks 240 MB of itself
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "scripted",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
        }

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if (self.bin / "tmux").exists():
            self.tmux("kill-server")  # this box's own server: its socket is under self.root
        self.model.close()
        shutil.rmtree(self.root, ignore_errors=True)

    def run(self, *argv, stdin="", timeout=180):
        return subprocess.run(
            [str(word) for word in argv],
            cwd=self.project, env=self.env, input=stdin, text=True, capture_output=True, timeout=timeout,
        )  # fmt: skip

    def loops(self):
        return json.loads(self.run("ralph", "status", "--json").stdout)["loops"]

    def install(self, host, source=None):
        """Install with the host's own commands, as the README tells a user to. Returns what they printed."""
        source = source or copy_checkout(self.root / f"Zoë's {host} clone")
        steps = {
            "gemini": [["extensions", "install", source, "--consent"]],
            "claude": [["plugin", "marketplace", "add", source], ["plugin", "install", "ralph@ralph"]],
        }
        printed = ""
        for step in steps[host]:
            done = self.run(host, *step)
            printed += done.stdout + done.stderr
            if done.returncode:
                raise RuntimeError(f"{host} {step[0]} {step[1]}: {printed[-500:]}")
        return printed

    def ask(self, host, prompt, *options):
        """One headless prompt."""
        return self.run(host, *(["-y"] if host == "gemini" else []), *options, "-p", prompt)

    def tmux(self, *args, stdin=""):
        return self.run("tmux", *args, stdin=stdin).stdout

    def open(self, host):
        """Start the host's interactive screen in tmux."""
        command = shlex.join([host, *(["-y"] if host == "gemini" else [])])
        self.tmux("new-session", "-d", "-x", "200", "-y", "60", "-c", str(self.project), command)
        self.sees("Type your message" if host == "gemini" else "❯")
        # The prompt appears before the commands are loaded. They are there once the host suggests one.
        beginning = "/ralph:stat"
        self._paste(beginning)
        self.sees("ralph:status")
        self.tmux("send-keys", "C-u")
        self._wait_for(lambda: not self._input_line().startswith(beginning), "An empty input line")

    def type(self, text):
        """Type a line into the host, and press Enter."""
        self._paste(text)
        time.sleep(1)  # Gemini CLI takes an Enter right after a paste for a part of it
        self.tmux("send-keys", "Enter")

    def _paste(self, text):
        self.tmux("load-buffer", "-", stdin=text)
        self.tmux("paste-buffer", "-p", "-r")
        self._wait_for(lambda: self._input_line().startswith(text), f"The input {text!r}")

    def _input_line(self):
        return ["", *re.findall(_INPUT_LINE, self.screen())][-1]

    def screen(self):
        lines = self.tmux("capture-pane", "-p", "-S", "-500").splitlines()
        return "\n".join(line.rstrip() for line in lines if line.strip(" ▀▄─"))

    def sees(self, text):
        self._wait_for(lambda: text in " ".join(self.screen().split()), repr(text))

    def _wait_for(self, is_shown, what):
        try:
            until(is_shown, seconds=120, interval=0.2)
        except TimeoutError:
            raise AssertionError(f"{what} never appeared on:\n{self.screen()}") from None
