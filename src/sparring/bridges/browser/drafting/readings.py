"""Picks a game's score, ending and numbers from among the values that were watched in play."""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

MAX_NUMBERS, MAX_LISTS, NEAREST, MAX_GRID_CELLS = 24, 2, 4, 512
MIN_PLAY_STEPS, MIN_ENDED_STEPS, MAX_RESPONSE_STEPS = 5, 8, 20

_SCORE = re.compile(r"score|points|pts", re.IGNORECASE)
_NOT_SCORE = re.compile(
    r"best|high|\bhi\b|hi_?s|max|top|record|last|prev|time|fps|li[fv]e|level|health|move|turn|tries|attempt|shot|death",
    re.IGNORECASE,
)
_WEALTH = re.compile(r"coin|gold|gem|money|cash|star|kill", re.IGNORECASE)
_OPPONENT = re.compile(r"ai|cpu|com|enemy|opponent|bot|right|2|1\]", re.IGNORECASE)
_ENDED = re.compile(
    r"(?:^|game|is|has|_)(?:over|end(?:ed)?|finished|done|dead|died|lost|crashed|won)$", re.IGNORECASE
)
_PLAYING = re.compile(r"(?:playing|running|alive|start(?:ed)?|in_?game|active)$", re.IGNORECASE)
_ENDED_STATE = re.compile(r"over|(?:\b|_)end|lose|lost|\bwin|\bwon|finish|dead", re.IGNORECASE)
_MOTION = re.compile(r"^_?[dv]?[xy]$|[a-z][XY]$|(?i:vel|speed|^rot|angle|^dir)")


class Choice(NamedTuple):
    reading: str | dict[str, str]
    """As a profile has it."""
    is_observed: bool


@dataclass
class Candidate:
    """A reading with its values in each episode. The first episode had no input."""

    key: str
    episodes: list[list[Any]]

    def __post_init__(self) -> None:
        self.source: dict[str, str] = json.loads(self.key)
        self.kind, self.path = self.source.pop("kind", None), self.source.get("js", "")
        self.name = self.source.pop("label", None) or re.sub(r"\[\d+\]", "", self.path).rpartition(".")[2]
        self.reading = self.path or self.source
        self.depth = self.path.count(".") + self.path.count("[") if self.path else 9

    @property
    def is_numeric(self) -> bool:
        """Whether it starts as a number or a boolean in every episode, and is never text."""
        has_text = any(isinstance(value, str) for values in self.episodes for value in values)
        return not (self.kind or has_text) and all(None not in values[:1] for values in self.episodes)

    @property
    def varies(self) -> bool:
        return any(len(set(values)) > 1 for values in self.episodes)

    def cut(self, lengths: Sequence[int | None]) -> "Candidate":
        return Candidate(
            self.key, [values[:length] for values, length in zip(self.episodes, lengths, strict=True)]
        )


class Ending(NamedTuple):
    rank: tuple[int, int]
    reading: str | dict[str, str]
    key: str
    test: Callable[[Any], bool]

    def step_in(self, values: Sequence[Any]) -> int | None:
        return next((step for step, value in enumerate(values) if self.test(value)), None)


def find_ending(candidates: Sequence[Candidate]) -> Ending | None:
    """Returns the likeliest condition that was false in play, became true, and was followed by no gain."""
    scores = [each for each in candidates if _is_named_score(each) and each.varies]
    valid = [
        ending
        for candidate in candidates
        for ending in _endings(candidate)
        if _is_final(ending, candidate, scores)
    ]
    return min(valid, key=lambda ending: ending.rank, default=None)


def _endings(candidate: Candidate) -> Iterator[Ending]:
    path, name, key, depth = candidate.path, candidate.name, candidate.key, candidate.depth
    values = {value for episode in candidate.episodes for value in episode} - {None}
    if "contains" in candidate.source:
        yield Ending((1, 0), candidate.source, key, bool)
    if not path or "[" in path or candidate.kind:
        return
    for value in values:
        if isinstance(value, str) and _ENDED_STATE.search(value):
            yield Ending(
                (0 if "dead" not in value.lower() else 2, depth),
                f"{path} === {json.dumps(value)}",
                key,
                _equals(value),
            )
    if values and values <= {0, 1} and _ENDED.search(name):
        yield Ending(
            (0 if re.search("over|end|finish|done", name, re.IGNORECASE) else 2, depth),
            f"!!{path}",
            key,
            bool,
        )
    if values <= {0, 1} and _PLAYING.search(name):
        yield Ending((3, depth), f"!{path}", key, _equals(False))
    if re.search("lives$", name, re.IGNORECASE) and candidate.is_numeric and min(values, default=1) <= 0:
        yield Ending((4, depth), f"{path} <= {min(values)}", key, _equals(min(values)))


def _equals(wanted: Any) -> Callable[[Any], bool]:
    return lambda value: bool(value == wanted)


def _is_final(ending: Ending, candidate: Candidate, scores: Sequence[Candidate]) -> bool:
    steps = [ending.step_in(values) for values in candidate.episodes]
    if all(step is None for step in steps) or any(
        step is not None and step < MIN_PLAY_STEPS for step in steps
    ):
        return False
    if ending.rank[0] <= 1:  # its name says enough
        return True
    for episode, (step, values) in enumerate(zip(steps, candidate.episodes, strict=True)):
        if step is None:
            continue
        length = next(
            (later for later in range(step, len(values)) if not ending.test(values[later])), len(values)
        )
        if length < len(values) and (episode == 0 or length - step < MIN_ENDED_STEPS):
            return False
        if any(_gain(score.episodes[episode][step + 2 : length]) > 0 for score in scores):
            return False
    return True


def guess_ending(
    candidates: Sequence[Candidate], score: Choice | None, says_game_over: bool, canvas: str | None
) -> Choice | None:
    """Returns a condition that would end a game whose end was never seen."""
    for candidate in candidates:
        if (
            score
            and candidate.reading == score.reading
            and candidate.path
            and any(map(_falls_to_start, candidate.episodes))
        ):
            return Choice(f"sparring.fell({candidate.path})", True)
    named = [
        ending
        for each in candidates
        for ending in _endings(each)
        if ending.rank[0] == 0 and not each.varies and not any(map(ending.test, each.episodes[0][:1]))
    ]
    if named:
        return Choice(min(named, key=lambda ending: ending.rank).reading, False)
    source = {"canvas": canvas} if canvas else {"text": "body"}
    return Choice(source | {"contains": "game over"}, False) if says_game_over else None


def _falls_to_start(values: Sequence[Any]) -> bool:
    return any(
        later == values[0] and (earlier or 0) > (later or 0) for earlier, later in itertools.pairwise(values)
    )


def find_score(candidates: Sequence[Candidate]) -> Choice | None:
    """Prefers what rose in play to what is only named a score, and a variable to a number on screen."""
    named = [each for each in candidates if _is_named_score(each)]
    shown = [each for each in candidates if _is_shown_count(each)]
    rising = [
        [each for each in group if any(_gain(values) > 0 for values in each.episodes)]
        for group in (named, shown)
    ]
    unseen = [each for each in named if not each.path], shown, named
    for group in (*rising, *unseen):
        if not group:
            continue
        best = min(group, key=lambda each: (each.depth, len(each.name)))
        is_observed = group is rising[0] or (group is rising[1] and bool(_WEALTH.search(best.name)))
        rival = next((each for each in named if _are_rivals(best, each)), None)
        if rival is None:
            return Choice(best.reading, is_observed)
        ours, theirs = sorted(
            [best, rival], key=lambda each: (_gain(each.episodes[0]), bool(_OPPONENT.search(each.path[-12:])))
        )
        return Choice(f"{ours.path} - {theirs.path}", is_observed)
    return None


def _is_number(candidate: Candidate) -> bool:
    values = [value for episode in candidate.episodes for value in episode if value is not None]
    return (
        not candidate.kind
        and "contains" not in candidate.source
        and bool(values)
        and all(type(value) in (int, float) for value in values)
    )


def _is_named_score(candidate: Candidate) -> bool:
    return (
        bool(_SCORE.search(candidate.name))
        and not _NOT_SCORE.search(candidate.name)
        and _is_number(candidate)
    )


def _is_shown_count(candidate: Candidate) -> bool:
    """Returns whether it is a number on screen that starts at 0 and never falls."""
    if candidate.path or _NOT_SCORE.search(candidate.name) or not _is_number(candidate):
        return False
    return all(not any(values[:1]) and _never_falls(values) for values in candidate.episodes)


def _never_falls(values: Sequence[Any]) -> bool:
    numbers = [value for value in values if value is not None]
    return numbers == sorted(numbers)


def _are_rivals(one: Candidate, other: Candidate) -> bool:
    """Two scores are the sides' own if their names differ only in a number, or in words for a player."""
    sides = re.compile(
        r"\d|player|user|human|left|right|enemy|opponent|computer|cpu|com|ai|bot|_", re.IGNORECASE
    )
    are_alike = sides.sub("", one.path).lower() == sides.sub("", other.path).lower()
    return bool(one.path) and are_alike and one.episodes != other.episodes


def _gain(values: Sequence[Any]) -> float:
    numbers = [value for value in values if value is not None]
    return float(max(numbers) - numbers[0]) if numbers else 0.0


def find_numbers(candidates: Sequence[Candidate]) -> tuple[list[str], str | None]:
    """Returns JavaScript for each part of the game's state, and for the player's position.

    The first two episodes have one seed, so a value that the inputs control soon differs between them.
    """
    changing = [each for each in candidates if each.path and each.varies]
    scalars = [each for each in changing if each.is_numeric and _is_state(each)]
    scalars.sort(key=lambda each: (_first_difference(each), each.depth))
    by_values: dict[str, Candidate] = {}
    for each in scalars:
        by_values.setdefault(repr(each.episodes), each)
    controlled = [each for each in by_values.values() if _first_difference(each) < MAX_RESPONSE_STEPS]
    if not controlled:
        return [], None
    paths = {each.path for each in candidates if each.is_numeric}
    pairs = (
        [each.path[:-1] + axis for axis in ("XY" if each.path[-1].isupper() else "xy")]
        for each in controlled
        if each.path[-1] in "xyXY" and not re.search(r"\b[dv][xy]$|(?i:vel|acc|speed|dir)", each.path)
    )
    position = next((pair for pair in pairs if set(pair) <= paths), None)
    player = f"{{ x: {position[0]}, y: {position[1]} }}" if position else "null"
    if position and position[0].endswith(".x"):
        player = position[0].removesuffix(".x")
    parts = [each.path for each in by_values.values()][:MAX_NUMBERS]
    groups = sorted((each for each in changing if each.kind), key=lambda each: each.depth)
    # The player's own lists, such as its bullets, would crowd out what it has to avoid.
    own = [each.path for each in groups if each.kind == "list" and each.path.startswith(f"{player}.")]
    distinct = {repr(each.episodes): each for each in reversed(groups) if each.path not in own}
    heading = next((_in_radians(each) for each in controlled if _is_heading(each, player)), "")
    for each in list(distinct.values())[::-1][:MAX_LISTS]:
        if each.kind == "list":
            items = each.path + "".join(f".filter((item) => !{path}.includes(item))" for path in own[:1])
            parts.append(f"...sparring.nearest({items}, {player}, {NEAREST}{heading})")
            continue
        sizes = [value.split()[:2] for values in each.episodes for value in values if value]
        rows, columns = np.array(sizes, int).max(axis=0)
        if 0 < rows * columns <= MAX_GRID_CELLS:
            parts.append(f"...sparring.grid({each.path}, {rows}, {columns})")
    return parts, f"[{', '.join(position)}]" if position else None


def _is_heading(candidate: Candidate, player: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(player)}\.(rot|rotation|angle|heading)", candidate.path))


def _in_radians(heading: Candidate) -> str:
    """Returns a further argument for `nearest`. An angle that turns by over 1 in a step is in degrees."""
    changes = np.abs(np.diff([value or 0 for value in heading.episodes[1]]))
    return f", {heading.path}{' * Math.PI / 180' if np.median(changes[changes > 0]) > 1 else ''}"


def _is_state(candidate: Candidate) -> bool:
    """Clocks and counters only grow, and say nothing of what to do."""
    only_grows = all(_never_falls(values) for values in candidate.episodes)
    is_plain = candidate.depth == 0 and not re.search(
        "time|frame|last|now|fps|^[ijn]$", candidate.name, re.IGNORECASE
    )
    return bool(_MOTION.search(candidate.name) or (is_plain and not only_grows)) and not _SCORE.search(
        candidate.name
    )


def _first_difference(candidate: Candidate) -> float:
    pairs = zip(*candidate.episodes[:2], strict=False)
    return next((step for step, (idle, played) in enumerate(pairs) if idle != played), np.inf)
