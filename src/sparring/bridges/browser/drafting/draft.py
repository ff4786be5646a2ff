"""`browser init`: watches a page, and writes what it has learned as a profile."""

import contextlib
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sparring.bridges.browser.drafting.experiments import STEP_MS, Experimenter, Input
from sparring.bridges.browser.drafting.inputs import (
    CONTEXT_STEPS,
    Inputs,
    find_inputs,
    find_more_keys,
    random_play,
)
from sparring.bridges.browser.drafting.profile_text import Draft, quoted
from sparring.bridges.browser.drafting.readings import (
    Candidate,
    Choice,
    Ending,
    find_ending,
    find_numbers,
    find_score,
    guess_ending,
)
from sparring.bridges.browser.drafting.start import IDLE, LOADING_STEPS, find_start, in_turn
from sparring.bridges.browser.launches import PlayOptions
from sparring.bridges.browser.profile import ProfileFile
from sparring.bridges.browser.settings import PageSettings
from sparring.bridges.browser.trials import PageTrials
from sparring.core.errors import InputError
from sparring.core.io.files import new_file, write_text
from sparring.core.progress import Progress, Watcher, ignore

IDLE_STEPS, PLAYED_STEPS, STILL_STEPS = 2500, 1000, 80
MIN_EPISODES, MAX_EPISODES, WATCHING_SECONDS = 3, 24, 6
SLOW_SECONDS = 20
"""A game that has taken longer to get so far has its other keys tried once, and not twice."""
_IDLE_SHARES = (0.2, 0.7, 0.0, 0.8, 0.6)
NO_WEBGL, _TASK = "webgl = false", "Watching the game"
_NO_PAGE = "If the game has none, write an index.html that loads and starts it."


def browser_init(
    game: str | os.PathLike[str],
    to: str | os.PathLike[str] = "profile.toml",
    *,
    settings: Mapping[str, Any] = {},
    overwrite: bool = False,
    watcher: Watcher = ignore,
) -> Path:
    """Tries inputs on a game's folder, page or URL, and writes a profile from what they do."""
    path = new_file(Path(to), overwrite)
    folder, location = locate_page(game)
    page_settings = PageSettings.read_all({**settings, "folder": folder and str(folder)})
    draft = observe(location, page_settings, watcher)
    write_text(
        path, (f"folder = {quoted(_path_from(path.parent, folder))}\n" if folder else "") + draft.text()
    )
    return path


def locate_page(game: str | os.PathLike[str]) -> tuple[Path | None, str]:
    """Returns the folder of a game that is not at a URL, and the line of a profile that names its page."""
    source = Path(game).expanduser()
    if "://" in str(game):
        return None, f"url = {quoted(str(game))}"
    if not source.exists():
        raise InputError(f"{game} does not exist. Name the game's folder, its page or its URL.")
    folder, page = (source, "index.html") if source.is_dir() else (source.parent, source.name)
    if not (folder / page).is_file():
        raise InputError(f"{folder} has no index.html. Name the game's page itself. {_NO_PAGE}")
    if source.suffix.lower() in (".js", ".mjs"):
        raise InputError(f"{game} is a script, not a page. {_NO_PAGE}")
    return folder, f"page = {quoted(page)}"


def observe(
    location: str, settings: PageSettings, watcher: Watcher, watching_seconds: float = WATCHING_SECONDS
) -> Draft:
    """Random play is watched for at most `watching_seconds`, for a gain and an ending."""
    began = time.monotonic()
    watcher(Progress(_TASK, 1, 4, "how it starts"))
    with contextlib.ExitStack() as stack:
        experimenter = stack.enter_context(_experimenter(f"{location}\n{NO_WEBGL}", settings))
        trial = experimenter.play(IDLE[:10])
        if trial.signatures and (survey := _survey(experimenter))["asks_for_webgl"]:
            is_blank = not survey["canvas"] or trial.pictures is None or not np.ptp(trial.pictures[-1])
            if is_blank or trial.faults or re.search("webgl", trial.texts[-1], re.IGNORECASE):
                experimenter.trials.close()
                experimenter = stack.enter_context(_experimenter(location, settings))
                trial = experimenter.play(IDLE[:10])
            else:
                location += f"\n{NO_WEBGL}  # The game also draws without it, and is quicker so."
        if not trial.signatures:  # it hangs, or ends at once
            return Draft(location, {}, (), Inputs())
        survey, inputs = _survey(experimenter), Inputs()
        if experimenter.is_repeatable(IDLE):
            find_start(experimenter, survey)
            experimenter.trials.play(0, experimenter.actions(IDLE[:5]))
            survey = _survey(experimenter)
            watcher(Progress(_TASK, 2, 4, "what each input does"))
            inputs = find_inputs(experimenter, survey)
        watcher(Progress(_TASK, 3, 4, "its score and its ending"))
        draft, known = Draft(location, survey, experimenter.prefix, inputs), len(inputs.keys)
        ending = _find_readings(experimenter, draft, watching_seconds)
        seeds = (1,) if time.monotonic() - began > SLOW_SECONDS else (1, 2)
        for seed in seeds if inputs.playing else ():
            context = random_play(inputs.playing, CONTEXT_STEPS, seed)
            end = _ending_step(experimenter, ending, in_turn((None,), context), seed)
            find_more_keys(experimenter, inputs, context[:end], seed)
        if len(inputs.keys) > known and not (draft.score and draft.score.is_observed):
            _find_readings(experimenter, draft, watching_seconds)
        return draft


@contextlib.contextmanager
def _experimenter(location: str, settings: PageSettings) -> Iterator[Experimenter]:
    file = ProfileFile(
        f'{location}\nsettle_ms = 0\nobservation.pixels = "body"\nseat.keys = ["a"]', "the page"
    )
    options = PlayOptions(STEP_MS, taps=False, numbers=False, pixels=None, is_drafted=True)
    with contextlib.closing(PageTrials(file, settings, options)) as trials:
        yield Experimenter(trials, IDLE[: LOADING_STEPS[0]])


def _survey(experimenter: Experimenter) -> Mapping[str, Any]:
    survey: Mapping[str, Any] = experimenter.trials.ask("survey")
    experimenter.view = survey["canvas"] or "body"
    experimenter.board = survey["board"]["on"] if survey["board"] else experimenter.view
    return survey


def _find_readings(experimenter: Experimenter, draft: Draft, seconds: float) -> Ending | None:
    """Watches an episode without input, and random ones until it has seen both a gain and an ending."""
    episodes = [experimenter.watch((None,) * IDLE_STEPS, 0, max_still_steps=STILL_STEPS)]
    steps, began = PLAYED_STEPS, time.monotonic()
    for seed in range(MAX_EPISODES):
        played = random_play(draft.playing, steps, seed, _IDLE_SHARES[seed % len(_IDLE_SHARES)])
        episodes.append(experimenter.watch(played, seed, max_still_steps=STILL_STEPS))
        if len(episodes) < MIN_EPISODES:
            continue
        lengths = [len(trial.signatures) for trial, _ in episodes]
        keys = dict.fromkeys(key for _, values in episodes for key in values)
        candidates = [
            Candidate(
                key,
                [
                    values.get(key, [None] * length)
                    for (_, values), length in zip(episodes, lengths, strict=True)
                ],
            )
            for key in keys
        ]
        if ending := find_ending(candidates):
            ends = [ending.step_in(values.get(ending.key, [])) for _, values in episodes]
            candidates = [each.cut(ends) for each in candidates]
            steps = min(
                PLAYED_STEPS,
                3 * max(end or length for end, length in zip(ends[1:], lengths[1:], strict=True)),
            )
        draft.score = find_score(candidates)
        ends_itself = any(trial.is_over for trial, _ in episodes)
        has_seen_all = (ending or ends_itself) and draft.score and draft.score.is_observed
        if has_seen_all or time.monotonic() - began > seconds:
            break
    draft.numbers, draft.position = find_numbers(candidates)
    if ending:
        draft.over = Choice(ending.reading, True)
        _leave_out_restarts(experimenter, draft.inputs, ending)
    elif ends_itself:  # a page that loads itself again has ended in any case
        draft.over = Choice("sparring.dialog", True)
    else:
        draft.over = guess_ending(
            candidates, draft.score, draft.survey["says_game_over"], draft.survey["canvas"]
        )
    return ending


def _leave_out_restarts(experimenter: Experimenter, inputs: Inputs, ending: Ending) -> None:
    for key, experiment in list(inputs.keys.items()):
        effect = experimenter.first_effect(experiment) or 0
        if effect > 2 and _ending_step(experimenter, ending, experiment.control[:effect], experiment.seed):
            del inputs.keys[key]
            inputs.left_out[key] = "works only once the game is over"


def _ending_step(
    experimenter: Experimenter, ending: Ending | None, played: Sequence[Input], seed: int
) -> int | None:
    return ending and ending.step_in(experimenter.watch(played, seed)[1].get(ending.key, []))


def _path_from(start: Path, folder: Path) -> str:
    """Returns the folder's path from `start`, or its full path if it is on another Windows drive."""
    try:
        return Path(os.path.relpath(folder.resolve(), start.resolve())).as_posix()
    except ValueError:
        return folder.resolve().as_posix()
