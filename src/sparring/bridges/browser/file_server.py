"""Serves a game's folder to our own browser. From `file://` its canvas could not be read."""

import http.server
import io
import secrets
import threading
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import quote, urlsplit

from sparring.core.io.files import is_shareable

OWN_PAGE = "sparring.html"
COOKIE = "sparring"


class FileServer(http.server.ThreadingHTTPServer):
    """An HTTP server on loopback that answers only a browser with its `secret` as a cookie."""

    request_queue_size = 128

    def __init__(self, folder: Path, own_page: str | None) -> None:
        self.folder, self.own_page, self.secret = folder.resolve(), own_page, secrets.token_hex(16)
        self.modified_times: dict[Path, int | None] = {}
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=str(self.folder)))
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def address(self, page: str) -> str:
        return f"http://127.0.0.1:{self.server_port}/{quote(page, safe='/?=&#')}"

    def has_changed(self) -> bool:
        return any(_modified_time(path) != modified for path, modified in list(self.modified_times.items()))

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignores the error, because browsers routinely drop requests."""


def _modified_time(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.is_file() else None


class _Handler(http.server.SimpleHTTPRequestHandler):
    server: FileServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    # Windows takes these from its registry, where they can be wrong.
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}  # noqa: RUF012

    def send_head(self) -> io.BytesIO | BinaryIO | None:
        folder, own_page = self.server.folder, self.server.own_page
        if f"{COOKIE}={self.server.secret}" not in self.headers.get("Cookie", ""):
            self.send_error(403)
            return None
        if own_page is not None and urlsplit(self.path).path == f"/{OWN_PAGE}":
            self.send_response(200)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(own_page.encode())))
            self.end_headers()
            return io.BytesIO(own_page.encode())
        path = Path(self.translate_path(self.path)).resolve()
        if is_served := is_shareable(path, folder):
            self.server.modified_times[path] = _modified_time(path)
        if is_served and path.is_file():
            return super().send_head()
        self.send_error(404)
        return None

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "max-age=86400")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass
