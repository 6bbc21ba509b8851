"""Headless Chromium, driven through its debugging pipe, with no way out to a network."""

import base64
import json
import os
import shutil
import subprocess
import tempfile

_NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, _NAMES)), None)  # found before a test empties PATH
_FLAGS = (
    "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--hide-scrollbars", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
)  # fmt: skip


class Browser:
    def __init__(self):
        if not CHROMIUM:
            raise RuntimeError("Chromium is not installed")
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            # It takes commands on descriptor 3 and answers on 4.
            ["/bin/sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM, *_FLAGS,
             f"--user-data-dir={self._profile.name}"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={"PATH": os.defpath, "HOME": self._profile.name},
        )  # fmt: skip
        self._count, self._buffer, self._session, self._events = 0, b"", {}, []
        target = self._call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self._call("Target.attachToTarget", targetId=target, flatten=True)
        self._call("Page.enable")
        self._call("Network.enable")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self._process.stdin.close()  # which ends it
        try:
            self._process.wait(20)
        finally:
            self._process.kill()
            self._process.stdout.close()
            self._profile.cleanup()

    def _receive(self):
        while b"\0" not in self._buffer:
            if not (data := self._process.stdout.read1(1 << 20)):
                raise RuntimeError("Chromium has ended")
            self._buffer += data
        message, _, self._buffer = self._buffer.partition(b"\0")
        self._events.append(json.loads(message))
        return self._events[-1]

    def _call(self, method, **params):
        self._count += 1
        command = {"id": self._count, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != self._count:
            pass
        if "error" in message:
            raise RuntimeError(message["error"])
        return message["result"]

    def open(self, path, width=1100, height=800, scheme="light", scale=1):
        self._call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale,
                   mobile=False)  # fmt: skip
        self._call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._events.clear()
        self._call("Page.navigate", url=path.resolve().as_uri())
        while not any(event.get("method") == "Page.loadEventFired" for event in self._events):
            self._receive()

    def requests(self):
        sent = (event for event in self._events if event.get("method") == "Network.requestWillBeSent")
        return [event["params"]["request"]["url"] for event in sent]

    def evaluate(self, expression):
        answer = self._call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["exceptionDetails"])
        return answer["result"].get("value")

    def screenshot(self, path, selector="html"):
        box = self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")
        clip = {name: box[name] for name in ("x", "y", "width", "height")} | {"scale": 1}
        picture = self._call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(picture["data"]))
