"""A learner's metrics for other tools: `metrics.csv`, and TensorBoard's events if asked."""

import contextlib
from typing import Any, Self

from sparring.api.metrics import Metrics
from sparring.core.errors import InputError
from sparring.core.io.ownership import require_owned
from sparring.core.io.sheets import write_rows
from sparring.runs.folder import Folder


class MetricsLog:
    def __init__(self, folder: Folder, metrics: Metrics | None, tensorboard: bool) -> None:
        self._folder = folder
        self._writer: Any = None
        self._logged_steps = 0
        if tensorboard:
            if metrics is None:
                raise InputError(
                    "only deep agents write to TensorBoard. For this one, see `sparring report`."
                )
            try:
                from torch.utils.tensorboard.writer import SummaryWriter
            except ImportError:
                raise InputError("--tensorboard needs that package: pip install tensorboard") from None
            require_owned()
            # All rows are written again after a resume, and `purge_step` hides the earlier copies.
            self._writer = SummaryWriter(str(folder.path.absolute() / "tensorboard"), purge_step=0)
            self._writer.flush()

    def write(self, metrics: Metrics | None) -> None:
        if metrics is None:
            return
        columns, rows = metrics.table()
        with contextlib.suppress(PermissionError):  # the checkpoint has them too, and training goes on
            write_rows(self._folder.metrics_file, [columns, *rows], may_be_open=True)
        for steps, *means in rows if self._writer else ():
            if steps is not None and steps > self._logged_steps:
                self._logged_steps = int(steps)
                for name, mean in zip(columns[1:], means, strict=True):
                    if mean is not None:
                        self._writer.add_scalar(name, mean, steps)
        if self._writer:
            self._writer.flush()  # now, while the folder is known to be ours

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._writer:
            self._writer.close()
