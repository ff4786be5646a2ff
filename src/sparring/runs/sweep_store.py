"""A sweep's finished runs. They are added in parts, and a part is never rewritten."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array, DamagedStateError, require_below
from sparring.core.io.files import make_folder
from sparring.runs.checked_json import read_checked_json, write_checked_json
from sparring.runs.checkpoint import load_checkpoint, reporting_damage, save_checkpoint
from sparring.runs.folder import Folder
from sparring.runs.plans import SweepPlan


class Outcomes(NamedTuple):
    """Finished runs. Each array has an entry for each run."""

    cell: Array
    repeat: Array
    steps: Array
    final: Array
    """[run, measure], over the last 100 episodes."""
    spread: Array
    """Over how many states its visits were spread, in effect: the exponential of their entropy."""
    curves: Array
    """[run, point, measure]"""


class VisitCounts(NamedTuple):
    """Visit counts. Each array has an entry for each state of a cell that some batch of runs visited."""

    cell: Array
    state: Array
    visits: Array
    action: Array
    """The best action of the cell's first repeat, or -1."""


class SweepStore:
    def __init__(self, folder: Folder, plan: SweepPlan) -> None:
        self._path = folder.parts.absolute()
        self._plan = plan
        self._failures_file = folder.path / "failures.json"

    def set_failures(self, failures: dict[tuple[int, int], str]) -> None:
        """Records why runs failed, by cell and repeat. Resuming tries them again."""
        if failures or self._failures_file.exists():
            runs = [[*run, message] for run, message in failures.items()]
            write_checked_json(self._failures_file, {"runs": runs})

    def failures(self) -> dict[tuple[int, int], str]:
        if not self._failures_file.exists():
            return {}
        runs = read_checked_json(self._failures_file, megabytes=512)["runs"]
        return {(cell, repeat): message for cell, repeat, message in runs}

    def add(self, outcomes: Sequence[Outcomes], visit_counts: Sequence[VisitCounts], seconds: float) -> None:
        make_folder(self._path)
        arrays = {
            f"{name}.{field}": np.concatenate([getattr(part, field) for part in parts])
            for name, parts in (("outcomes", outcomes), ("footprints", visit_counts))
            for field in parts[0]._fields
        }
        # No run is in two parts, so a part's first run names it.
        name = f"{outcomes[0].cell[0]}-{outcomes[0].repeat[0]}.safetensors"
        save_checkpoint(self._path / name, arrays, {"seconds": seconds})

    def read(self, *fields: str) -> tuple[dict[str, Array], float]:
        """Returns fields of `Outcomes` as [cell, repeat, ...] with the mask `done`, and the seconds spent."""
        shape = (len(self._plan.cells), self._plan.repeats)
        gathered, seconds = {"done": np.zeros(shape, np.bool_)}, 0.0
        names = {f"outcomes.{field}" for field in ("cell", "repeat", *fields)}
        for path in sorted(self._path.glob("*.safetensors")):
            arrays, facts = load_checkpoint(path, names.__contains__)
            with reporting_damage(path):
                if arrays.keys() != names:
                    raise DamagedStateError("it is not part of a sweep")
                runs = arrays["outcomes.cell"], arrays["outcomes.repeat"]
                require_below("a cell", runs[0], shape[0])
                require_below("a repeat", runs[1], shape[1])
            gathered["done"][runs] = True
            seconds += facts["seconds"]
            for field in fields:
                values = arrays[f"outcomes.{field}"]
                gathered.setdefault(field, np.zeros(shape + values.shape[1:], values.dtype))[runs] = values
        return gathered, seconds

    def visit_counts(self, cell: int, states: int) -> tuple[Array, Array]:
        """Returns each state's visits over all of a cell's repeats, and the first repeat's best action."""
        visits, actions = np.zeros(states, np.int64), np.full(states, -1)
        for path in self._path.glob("*.safetensors"):
            arrays = load_checkpoint(path, lambda name: name.startswith("footprints.")).arrays
            in_cell = arrays["footprints.cell"] == cell
            with reporting_damage(path):
                require_below("a state", arrays["footprints.state"][in_cell], states)
            np.add.at(visits, arrays["footprints.state"][in_cell], arrays["footprints.visits"][in_cell])
            np.maximum.at(actions, arrays["footprints.state"][in_cell], arrays["footprints.action"][in_cell])
        return visits, actions
