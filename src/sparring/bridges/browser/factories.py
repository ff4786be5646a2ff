"""Finds the factory for `browser:NAME`, for `browser:PROFILE.toml` or for a stored profile."""

from pathlib import Path

from sparring.api.factory import GameFactory
from sparring.bridges.browser.game import BrowserFactory, PageFactory
from sparring.bridges.browser.profile import ProfileFile
from sparring.bridges.browser.settings import is_trusted
from sparring.core.errors import InputError, unknown
from sparring.core.io.files import read_text
from sparring.core.shell import quoted

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("profiles").glob("*.toml"))}


class BrowserGames(BrowserFactory):
    """The registry's entry. It chooses between a plain profile and mk.js, which has its own factory."""

    @classmethod
    def from_name(cls, name: str) -> GameFactory:
        return browser_factory(name.partition(":")[2])

    @classmethod
    def from_stored(cls, name: str, content: str | None, trusted: bool = False) -> GameFactory:
        """Accepts a stored profile, which holds JavaScript, only if it is built in or was run here before."""
        text = content or ""
        built_in = None if trusted else BUILT_IN.get(name.removeprefix("browser:"))
        if not (trusted or is_trusted(text) or (built_in and read_text(built_in, 1) == text)):
            raise InputError(
                "this run's game is a profile, whose JavaScript has not run on this machine. If you trust "
                "it, pass --game browser:RUN, where RUN is the run's folder."
            )
        return profile_factory(name, text, Path.cwd() if built_in else None)


def browser_factory(name: str) -> PageFactory:
    if name.lower() in BUILT_IN:
        return profile_factory(f"browser:{name.lower()}", read_text(BUILT_IN[name.lower()], 1), Path.cwd())
    path = Path(name).expanduser()
    if path.is_dir() or "://" in name:
        raise InputError(f"browser: takes a profile. Draft one with `sparring browser init {quoted(name)}`.")
    if not path.exists() and path.suffix.lower() != ".toml":
        raise unknown("browser game", name, [*BUILT_IN, "PROFILE.toml"])
    return profile_factory(f"browser:{name}", read_text(path, megabytes=1), path.parent)


def profile_factory(name: str, text: str, base_folder: Path | None) -> PageFactory:
    short_name = name.removeprefix("browser:")
    file = ProfileFile(text, name if short_name in BUILT_IN else short_name)
    if name == "browser:mkjs":
        from sparring.bridges.browser.mkjs import MkjsFactory

        return MkjsFactory(name, file, base_folder)
    return BrowserFactory(name, file, base_folder)
