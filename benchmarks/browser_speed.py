"""Browser games beside stock Playwright. Run it where the npm games are installed:

python benchmarks/browser_speed.py MKJS_FOLDER [memory]
"""

import itertools
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from sparring.bridges.browser.chromium import find_chromium
from sparring.bridges.browser.file_server import COOKIE, OWN_PAGE, FileServer
from sparring.bridges.browser.game import COPIES
from sparring.bridges.browser.keyboard import read_control
from sparring.bridges.browser.tabs import SPARE
from sparring.runs.stored_games import find_game

SECONDS = 4
OBSERVATIONS = {"state": {"observation": "state"}, "pixels": {"observation": "pixels"}}


def stock(factory, settings) -> float:
    """A step is `keyboard`, `clock.run_for` and `screenshot`, in one page."""
    profile = factory.file.profile
    server = FileServer(Path(settings.folder), profile.html)
    address = server.address(OWN_PAGE if profile.html else profile.page)
    keys = itertools.cycle(read_control(name)["code"] for name in profile.seat[0].keys)
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        page = playwright.chromium.launch(executable_path=find_chromium(), args=quiet).new_page()
        page.set_viewport_size(dict(zip(("width", "height"), profile.window, strict=True)))
        page.context.add_cookies(
            [{"name": COOKIE, "value": server.secret, "url": address.rpartition("/")[0]}]
        )
        page.clock.install()
        # It gets the same help in starting, but draws as the game does.
        page.add_init_script((profile.before or "").replace("if (!this.texture) ", ""))
        page.goto(address, wait_until="networkidle")
        target, began, steps = page.locator(profile.observation.pixels), time.perf_counter(), 0
        clip = target.bounding_box()
        while time.perf_counter() - began < SECONDS:
            page.keyboard.press(next(keys))
            page.clock.run_for(factory.decision_ms(settings))
            page.screenshot(clip=clip)
            steps += 1
        speed = steps / (time.perf_counter() - began)
    server.close()
    return speed


def stepper(game):
    rng = np.random.default_rng(0)
    game.reset(np.arange(game.copies, dtype=np.uint64))
    return lambda: game.step(rng.integers(game.spec.actions.n, size=game.reward.shape))


def ours(factory, settings) -> tuple[float, float]:
    """Steps a second in random play, restarts included, and the seconds until all copies had loaded."""
    began, speeds = time.perf_counter(), []
    with factory.make(settings, COPIES, training=True) as game:
        step = stepper(game)
        start_up = time.perf_counter() - began
        for _ in range(4):
            began, steps = time.perf_counter(), 0
            while time.perf_counter() - began < SECONDS / 2:
                step()
                steps += COPIES
            speeds.append(steps / (time.perf_counter() - began))
    SPARE.drop()
    return statistics.median(speeds[1:]), start_up


def speeds(folder: str) -> None:
    print("| Game | Sees | Steps/s | Stock Playwright | Ratio | Start-up, s |\n|---|---|---|---|---|---|")
    for name, own in (
        ("mkjs", {"folder": folder, "decision_ms": 400, "look": "canvas"}),
        ("2048", {}),
        ("dino", {}),
    ):
        factory = find_game(f"browser:{name}")
        settings = {
            sight: factory.settings_type.read({**factory.own_settings, **own, **OBSERVATIONS[sight]})
            for sight in OBSERVATIONS
        }
        peer = stock(factory, settings["state"])
        for sight in OBSERVATIONS:
            speed, start_up = ours(factory, settings[sight])
            print(
                f"| `{name}` | {sight} | {speed:,.0f} | {peer:.1f} | {speed / peer:,.0f} | {start_up:.1f} |",
                flush=True,
            )


def memory() -> None:
    """Measures the memory of all browser processes over 200,000 steps, killing the browser halfway."""
    factory = find_game("browser:dino")
    with factory.make(factory.settings_type.read(factory.own_settings), COPIES) as game:
        step = stepper(game)
        for part in range(1, 11):
            for _ in range(20_000 // COPIES):
                step()
            family = [psutil.Process(), *psutil.Process().children(recursive=True)]
            print(
                f"{part * 20_000:,} steps: "
                f"{sum(each.memory_full_info().pss for each in family) / 2**20:,.0f} MB",
                flush=True,
            )
            if part == 5:
                family[1].kill()


if __name__ == "__main__":
    memory() if "memory" in sys.argv[1:] else speeds(sys.argv[1])
