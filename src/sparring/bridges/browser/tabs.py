"""A running browser that divides the copies of one game among tabs, each in its own process."""

import atexit
import base64
import io
import json
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import numpy as np
from PIL import Image

from sparring.bridges.browser.chromium import Chromium, PageLostError
from sparring.bridges.browser.file_server import COOKIE, OWN_PAGE, FileServer
from sparring.bridges.browser.profile import ProfileFile
from sparring.core.arrays import Array

SPARE_SECONDS = 10
PLAYING_SCRIPTS = ("hooks", "helpers", "drawn_text", "readings", "pointer", "controls")
"""These read a game and press its keys. An exported bot has them too."""
_SCRIPTS = (
    *PLAYING_SCRIPTS,
    "clock",
    "shims",
    "painting",
    "copy",
    "screen",
    "trials",
    "survey",
    "candidates",
    "host",
)
# This fails in the top page, and in other sites' frames.
_FIRST_SCRIPT = "try { top.adoptFrame(window) } catch {}"


@dataclass(frozen=True)
class Launch:
    """A browser's launch configuration. Games with equal launches can reuse one browser."""

    program: str
    folder: Path | None
    setup: str
    """The configuration of host.js, as JSON."""
    profile: str


def page_script(name: str) -> str:
    return resources.files(__package__).joinpath("page", f"{name}.js").read_text(encoding="utf-8")


class Tabs:
    def __init__(self, launch: Launch, file: ProfileFile) -> None:
        self.launch, self._file, self._setup = launch, file, json.loads(launch.setup)
        self._sessions: dict[int, str] = {}
        self._sizes: dict[int, tuple[int, int]] = {}
        self._minimised: dict[int, int] = {}
        self.loads = 0
        self._browser = Chromium(launch.program, self._setup["is_visible"])
        profile = file.profile
        self._server, self._address = None, profile.url or ""
        if launch.folder is not None:
            self._server = FileServer(launch.folder, profile.html)
            self._address = self._server.address(OWN_PAGE if profile.html else profile.page)

    def ask(
        self, method: str, arguments_by_tab: Mapping[int, Sequence[Any]], seconds: float
    ) -> dict[int, Any]:
        """Calls a method of host.js in several tabs at once, each with its own arguments."""
        request_ids = {
            tab: self._browser.send(
                "Runtime.evaluate",
                self._session(tab),
                expression=f"host.answer({method!r}, JSON.parse({json.dumps(json.dumps(arguments))}))",
                awaitPromise=True,
            )
            for tab, arguments in arguments_by_tab.items()
        }
        replies = {tab: self._browser.receive(number, seconds) for tab, number in request_ids.items()}
        return {tab: self._parse_reply(reply) for tab, reply in replies.items()}

    def render(
        self,
        copies_by_tab: Mapping[int, Sequence[int]],
        view: Any,
        size: Sequence[int] | None,
        seconds: float,
    ) -> list[Array]:
        """Returns a screenshot of one element for each copy in turn, at `size` or its own size."""
        for tab in self._minimised.keys() & copies_by_tab.keys():
            window = self._minimised.pop(tab)
            self._browser.call("Browser.setWindowBounds", windowId=window, bounds={"windowState": "normal"})
        sizes = self.ask(
            "show", {tab: [copies, view, size] for tab, copies in copies_by_tab.items()}, seconds
        )
        request_ids = []
        for tab, (width, height) in sizes.items():
            clip = {"x": 0, "y": 0, "width": width, "height": height * len(copies_by_tab[tab]), "scale": 1}
            self._resize(tab, width, clip["height"])
            session = self._session(tab)
            request_ids.append(
                self._browser.send("Page.captureScreenshot", session, clip=clip, optimizeForSpeed=True)
            )
        pictures: list[Array] = []
        for number, copies in zip(request_ids, copies_by_tab.values(), strict=True):
            stack = Image.open(io.BytesIO(base64.b64decode(self._browser.receive(number, seconds)["data"])))
            pictures += np.split(np.asarray(stack.convert("RGB")), len(copies))
        self.ask("unstack", dict.fromkeys(copies_by_tab, ()), seconds)
        return pictures

    def call(self, tab: int, method: str, **parameters: Any) -> Any:
        """Calls a method of the DevTools protocol in a tab."""
        return self._browser.call(method, self._session(tab), **parameters)

    def terminate_script(self, tab: int) -> None:
        self._browser.receive(self._browser.send("Runtime.terminateExecution", self._session(tab)), 2)

    def is_stale(self) -> bool:
        """Returns whether the game's files have changed since the browser read them."""
        return self._server is not None and self._server.has_changed()

    def close(self) -> None:
        self._browser.close()
        if self._server is not None:
            self._server.close()

    def _parse_reply(self, reply: dict[str, Any]) -> Any:
        if "exceptionDetails" in reply:
            raise PageLostError("crash", f"the page broke its controls: {reply['result'].get('description')}")
        answer = json.loads(reply["result"]["value"])
        if "fault" in answer:
            raise self._file.fault(answer["place"], answer["fault"])
        return answer["value"]

    def _session(self, tab: int) -> str:
        if tab in self._sessions:
            return self._sessions[tab]
        call, (width, height) = self._browser.call, self._setup["window"]
        context = call("Target.createBrowserContext")["browserContextId"]  # which gets its own process
        call("Browser.setDownloadBehavior", behavior="deny", browserContextId=context)
        window = {"width": width, "height": height + 100, "newWindow": True}
        target = call("Target.createTarget", url="about:blank", browserContextId=context, **window)
        session = call("Target.attachToTarget", targetId=target["targetId"], flatten=True)["sessionId"]
        self._sessions[tab] = session
        call("Inspector.enable", session)
        call("Page.enable", session)
        call("Page.setBypassCSP", session, enabled=True)
        call("Page.addScriptToEvaluateOnNewDocument", session, source=_FIRST_SCRIPT)
        if self._server is not None:
            secret = {"name": COOKIE, "value": self._server.secret, "httpOnly": True, "path": "/"}
            call("Network.setCookie", session, url=self._address, **secret)
        # A top page of our own at the game's origin, which lets it reach into the game's frames.
        top = urljoin(self._address, "/sparring-top")
        call("Fetch.enable", session, patterns=[{"urlPattern": "*/sparring-top"}])
        navigation = self._browser.send("Page.navigate", session, url=top)
        request = self._browser.receive("Fetch.requestPaused", 60)["requestId"]
        headers, body = [{"name": "Content-Type", "value": "text/html"}], base64.b64encode(b"<body>").decode()
        response = {"responseCode": 200, "responseHeaders": headers, "body": body}
        call("Fetch.fulfillRequest", session, requestId=request, **response)
        self._browser.receive(navigation, 60)
        call("Fetch.disable", session)
        setup = json.dumps(self._setup | {"address": self._address})
        code = "\n".join([*map(page_script, _SCRIPTS), f"window.host = await Host.open({setup});"])
        expression = f"(async () => {{'use strict';\n{code}}})()"
        reply = call("Runtime.evaluate", session, expression=expression, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        if self._setup["is_hidden"]:  # until a screenshot is wanted
            window_id = call("Browser.getWindowForTarget", targetId=target["targetId"])["windowId"]
            self._minimised[tab] = window_id
            call("Browser.setWindowBounds", windowId=window_id, bounds={"windowState": "minimized"})
        return session

    def _resize(self, tab: int, width: int, height: int) -> None:
        """Enlarges the tab to at least this size. It never shrinks, since each change costs a frame."""
        before = self._sizes.get(tab, tuple(self._setup["window"]) if self._setup["is_visible"] else (0, 0))
        self._sizes[tab] = width, height = max(width, before[0]), max(height, before[1])
        if (width, height) != before:
            metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            self._browser.call("Emulation.setDeviceMetricsOverride", self._session(tab), **metrics)


class _BrowserCache:
    """Keeps the last browser for a moment. One command makes many games, and a browser is slow to start."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tabs: Tabs | None = None
        self._timer = threading.Timer(0, self.drop)
        atexit.register(self.drop)

    def take(self, launch: Launch | None) -> Tabs | None:
        with self._lock:
            self._timer.cancel()
            tabs, self._tabs = self._tabs, None
        if tabs is not None and (tabs.launch != launch or tabs.is_stale()):
            tabs.close()
            return None
        return tabs

    def keep(self, tabs: Tabs) -> None:
        self.drop()
        with self._lock:
            self._tabs, self._timer = tabs, threading.Timer(SPARE_SECONDS, self.drop)
            self._timer.daemon = True
            self._timer.start()

    def drop(self) -> None:
        self.take(None)


SPARE = _BrowserCache()
