"""Writes a run of a browser game as one JavaScript file, which plays the game in its own page."""

import base64
import json
from typing import Any

from torch import nn

from sparring.agents.deep.networks.encoders import Standardiser
from sparring.agents.deep.player import NetworkPlayer
from sparring.bridges.browser.factories import profile_factory
from sparring.bridges.browser.game import BrowserFactory
from sparring.bridges.browser.launches import page_setup
from sparring.bridges.browser.tabs import PLAYING_SCRIPTS, page_script
from sparring.core.errors import InputError
from sparring.play.players import PlayerRef
from sparring.runs.saved_run import SavedRun

_HEADER = """// A bot trained with sparring. Load it before the game's scripts: <script src="bot.js"></script>
// It starts the game and plays an episode. With data-manual on the tag, call sparringBot.start() yourself.
"""


def bot_script(run: SavedRun) -> str:
    game, setup = run.plan.game, run.plan.setup
    # The profile's JavaScript is copied into the file, and not run.
    factory = (
        profile_factory(game.name, game.content or "", None) if game.name.startswith("browser:") else None
    )
    if not isinstance(factory, BrowserFactory):
        raise InputError(
            f"a .js file plays the game of a browser profile, and this run's game is {game.name}."
        )
    options = factory.play_options(factory.settings_type.read(setup.game_settings))
    if not options.numbers:
        raise InputError("a .js file reads the profile's numbers, and this run learned from pixels.")
    player = PlayerRef(run.folder.path).make(run.spec, {})
    if not isinstance(player, NetworkPlayer) or player.network.settings.network:
        raise InputError("a .js file holds one of sparring's own networks, and this run has none.")
    arguments = ", ".join(
        json.dumps(part).replace("<", "\\u003c")
        for part in (page_setup(factory.file, options), _model(player))
    )
    code = "\n".join(map(page_script, (*PLAYING_SCRIPTS, "bot")))
    return f'{_HEADER}(() => {{\n"use strict";\n{code}\nlaunchBot({arguments});\n}})();\n'


def _model(player: NetworkPlayer) -> dict[str, Any]:
    network = player.network
    kinds = Standardiser | nn.Linear | nn.ReLU | nn.ELU | nn.Tanh
    return {
        "layers": [
            [type(layer).__name__, f"encoder.{name}"]
            for name, layer in enumerate(network.encoder)
            if isinstance(layer, kinds)
        ],
        "core": network.settings.memory,
        "memory_size": network.core.size,
        "counts": network.spec.actions.counts,
        "epsilon": player.epsilon,
        "weights": {
            name: base64.b64encode(tensor.numpy().astype("<f4").tobytes()).decode()
            for name, tensor in network.state_dict().items()
            if not name.startswith("critic")
        },
    }
