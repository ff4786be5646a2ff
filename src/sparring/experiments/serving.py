"""`serve`: serves games over the TCP protocol of the 2019 thesis."""

import asyncio
import contextlib
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sparring.api.protocols import Incident, ReportsIncidents, Servable
from sparring.bridges.tcp.protocol import MAX_KEYS
from sparring.bridges.tcp.served_game import ServedGame, Timing
from sparring.bridges.tcp.server import GameServer, allowed_addresses, is_loopback, run_servers
from sparring.core.errors import InputError, require_count, require_seed
from sparring.core.rng import Stream, spawn
from sparring.core.settings import refuse_unknown
from sparring.experiments.setup import complete_game_settings
from sparring.play.players import PlayerRef, require_two_teams
from sparring.runs.folder import PathLike
from sparring.runs.stored_games import find_game

PORT = 5005
MAX_GAMES = 64
TIMEOUT_SECONDS = 30
TICK_MS = 20
"""In real time, how soon a key takes effect."""


def serve(
    game: str,
    *,
    port: int = PORT,
    games: int = 1,
    lockstep: bool = False,
    opponent: PathLike | None = None,
    listen: str = "127.0.0.1",
    allow: Sequence[str] = (),
    preset: str | None = None,
    settings: Mapping[str, Any] = {},
    seed: int = 0,
    ready: Callable[[], None] = lambda: None,
    on_incident: Callable[[Incident], None] = lambda incident: None,
    stop: threading.Event | None = None,
) -> None:
    """Serves until `stop` is set, or Ctrl-C. Game i has its seats on port + 2i and the port after."""
    require_seed(seed)
    require_count("games", games, maximum=MAX_GAMES)
    require_count("port", port, maximum=2**16 - 2 * games)
    if bool(allow) == is_loopback(listen) and not (allow and all(map(is_loopback, allow))):
        raise InputError(
            "to serve other machines, give both --listen ADDRESS and --allow NAME for each of them."
        )
    factory, allowed = find_game(game), allowed_addresses(allow)
    refuse_unknown(settings, factory.settings_type)
    game_settings = complete_game_settings(factory, preset, settings)
    game_settings = game_settings.model_copy(update=factory.served_settings)
    if (decision_ms := factory.decision_ms(game_settings)) is None:
        raise InputError(f"only fight and browser games can be served, not {factory.name}.")
    timing = Timing(None if lockstep else min(TICK_MS, decision_ms), decision_ms, TIMEOUT_SECONDS)
    tick_settings = {"decision_ms": timing.tick_ms or decision_ms}
    if steps := getattr(game_settings, "max_steps", None):
        tick_settings["max_steps"] = steps * decision_ms // tick_settings["decision_ms"]
    game_settings = game_settings.model_copy(update=tick_settings)
    player_ref, servers = None if opponent is None else PlayerRef(opponent), []
    with contextlib.ExitStack() as stack:
        for index, game_seed in enumerate(spawn(seed, Stream.GAME, games)[:, None]):
            instance = stack.enter_context(factory.make_for_display(game_settings))
            assert isinstance(instance, Servable)  # as is every game that has a clock
            if isinstance(instance, ReportsIncidents):
                instance.on_incident = on_incident
            if not instance.spec.actions.is_discrete:
                raise InputError(f"the protocol has only keys, and {factory.name} has a pointer.")
            if any(key >= MAX_KEYS for keys in instance.key_lists for key in keys):
                raise InputError(
                    f"the protocol has a digit for each key, and {factory.name} has over {MAX_KEYS}."
                )
            if player_ref is not None:
                require_two_teams(factory, instance)
            player = player_ref.make_for(factory, instance) if player_ref else None
            served = ServedGame(instance, timing, game_seed, player, games - index - 1)
            instance.broadcast(False)  # compiles before any client waits
            servers.append(GameServer(served, not instance.is_compiled, allowed))
        asyncio.run(run_servers(servers, listen, port, ready, stop or threading.Event()))
