"""The 2015 thesis's comparison of a logical maze with StarCraft, run on the marine twin.

It guessed that a mine's late blow is blamed on the wrong step. The control is a mine that kills as it
wakes: the same cells are deadly, and only the delay is gone.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sparring.api.history import MEASURES
from sparring.api.registry import TABULAR
from sparring.core.errors import InputError
from sparring.experiments.sweep.sweep import sweep
from sparring.runs.folder import Folder
from sparring.runs.plans import SweepPlan
from sparring.runs.sweep_store import SweepStore
from sparring.studies.claims import Evidence, Finding, check_claim

MAZES, MINES = ("easy", "medium"), ("instant", "chase")
TOLERATED_POINTS = 5
_STEPS, _WINS = MEASURES.index("steps_to_win"), MEASURES.index("win_rate")


class Comparison(NamedTuple):
    """The two sweeps within a study. The marine's cells run [maze, agent, mines]."""

    logical: Folder
    marine: Folder

    @classmethod
    def of(cls, study: Folder) -> "Comparison":
        return cls(Folder(study.path / "logical"), Folder(study.path / "marine"))

    def complete(self, plan: SweepPlan, **options: Any) -> None:
        options |= {"preset": "thesis", "repeats": plan.repeats, "episodes": plan.episodes, "seed": plan.seed}
        sweep(*(f"maze:marine-{name}" for name in MAZES), out=self.logical.path, **options)
        grid = {"agent": list(TABULAR), "mines": MINES}
        sweep(*(f"marine:{name}" for name in MAZES), grid=grid, out=self.marine.path, **options)

    def findings(self) -> Iterator[Finding]:
        logical, marine = (SweepStore(each, sweep_plan(each)).read("curves", "final")[0] for each in self)
        shape = len(MAZES), len(TABULAR), len(MINES), -1
        mean_steps = marine["curves"][..., _STEPS].mean(axis=-1).reshape(shape)
        wins = 100 * marine["final"][..., _WINS].reshape(shape)
        names = [f"marine:{name}" for name in MAZES]
        for maze, name in enumerate(names):
            extra = mean_steps[maze, 0, 1] - logical["curves"][maze, ..., _STEPS].mean(axis=-1)
            what = "Its mean steps over all of training, less the logical maze's"
            claim = "The marine learns worse than the logical walker."
            yield check_claim(claim, name, Evidence(what, extra, above=0))
        for maze, name in enumerate(names):
            what = "Mean steps over all of training with chasing mines, less those with instant ones"
            extra = mean_steps[maze, 0, 1] - mean_steps[maze, 0, 0]
            yield check_claim("Late deaths mislead the learner.", name, Evidence(what, extra, above=0))
        for index, agent in enumerate(TABULAR):
            for maze, name in enumerate(names):
                lost = wins[maze, index, 0] - wins[maze, index, 1]
                evidence = Evidence(
                    "Points of final win rate lost to the delay", lost, below=TOLERATED_POINTS
                )
                yield check_claim(f"{agent} copes with late deaths.", name, evidence)


def sweep_plan(folder: Folder) -> SweepPlan:
    plan = folder.read_plan_of(SweepPlan) if folder.plan_file.exists() else None
    if plan is None or not SweepStore(folder, plan).read()[0]["done"].all():
        raise InputError(f"{folder.path.parent} has not finished. Go on with `sparring resume`.")
    return plan
