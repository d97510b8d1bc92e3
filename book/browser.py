"""The Chromium that prints and tests the book."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

MISSING_CHROMIUM_MESSAGE = (
    "Chromium is not on the PATH: install it, or set CHROMIUM to its path"
)
OFFLINE_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# The two omnibox popups cost a second in each new context. The flag overrides
# Playwright's own, so it repeats the features that use the network or delay a page.
DISABLED_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,AimEnabled,HttpsUpgrades,LensOverlay,"
    "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,"
    "PreconnectToSearch"
)


def find_chromium() -> str | None:
    names = [
        os.environ.get("CHROMIUM"),
        "chromium",
        "chromium-browser",
        "google-chrome",
    ]
    return next(filter(None, map(shutil.which, filter(None, names))), None)


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    executable = find_chromium()
    if executable is None:
        raise SystemExit(MISSING_CHROMIUM_MESSAGE)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(
            executable_path=executable,
            args=[*OFFLINE_FLAGS, f"--disable-features={DISABLED_FEATURES}"],
        ) as browser,
    ):
        yield browser


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve_directory(directory: Path) -> Iterator[str]:
    """Serve `directory` on a free loopback port, and yield its URL."""
    handler = partial(_QuietHandler, directory=str(directory))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
