"""The `sparring` command. It parses, calls the Python API and shows the result."""

import gc
import sys
import warnings
from typing import Any

from sparring.cli.browser import browser_app
from sparring.cli.commands import app
from sparring.cli.comparisons import comparisons_app
from sparring.cli.mazes import maze_app
from sparring.cli.servers import servers_app
from sparring.cli.starcraft import starcraft_app
from sparring.core.errors import InputError, UnfinishedWarning

app.add_typer(comparisons_app)
app.add_typer(servers_app)
app.add_typer(maze_app, name="maze")
app.add_typer(browser_app, name="browser")
app.add_typer(starcraft_app, name="starcraft")


def main() -> None:
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    format_warning = warnings.formatwarning

    def format_ours_briefly(message: Any, category: type[Warning], *place: Any) -> str:
        if category is UnfinishedWarning:
            return f"Warning: {message}\n"
        return format_warning(message, category, *place)

    warnings.formatwarning = format_ours_briefly  # type: ignore[assignment]
    try:
        app(prog_name="sparring")
    except (InputError, OSError, MemoryError) as error:
        print(f"Error: {str(error) or 'out of memory.'}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # a collection at exit would only cost time
