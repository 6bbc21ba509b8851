"""A command in a real terminal: a tmux server of its own."""

import io
import shutil
import subprocess
import tempfile
from pathlib import Path

from rich.color import Color
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from tests.rig.box import until

TMUX = shutil.which("tmux")  # found before a test empties PATH
_PALETTES = {  # background, foreground, then the sixteen colours
    "dark": "14181f d8dee6 14181f f0665f 56c47a e0b34c 4f8fe8 c58af0 4cc0cc c4cad2 "
    "5c6672 ff8580 6fdc92 f0c866 80b4ff d8a8ff 6cd8e2 ffffff",
    "light": "ffffff 1c2128 000000 c91b00 00a63a c7a400 0a55c9 b02fb0 00929e c7c7c7 "
    "8a929b e04a3f 2fbf5a d8bb2a 5c82ff d060d0 30b8c4 ffffff",
}
_PAGE = """<!doctype html><meta charset="utf-8"><pre style="display:inline-block;margin:0;padding:14px;
font:15px/18px 'DejaVu Sans Mono',monospace;color:{foreground};background:{background}">{code}</pre>"""


class Terminal:
    def __init__(self, *command, size=(80, 24), cwd=None, env=None):
        if not TMUX:
            raise RuntimeError("tmux is not installed")
        self._folder, self._env, self.width = tempfile.TemporaryDirectory(), env, size[0]
        keep_open = ("sh", "-c", '"$@"; echo "[exit $?]"; read line', "sh")
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", cwd or Path.cwd(), *keep_open, *command)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.tmux("kill-server")
        self._folder.cleanup()

    def tmux(self, *args):
        command = [TMUX, "-u", "-f", "/dev/null", "-S", f"{self._folder.name}/socket", *map(str, args)]
        return subprocess.run(command, env=self._env, check=True, capture_output=True, encoding="utf-8").stdout

    def screen(self, colours=False):
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if colours else []))

    def wait_for(self, *texts):
        try:
            return until(lambda: (screen := self.screen()) and all(text in screen for text in texts) and screen, 40)
        except TimeoutError:
            raise AssertionError(f"{texts} never showed:\n{self.screen()}") from None

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def photograph(self, browser, path, scheme="dark", scale=1):
        colours = [tuple(bytes.fromhex(colour)) for colour in _PALETTES[scheme].split()]
        theme = TerminalTheme(colours[0], colours[1], colours[2:10], colours[10:])
        console = Console(file=io.StringIO(), record=True, width=self.width, force_terminal=True)
        # Rich cannot reverse a default colour, so those are named.
        back, fore = (Color.from_rgb(*colour) for colour in colours[:2])
        text = Text.from_ansi(self.screen(colours=True).removesuffix("\n"))
        for span in list(text.spans):
            if span.style.reverse:
                ink = span.style.color if span.style.color and not span.style.color.is_default else fore
                text.stylize(Style(color=ink, bgcolor=back), span.start, span.end)
        console.print(text, soft_wrap=True)
        page = Path(self._folder.name) / "screen.html"
        page.write_text(console.export_html(theme=theme, code_format=_PAGE, inline_styles=True), encoding="utf-8")
        browser.open(page, width=2000, scale=scale)
        browser.screenshot(path, "pre")
