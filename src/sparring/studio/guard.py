"""Keeps other sites out. Any page that the user visits can send requests to this machine."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BYTES = 2**24
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-ancestors 'none'"
)


class Guard:
    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Content-Security-Policy", _POLICY)
                headers.update({"X-Content-Type-Options": "nosniff", "Cache-Control": "no-cache"})
            await send(message)

        if refusal := self._refusal(scope):
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            else:
                await PlainTextResponse(*refusal)(scope, receive, send)
        else:
            await self._app(scope, receive, send_with_policy)

    def _refusal(self, scope: Scope) -> tuple[str, int] | None:
        headers = Headers(scope=scope)
        host, origin, only_reads = headers.get("host"), headers.get("origin"), scope.get("method") == "GET"
        site = headers.get("sec-fetch-site", "none")
        is_foreign = site not in ("same-origin", "none") and scope["path"] != "/"
        has_bad_origin = origin != f"http://{host}" and (origin or not only_reads)
        if host not in self._hosts or is_foreign or has_bad_origin:
            return "The studio answers only its own page, at 127.0.0.1 or localhost.", 403
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BYTES:
            return f"That is too large. The studio takes up to {MAX_BYTES >> 20} MB.", 413
        return None
