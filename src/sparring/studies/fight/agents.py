"""The agents of the 2019 study, and the training of each pair."""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sparring.experiments.train.planning import RunRequest, chosen_budget, plan_run
from sparring.experiments.train.run_jobs import RunJob
from sparring.games.fight.game import FightFactory
from sparring.games.fight.rewards import STYLES
from sparring.play.players import RANDOM
from sparring.runs.folder import Folder, PathLike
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
            f"{self.algorithm}-p{seat}-{own}" + (f"-vs-{other}" if own != other else "")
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


def pairing_job(plan: FightStudyPlan, folder: Folder, team: Team, seed: int) -> RunJob:
    algorithm, styles = team
    factory, is_pair = FightFactory(), len(styles) == 2
    settings = plan.game_settings | plan.agent_settings[algorithm] | {"reward": styles[0]}
    settings |= {"rival.reward": styles[1]} if is_pair else {"seat": None}
    # Left to themselves, many learn only to wait for each other.
    opponents: list[PathLike] = [RIVAL if is_pair else SELF]
    if plan.preset is None:
        opponents.append(RANDOM)
    budget = chosen_budget(plan.budget.steps, plan.budget.episodes)
    request = RunRequest(factory, plan.preset, budget, opponents)
    planned = partial(plan_run, request, algorithm, None, algorithm if is_pair else None, settings, seed)
    return RunJob(factory, [Folder(folder.path / name) for name in team.names], planned)


class Forecast:
    """Estimates how long training will take, from each algorithm's speed so far."""

    def __init__(self, jobs: Sequence[tuple[Team, RunJob]]) -> None:
        self._jobs, self._began = jobs, time.monotonic()
        self._progress = [run_job.progress() for _, run_job in jobs]
        self._earlier = sum(seconds for _, seconds in self._progress)

    def update(self) -> tuple[float, float | None]:
        """Returns the share that is done, and the seconds left, or None until a speed is known."""
        self._progress = [
            known if known[0] == 1 else max(known, run_job.progress())
            for (_, run_job), known in zip(self._jobs, self._progress, strict=True)
        ]
        spent, seconds, total = (dict.fromkeys(ALGORITHMS, 0.0) for _ in range(3))
        for (team, _), (share, run_seconds) in zip(self._jobs, self._progress, strict=True):
            algorithm, agents = team.algorithm, len(team.styles)
            spent[algorithm] += share * agents
            seconds[algorithm] += run_seconds
            total[algorithm] += agents
        done, learning = sum(spent.values()) / sum(total.values()), sum(seconds.values())
        if learning <= self._earlier or not done:
            return done, None
        costs = {each: seconds[each] / spent[each] for each in ALGORITHMS if spent[each]}
        left = sum((total[each] - spent[each]) * costs.get(each, max(costs.values())) for each in ALGORITHMS)
        return done, left * (time.monotonic() - self._began) / (learning - self._earlier)
