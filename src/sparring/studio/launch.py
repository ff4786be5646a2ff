"""Starting the studio."""

import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

import uvicorn

from sparring.core.errors import InputError, require_count
from sparring.runs.stored_games import GameName
from sparring.studio.app import make_app
from sparring.studio.boards import Boards
from sparring.studio.guard import MAX_BYTES
from sparring.studio.workspace import Workspace

PORT = 8642


def open_studio(
    *games: GameName,
    port: int = PORT,
    workspace: str | Path = ".",
    ready: Callable[[str], None] = lambda address: None,
) -> None:
    """Serves on loopback until Ctrl-C. `ready` gets its address. Port 0 takes any that is free.

    `games` are the user's own board games, to be played on the page.
    """
    require_count("port", port, minimum=0, maximum=2**16 - 1)
    folder = Workspace(Path(workspace))
    boards = Boards(folder, games)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"cannot use port {port}: {str(error.strerror).partition(' (')[0]}. Is "
            "a studio open already? Try another --port."
        ) from None
    with listener:
        port = listener.getsockname()[1]
        options: dict[str, Any] = {
            "ws_max_size": MAX_BYTES,
            "ws_per_message_deflate": False,
            "timeout_graceful_shutdown": 1,
        }
        config = uvicorn.Config(
            make_app(folder, port, boards), log_level="warning", lifespan="off", **options
        )
        ready(f"http://127.0.0.1:{port}/")
        uvicorn.Server(config).run([listener])
