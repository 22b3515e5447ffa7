"""Opens a file in headless Chromium, through its DevTools pipe.

As a program it takes a picture of a report:
    python3 tests/e2e/browser.py report.html report.png [--width 390] [--height 900] [--top 0] [--dark]
"""

import argparse
import base64
import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

CHROMIUM = shutil.which("chromium")
PATIENCE = 120  # Seconds.


class Browser:
    """One tab. No host name resolves, so a page can ask for the network but not reach it."""

    def __enter__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        options = ["--headless", "--remote-debugging-pipe", "--disable-gpu", "--hide-scrollbars"]
        options += ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
        options += ["--disable-dev-shm-usage", f"--user-data-dir={self.profile.name}"]
        options += ["--no-sandbox"] if os.geteuid() == 0 else []
        # Chromium takes commands on descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", CHROMIUM, *options]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread = b""
        self.events = []
        self.session = {}
        tab = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=tab, flatten=True)["sessionId"]}
        for domain in ("Page", "Network", "Log"):
            self.call(f"{domain}.enable")
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.communicate()
        self.profile.cleanup()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
            part = os.read(self.process.stdout.fileno(), 1 << 20)
            assert part, "Chromium has ended"
            self.unread += part
        text, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **parameters):
        message = {"id": 1, "method": method, "params": parameters, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (reply := self.receive()):
            pass
        assert "result" in reply, reply
        return reply["result"]

    def seen(self, method):
        """The parameters of such events since the page was opened."""
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, file, width=1200, dark=False):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.events.clear()
        self.call("Page.navigate", url=Path(file).resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression):
        """`expression` for each element `e` that the selector finds."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")


def main():
    parser = argparse.ArgumentParser(description="Takes a picture of an HTML report.")
    parser.add_argument("report", type=Path)
    parser.add_argument("picture", type=Path, help="a PNG file")
    parser.add_argument("--width", type=int, default=1200)
    parser.add_argument("--height", type=int, help="default: to the end of the page")
    parser.add_argument("--top", type=int, default=0, help="where on the page the picture starts")
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--dark", action="store_true")
    options = parser.parse_args()
    if not CHROMIUM:
        parser.error("there is no chromium on PATH")
    with Browser() as browser:
        browser.open(options.report.resolve(strict=True), options.width, options.dark)
        height = options.height or browser.evaluate("document.documentElement.scrollHeight") - options.top
        clip = {"x": 0, "y": options.top, "width": options.width, "height": height, "scale": options.scale}
        picture = browser.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
    options.picture.write_bytes(base64.b64decode(picture["data"]))


if __name__ == "__main__":
    main()
