"""Drafts a web game's profile, trains on it unedited for five minutes, and plays the exported bot.

Run it as `drafted_skill.py FOLDER`, or add a RUN that exists. The bot plays in a copy
of the game's page, on the stepped clock, while a profile that presses nothing reads its score.
"""

import re
import shutil
import sys
import tempfile
from pathlib import Path

import sparring
from sparring.runs.saved_run import SavedRun

MINUTES, EPISODES = 5, 64


def show(name, result):
    low, high = result.mean_return_interval
    print(
        f"{name}: {result.mean_return:,.1f} ({low:,.1f} to {high:,.1f}), in {result.mean_steps:,.0f} steps",
        flush=True,
    )


def main(game, run, folder):
    if run is None:
        profile = sparring.browser_init(game, folder / "profile.toml")
        run = sparring.train(f"browser:{profile}", minutes=MINUTES, out=folder / "run").run
    show("The run", sparring.evaluate(run, episodes=EPISODES, seed=1))
    show(
        "Random play",
        sparring.evaluate("bot:random", game=f"browser:{run}", episodes=EPISODES, settings={"folder": game}),
    )

    page = shutil.copytree(game, folder / "game") / "index.html"
    sparring.export(run, page.with_name("bot.js"))
    page.write_text(page.read_text().replace("<script", "<script src=bot.js></script><script", 1))
    kept = re.findall(r"(?m)^(over|score) = (.*)$", SavedRun(run).plan.game.content)
    lines = [f"{'seat.' * (key == 'score')}{key} = {value}" for key, value in kept]
    lines += [
        'ready = "sparringBot.playing"',
        'seat.keys = ["Tab"]',
        'observation.numbers = "[1]"',
        "draw = false",
    ]
    page.with_name("watcher.toml").write_text("\n".join(lines))
    show(
        "bot.js",
        sparring.evaluate("bot:random", game=f"browser:{page.with_name('watcher.toml')}", episodes=EPISODES),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], sys.argv[2] if sys.argv[2:] else None, Path(temporary))
