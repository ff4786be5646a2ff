"""What the results of experiments have in common."""

import importlib
from pathlib import Path


class NotebookResult:
    """It displays itself in a notebook."""

    def _repr_html_(self) -> str | None:
        # Notebooks ask the object itself, which is the one reason for a result to reach up to the reports.
        return importlib.import_module("sparring.workflows.notebook").as_html(self)


class NotebookFile(NotebookResult, type(Path())):  # type: ignore[misc]
    """A path that shows its report or animation."""


class FolderResult(NotebookResult):
    """It can stand wherever its folder is asked for."""

    run: Path

    def __fspath__(self) -> str:
        return str(self.run)
