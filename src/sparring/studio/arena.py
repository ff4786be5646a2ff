"""A round in the arena. The page sends each frame's time and keys, and draws what comes back."""

import secrets
from typing import Annotated, Any

import numpy as np
import pydantic
from pydantic import Field

from sparring.core.errors import InputError
from sparring.games.fight.game import Fight
from sparring.games.fight.keys import ACTIONS, KEYS, action_of_held
from sparring.games.fight.settings import FightSettings
from sparring.games.fight.tracks import first_copy_frame
from sparring.play.match import Match
from sparring.studio.ladder import Ladder, Side
from sparring.studio.rounds import FINEST_MS, start_rounds
from sparring.wrappers.seating import SeatedPlayer
from sparring.wrappers.timing import NO_ACTION

MAX_FRAME_MS = 100
"""After a longer pause the round goes on where it was."""
SHOWN_ACTIONS = 3
_SETTINGS = FightSettings.read({"decision_ms": FINEST_MS})

Held = Annotated[list[Annotated[int, Field(ge=0, lt=len(KEYS))]], Field(max_length=len(KEYS))]
"""Keys, in the order in which they went down."""


class Request(pydantic.BaseModel):
    begin: tuple[Side, Side] | None = None
    stop: bool = False
    ms: float = Field(0, ge=0, allow_inf_nan=False)
    keys: tuple[Held, Held] = ([], [])


class Arena:
    def __init__(self, ladder: Ladder) -> None:
        self._ladder = ladder
        self._match: Match | None = None
        self._held: tuple[list[int], list[int]] = [], []

    def answer(self, text: str) -> dict[str, Any]:
        request = Request.model_validate_json(text)
        if request.stop:
            return {"ending": self.close()}
        if request.begin:
            self._begin(request.begin)
        if (match := self._match) is None:
            raise InputError("no round has begun.")
        game = match.game
        assert isinstance(game, Fight)
        self._elapsed_ms += min(request.ms, MAX_FRAME_MS)
        # A new key is played at once, however short the frame, and the clock catches up afterwards.
        has_ended, is_new = False, any(request.keys) and request.keys != self._held
        self._held = request.keys
        while not has_ended and (is_new or (match.steps + 1) * FINEST_MS <= self._elapsed_ms):
            match.actions[0] = [
                action_of_held(held, fighter["move"], fighter["facing"] > 0)
                for held, fighter in zip(self._held, game.fighters[0], strict=True)
            ]
            match.step()
            self._actions.append(match.actions[0].tolist())
            has_ended, is_new = bool(match.episode_start[0]), False
        agents = {each.places.item(): each for each in match.seated} if match.steps else {}
        frame = {
            "fighters": first_copy_frame(game, has_ended),
            "seconds": (_SETTINGS.round_seconds or 0) - match.steps * FINEST_MS / 1000,
            "thoughts": [self._estimates(agents[seat]) if seat in agents else None for seat in range(2)],
        }
        if has_ended:
            frame["ending"] = self._record(
                "won" if game.won[0, 0] else "lost" if game.lost[0, 0] else "drawn"
            )
        return frame

    def close(self) -> dict[str, Any] | None:
        """Stops any round. A person who is behind has then lost it, and its record is returned."""
        if self._match is not None and isinstance(self._match.game, Fight):
            lead = self._match.game.lead[0]
            if lead and self._sides[int(lead > 0)].is_human:
                return self._record("won" if lead > 0 else "lost")
        self._match = None
        return None

    def _begin(self, sides: tuple[Side, Side]) -> None:
        self.close()
        if sides[0].is_human and sides[0].player == sides[1].player:
            raise InputError("two people need two names, or the round could not be rated.")
        self._sides, self._seed, self._elapsed_ms = sides, secrets.randbits(48), 0.0
        self._actions: list[list[int]] = []
        self._held = [], []
        players = [self._ladder.timed_player(side) for side in sides]
        # One throwaway step compiles the code before the round's clock starts.
        start_rounds(players, np.zeros(1, np.uint64), FINEST_MS).step()
        self._match = start_rounds(players, np.array([self._seed], np.uint64), FINEST_MS)

    def _record(self, outcome: str) -> dict[str, Any]:
        """Saves the round, with each action at the step at which it took effect."""
        assert self._match is not None
        actions = np.array(self._actions)
        for agent in self._match.seated:
            seat = agent.places.item()
            actions[:, seat] = np.append(np.full(agent.delay, NO_ACTION), actions[:, seat])[: len(actions)]
        self._match = None
        return self._ladder.record(self._sides, outcome, _SETTINGS, self._seed, actions.tolist())

    def _estimates(self, agent: SeatedPlayer) -> dict[str, Any]:
        chosen = np.arange(len(ACTIONS)) == agent.last_actions[0]
        value, probs = agent.player.last_estimates() or (None, chosen)
        count = 1 if value is None else SHOWN_ACTIONS
        likeliest = np.argsort(-probs.astype(np.float64), kind="stable")[:count].tolist()
        names = [" + ".join(KEYS[key] for key in ACTIONS[action]) or "wait" for action in likeliest]
        return {"value": value, "actions": list(zip(names, map(float, probs[likeliest]), strict=True))}
