"""What the results of experiments have in common."""

from pathlib import Path

from sparring.api.registry import NOTEBOOK_VIEW, load_class


class NotebookResult:
    """A result that displays itself in a notebook."""

    def _repr_html_(self) -> str | None:
        return load_class(NOTEBOOK_VIEW)(self)


class NotebookFile(NotebookResult, type(Path())):  # type: ignore[misc]
    """A path that shows its report or animation."""


class FolderResult(NotebookResult):
    """A result that can be passed wherever its folder is asked for."""

    run: Path

    def __fspath__(self) -> str:
        return str(self.run)
