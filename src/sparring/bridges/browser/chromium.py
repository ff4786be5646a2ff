"""Finds and starts Chromium, and talks to it by the DevTools protocol over a pipe.

A pipe opens no port, and Chromium quits when it closes, so the browser never outlives us. Only the page's
own calls cross it: a driver that follows every request and frame would cost more than the games do.
"""

import contextlib
import itertools
import json
import os
import queue
import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import platformdirs
import psutil

from sparring.core.errors import InputError

VARIABLE = "SPARRING_CHROMIUM"
SANDBOX_VARIABLE = "SPARRING_CHROMIUM_SANDBOX"
"""A variable and not a setting, so that no stored run can turn the sandbox off."""
MIN_VERSION = 140
# Google Chrome comes first, because Ubuntu lets it have its sandbox.
_NAMES = ("google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "chrome", "microsoft-edge")
_INSTALL_PATHS = (
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_DOWNLOADED = ("chrome", "chrome.exe", "Chromium", "Google Chrome for Testing")
_INSTALLERS = {"darwin": "brew install --cask google-chrome", "win32": "winget install Google.Chrome"}
_SANDBOX_FAILURES = ("No usable sandbox", "SUID sandbox helper binary", "Failed to move to new namespace")
_FLAGS = (
    "--remote-debugging-pipe",
    # On Windows, Chrome and Edge may otherwise start a new process, which does not inherit the pipe.
    "--do-not-de-elevate",
    "--edge-skip-compat-layer-relaunch",
    "--no-first-run",
    "--no-default-browser-check",
    "--no-startup-window",
    "--mute-audio",
    "--password-store=basic",
    "--use-mock-keychain",
    # These turn off the browser's own background requests.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-extensions",
    "--disable-breakpad",
    "--disable-features=Translate,OptimizationHints,MediaRouter,BackForwardCache,NetworkTimeServiceQuerying",
    # A page in the background keeps its full speed.
    "--disable-renderer-backgrounding",
    "--disable-backgrounding-occluded-windows",
    "--disable-background-timer-throttling",
    "--disable-ipc-flooding-protection",
    "--disable-hang-monitor",
    "--disable-dev-shm-usage",
    # Drawn by the CPU, frames are the same every time, and are quick to read back.
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--max-active-webgl-contexts=256",
    "--force-color-profile=srgb",
    "--force-device-scale-factor=1",
    "--hide-scrollbars",
)


class PageLostError(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def find_chromium(chosen: str | None = None) -> str:
    if named := chosen or os.environ.get(VARIABLE):
        if found := shutil.which(Path(named).expanduser()):
            return found
        raise InputError(f"{named} is not a program. Name Chromium or Chrome itself.")
    playwright_cache = Path(platformdirs.user_cache_dir("ms-playwright", False, opinion=False))
    downloads = [str(each) for each in playwright_cache.glob("chromium-*/**/*") if each.name in _DOWNLOADED]
    for candidate in (*_NAMES, *_INSTALL_PATHS, *sorted(downloads, reverse=True)):
        if found := shutil.which(candidate):
            return found
    raise InputError(
        "browser games need Chromium or Chrome. Install it with "
        f"`{_INSTALLERS.get(sys.platform, 'sudo apt install chromium')}`, "
        f"or say where it is with --set chromium=PATH or {VARIABLE}."
    )


class Chromium:
    def __init__(self, program: str, is_visible: bool) -> None:
        self._user_data = tempfile.TemporaryDirectory(prefix="sparring-chromium-", ignore_cleanup_errors=True)
        self._log = Path(self._user_data.name, "log.txt")
        flags = [*_FLAGS, f"--user-data-dir={self._user_data.name}"]
        if not is_visible:
            flags.append("--headless")
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium refuses to sandbox root
        if is_root or os.environ.get(SANDBOX_VARIABLE) == "off":
            flags.append("--no-sandbox")
        (child_read, parent_write), (parent_read, child_write) = os.pipe(), os.pipe()
        self._out = os.fdopen(parent_write, "wb", buffering=0)
        try:
            self._process = psutil.Process(_spawn([program, *flags], child_read, child_write, self._log))
        finally:
            os.close(child_read)
            os.close(child_write)
        self._ids, self._messages = itertools.count(1), queue.SimpleQueue[bytes | None]()
        self._replies: dict[int | str, dict[str, Any]] = {}
        threading.Thread(target=_read_messages, args=(parent_read, self._messages), daemon=True).start()
        try:
            product = self.call("Browser.getVersion")["product"]
        except PageLostError:
            log = self._log.read_text(errors="replace")
            self.close()
            raise _start_failure(program, log) from None
        if int(product.partition("/")[2].partition(".")[0]) < MIN_VERSION:
            self.close()
            raise InputError(
                f"{program} is {product}, and browser games need version {MIN_VERSION} or later."
            )

    def send(self, method: str, session: str | None = None, **params: Any) -> int:
        number = next(self._ids)
        message = {"id": number, "method": method, "params": params}
        if session:
            message["sessionId"] = session
        unsent = memoryview(json.dumps(message).encode() + b"\0")
        with contextlib.suppress(OSError):  # if the browser has died, `receive` reports it
            while unsent:
                unsent = unsent[self._out.write(unsent) :]
        return number

    def receive(self, number: int | str, seconds: float) -> Any:
        """Returns the reply to the call with that number, or the next event with that name."""
        deadline = time.monotonic() + seconds
        while number not in self._replies:
            try:
                raw = self._messages.get(timeout=max(0, deadline - time.monotonic()))
            except queue.Empty:
                raise PageLostError("hang", "the page stopped answering") from None
            if raw is None:
                self._messages.put(None)
                raise PageLostError("crash", "the browser died")
            message = json.loads(raw)
            if message.get("method") in ("Inspector.targetCrashed", "Inspector.detached"):
                raise PageLostError("crash", "the page crashed")
            self._replies[message.get("id") or message["method"]] = message
        reply = self._replies.pop(number)
        if "error" in reply:
            raise PageLostError("crash", f"the page was lost: {reply['error']['message']}")
        return reply.get("result", reply.get("params"))

    def call(self, method: str, session: str | None = None, **params: Any) -> Any:
        return self.receive(self.send(method, session, **params), 60)

    def close(self) -> None:
        processes = []
        with contextlib.suppress(psutil.NoSuchProcess):
            processes = [self._process, *self._process.children(recursive=True)]
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes[:1], timeout=5)
        self._out.close()
        self._user_data.cleanup()


def _start_failure(program: str, log: str) -> Exception:
    if any(failure in log for failure in _SANDBOX_FAILURES):
        return InputError(
            f"{program} cannot start its sandbox. Ubuntu 23.10 and later, and many containers, restrict it. "
            "On Ubuntu, use Google Chrome's .deb package, which is allowed one. "
            f"If you trust the game, you can instead run it without a sandbox: set {SANDBOX_VARIABLE}=off."
        )
    return OSError(f"{program} did not start. {' '.join(log.strip().splitlines()[-2:])}")


def _spawn(command: list[str], reading: int, writing: int, log: Path) -> int:
    """Starts Chromium in its own process group, so that Ctrl-C does not reach it, and returns its ID."""
    if sys.platform == "win32":
        import msvcrt
        import subprocess

        handles = [msvcrt.get_osfhandle(each) for each in (reading, writing)]
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        with log.open("wb") as file:
            return subprocess.Popen(
                [*command, f"--remote-debugging-io-pipes={handles[0]},{handles[1]}"],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles}),
                creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,
            ).pid
    # Chromium expects the pipes as 3 and 4. They go by way of 0 and 1, since ours may be 3 or 4 already.
    moves = [(os.POSIX_SPAWN_DUP2, *pair) for pair in ((reading, 0), (writing, 1), (0, 3), (1, 4))]
    files = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, str(log), os.O_WRONLY | os.O_CREAT, 0o600),
        (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    return os.posix_spawn(command[0], command, os.environ, file_actions=[*moves, *files], setpgroup=0)


def _read_messages(pipe: int, messages: "queue.SimpleQueue[bytes | None]") -> None:
    """Queues the pipe's messages, which each end with a zero byte, and then None when it closes."""
    parts: list[bytes] = []
    with os.fdopen(pipe, "rb", buffering=0) as file, contextlib.suppress(OSError):
        while chunk := file.read(2**16):
            *ends, rest = chunk.split(b"\0")
            for end in ends:
                messages.put(b"".join([*parts, end]))
                parts.clear()
            parts.append(rest)
    messages.put(None)
