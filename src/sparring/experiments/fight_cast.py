"""The agents of the 2019 study, and the training of each pair."""

import dataclasses
import shutil
import threading
import time
from dataclasses import dataclass
from typing import NamedTuple

from sparring.core.progress import ignore
from sparring.experiments.entrants import RANDOM
from sparring.experiments.lessons import Running
from sparring.experiments.saved import SavedRun, freeze
from sparring.experiments.trainer import stored_result
from sparring.experiments.training import resume_run, train
from sparring.games.fight.rewards import STYLES
from sparring.runs.folder import Folder
from sparring.runs.plans import RIVAL, SELF, FightStudyPlan

ALGORITHMS = DRQN, A3C = "drqn", "a3c"


class Team(NamedTuple):
    """Two agents that learn against each other, as player 1 and player 2, or a global one in both seats."""

    algorithm: str
    styles: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        if len(self.styles) == 1:
            return [f"{self.algorithm}-global-{self.styles[0]}"]
        pairs = enumerate((self.styles, self.styles[::-1]), start=1)
        return [
            f"{self.algorithm}-p{seat}-{own}" + f"-vs-{other}" * (own != other)
            for seat, (own, other) in pairs
        ]


# The algorithms alternate, so that both speeds are soon known.
TEAMS = [
    Team(DRQN, ("vanilla", "vanilla")),
    Team(A3C, ("vanilla", "vanilla")),
    Team(DRQN, ("aggro", "kite")),
    Team(A3C, ("aggro", "tank")),
    Team(DRQN, ("kite", "aggro")),
    Team(A3C, ("tank", "kite")),
    Team(DRQN, ("tank", "tank")),  # which the thesis planned, and had no time for
    Team(A3C, ("kite", "kite")),
    *(Team(A3C, (style,)) for style in STYLES),
]


def repeat_folder(study: Folder, repeat: int) -> Folder:
    return Folder(study.path / f"repeat-{repeat + 1}")


@dataclass
class Course:
    """One team's training in one repeat. Once it ends, only the players are kept, since replays are large."""

    plan: FightStudyPlan
    home: Folder
    team: Team
    seed: int

    @property
    def workshop(self) -> Folder:
        return Folder(self.home.path / f"training-{self.team.names[0]}")

    @property
    def players(self) -> list[Folder]:
        return [Folder(self.home.path / name) for name in self.team.names]

    @property
    def is_done(self) -> bool:
        return all(player.plan_file.exists() for player in self.players)

    def progress(self) -> tuple[float, float]:
        """The share of its budget that it has spent, and the seconds of learning that this took."""
        folder = self.players[0] if self.is_done else self.workshop
        try:
            run = SavedRun(folder.path)
            facts = run.facts if folder.checkpoint.exists() else None
        except (OSError, ValueError):  # it has not begun, or is just being cleared away
            facts = None
        if facts is None:
            return 0, 0
        return min(1, run.plan.budget.spent(facts["steps"], facts["episodes"])), facts["seconds"]


def take_course(course: Course, stop: threading.Event | None) -> None:
    plan, (algorithm, styles), workshop = course.plan, course.team, course.workshop
    if workshop.plan_file.exists():
        resume_run(workshop.path, None, None, (), {}, Running("cpu", False, ignore))
    else:
        shutil.rmtree(workshop.path, ignore_errors=True)
        settings = plan.game_settings | plan.agent_settings[algorithm] | {"reward": styles[0]}
        is_pair = len(styles) == 2
        train(
            plan.game.name,
            agent=algorithm,
            preset=plan.preset,
            settings=settings | ({"rival.reward": styles[1]} if is_pair else {"seat": None}),
            seed=course.seed,
            steps=plan.budget.steps,
            episodes=plan.budget.episodes,
            # Left to themselves, many learn only to wait for each other.
            opponent=[RIVAL if is_pair else SELF, *[RANDOM] * (plan.preset is None)],
            rival=algorithm if is_pair else None,
            out=workshop.path,
        )
    for run, folder in zip(SavedRun(workshop.path).with_rival(), course.players, strict=True):
        shutil.copytree(run.folder.replays, folder.replays, dirs_exist_ok=True)
        if result := stored_result(run):
            folder.write_result(dataclasses.replace(result, run=folder.path, rival=None).plain())
        freeze(folder, run.plan, *run.read(run.shows))
    shutil.rmtree(workshop.path)


class Forecast:
    """How long the courses will take, from each algorithm's speed so far."""

    def __init__(self, courses: list[Course]) -> None:
        self._courses, self._began = courses, time.monotonic()
        self._progress = [course.progress() for course in courses]
        self._earlier = sum(seconds for _, seconds in self._progress)

    def update(self) -> tuple[float, float | None]:
        """The share that is done, and the seconds left, if that can be said yet."""
        self._progress = [
            known if known[0] == 1 else max(known, course.progress())
            for course, known in zip(self._courses, self._progress, strict=True)
        ]
        spent, seconds, whole = (dict.fromkeys(ALGORITHMS, 0.0) for _ in range(3))
        for course, (share, took) in zip(self._courses, self._progress, strict=True):
            algorithm, agents = course.team.algorithm, len(course.team.styles)
            spent[algorithm] += share * agents
            seconds[algorithm] += took
            whole[algorithm] += agents
        done, learning = sum(spent.values()) / sum(whole.values()), sum(seconds.values())
        if learning <= self._earlier or not done:
            return done, None
        costs = {each: seconds[each] / spent[each] for each in ALGORITHMS if spent[each]}
        left = sum((whole[each] - spent[each]) * costs.get(each, max(costs.values())) for each in ALGORITHMS)
        return done, left * (time.monotonic() - self._began) / (learning - self._earlier)
