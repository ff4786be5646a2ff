"""Writes a draft as the TOML of a profile."""

import dataclasses
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sparring.bridges.browser.drafting.experiments import STEP_MS, Input
from sparring.bridges.browser.drafting.inputs import Inputs
from sparring.bridges.browser.drafting.readings import Choice
from sparring.bridges.browser.drafting.start import ARROWS, LETTERS

GUESSED_KEYS = (*ARROWS, "Space")
MENU_KEYS = ("Enter", "Escape", "button:1", "button:2", "button:3", "button:4")
MAX_KEYS_TO_COMBINE = 6
_GUESS = "  # A guess: "


@dataclass
class Draft:
    location: str
    """The line that names the page."""
    survey: Mapping[str, Any]
    prefix: tuple[Input, ...]
    inputs: Inputs
    score: Choice | None = None
    over: Choice | None = None
    numbers: list[str] = field(default_factory=list)
    position: str | None = None

    @property
    def playing(self) -> list[str]:
        return self.inputs.playing or list(GUESSED_KEYS)

    @property
    def keys(self) -> list[str]:
        return [name for name in self.playing if name != self.inputs.gesture] + self._unseen_arrows

    @property
    def _unseen_arrows(self) -> list[str]:
        """Beside arrows that work, those that the scripts name may only have been blocked by walls."""
        named = self.survey.get("named_keys", ()) if self.inputs.keys.keys() & set(ARROWS) else ()
        return [key for key in ARROWS if key in named and key not in self.inputs.keys | self.inputs.left_out]

    def text(self) -> str:
        return "\n".join(self._lines(self.keys, self.numbers)) + "\n"

    @property
    def likely_keys(self) -> list[str]:
        """Those that were seen to work, and those that may work further into the game."""
        likely = [*self.survey.get("named_keys", ()), *(GUESSED_KEYS if self.keys else ())]
        named = [key for key in likely if key not in (*self.inputs.left_out, *self.prefix)]
        return list(dict.fromkeys([*self.keys, *named]))

    @property
    def rare_keys(self) -> list[str]:
        """Those that pause, restart or work a menu."""
        others = [*self.inputs.left_out, *filter(None, self.prefix), *GUESSED_KEYS, *MENU_KEYS]
        return [key for key in dict.fromkeys(others) if key not in self.likely_keys]

    def playtest_text(self) -> str:
        """Returns a profile with the likely keys and then the rare, and without what is least sure."""
        sure = dataclasses.replace(self, score=self.score if self.score and self.score.is_observed else None)
        return "\n".join(sure._lines([*self.likely_keys, *self.rare_keys], [])) + "\n"

    def _lines(self, keys: Sequence[str], numbers: Sequence[str]) -> Iterator[str]:
        inputs, canvas = self.inputs, self.survey.get("canvas")
        yield self.location
        yield from self._start_lines()
        example = '{ text = "body", contains = "game over" }'
        yield _reading_line("over", self.over, "no ending was seen", example)
        if inputs.waits_for_player:
            yield "turns = true  # The game waits for the player."
            if not inputs.gesture:
                yield "idle = false"
        if not inputs.is_held:
            yield 'keys = "tap"'
        elif together := self._together():
            yield f"together = {json.dumps(together)}"
        if self.position:
            yield f"position = {quoted(self.position)}{_GUESS}these variables follow the inputs."
        if numbers:
            yield "draw = false"
        yield f"\n[observation]\npixels = {quoted(canvas or 'body')}"
        if numbers:
            parts = "".join(f"  {_without_failing(part)},\n" for part in numbers)
            yield (
                f"{_GUESS.strip()} these variables change in play. "
                "Agents learn sooner from what matters alone."
            )
            yield f"numbers = '''[\n{parts}].map((value) => value ?? 0)'''"
        else:
            yield "# Agents learn far sooner from numbers."
            yield '# numbers = "[player.x, player.y, enemy.x, enemy.y]"'
        if inputs.gesture:
            board = self.survey["board"] or {"on": canvas or "body", "grid": [12, 12]}
            does = {"tap": "click", "touch drag": "drag"}.get(inputs.gesture, inputs.gesture)
            yield f"\n[pointer]\non = {quoted(board['on'])}\ndoes = {quoted(does)}"
            yield f"grid = {board['grid']}{_GUESS}a cell should be no larger than what is aimed at."
            if does != inputs.gesture:
                yield "touch = true"
        yield "\n[[seat]]"
        unseen = self._unseen_arrows if inputs.playing else keys
        doubt = f"{_GUESS}{', '.join(unseen)} did nothing that was seen." if unseen else ""
        yield f"keys = {json.dumps(list(keys))}{doubt}"
        yield from (f"# Left out: {key}, which {reason}." for key, reason in inputs.left_out.items())
        yield _reading_line("score", self.score, "nothing named a score rose in play", '{ text = "#score" }')

    def _start_lines(self) -> Iterator[str]:
        calls = []
        for name, steps in itertools.groupby(self.prefix):
            kind, _, target = (name or "").partition(":")
            if name is None:
                calls.append(f"wait({STEP_MS * len(list(steps))})")
            elif kind == "click":
                point = f"[{target}]" if re.fullmatch(r"\d+,\d+", target) else json.dumps(target)
                calls.append(f"click({point}, {STEP_MS})")
            else:
                calls.append(f"press({json.dumps(name)}, {STEP_MS})")
        if any(self.prefix):
            yield f"start = {quoted('; '.join(f'await {call}' for call in calls))}\nsettle_ms = 0"
        else:
            yield f"settle_ms = {STEP_MS * len(self.prefix)}"

    def _together(self) -> list[list[str]]:
        """Each direction goes with each other key, so that a player can move while it fires or jumps."""
        keys = list(self.inputs.keys)
        directions = [key for key in keys if key in (*ARROWS, *LETTERS)]
        others = [key for key in keys if key in ("Space", "z", "x", "Shift", "Control")]
        return [
            list(pair) for pair in itertools.product(directions, others) if len(keys) <= MAX_KEYS_TO_COMBINE
        ]


def _reading_line(name: str, choice: Choice | None, doubt: str, example: str) -> str:
    if choice is None:
        return f"# {name} = {example}  # None was found."
    reading = choice.reading
    if not isinstance(reading, str):
        value = (
            "{ "
            + ", ".join(f"{key} = {json.dumps(text, ensure_ascii=False)}" for key, text in reading.items())
            + " }"
        )
    else:
        value = quoted(reading)
    return f"{name} = {value}" + ("" if choice.is_observed else f"{_GUESS}{doubt}.")


def _without_failing(part: str) -> str:
    """An object that was always there while we watched may be gone at other times."""
    return re.sub(r"(?<![.])(?<!sparring)\.(?=[\w$]+(?:\.[\w$]+)*$)", "?.", part)


def quoted(text: str) -> str:
    """Returns a TOML string, in single quotes if that saves escapes."""
    return (
        f"'{text}'"
        if '"' in text and "'" not in text and text.isprintable()
        else json.dumps(text, ensure_ascii=False)
    )
