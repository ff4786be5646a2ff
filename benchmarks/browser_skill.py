"""What agents learn in real browser games. Run it where the npm games are installed:

python benchmarks/browser_skill.py 2048 | dino | mkjs MKJS_FOLDER
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import run_command

import sparring
from sparring.games.fight.bots import BOTS
from sparring.runs.stored_games import find_game

UP, RIGHT, DOWN, LEFT = range(4)
CYCLES = {
    # The second is the best of all cycles of up to six keys, found in a simulation of the rules.
    "2048": {"all four keys": [UP, RIGHT, DOWN, LEFT], "up, right, down, right": [UP, RIGHT, DOWN, RIGHT]},
    "dino": {"constant jumping": [1], "tapping jump": [0, 1]},
}
COPIES, ROUNDS = 32, 64
STUCK_AFTER = 12


def cycle_score(name: str, keys: list[int], batches: int = 4) -> float:
    factory, total = find_game(f"browser:{name}"), 0.0
    with factory.make(factory.settings_type.read(factory.own_settings), COPIES) as game:
        for batch in range(batches):
            game.reset(np.arange(COPIES, dtype=np.uint64) + np.uint64(batch * COPIES))
            playing, still, step = np.ones(COPIES, bool), np.zeros(COPIES), 0
            while playing.any():
                before = game.observation.copy()
                game.step(np.full((COPIES, 1), keys[step % len(keys)]))
                total += game.reward[playing].sum()
                still = (still + 1) * (game.observation == before).all(axis=(1, 2)) * game.spec.sticks
                playing &= ~(game.terminated | game.truncated) & (still < STUCK_AFTER)
                step += 1
    return total / (batches * COPIES)


def learn(name: str) -> None:
    game = f"browser:{name}"
    folder = find_game(game).own_settings["folder"]
    with tempfile.TemporaryDirectory() as scratch:
        trained = run_command("train", game, f"--set=folder={folder}", f"--out={scratch}/run", "--json")
        played = sparring.evaluate(f"{scratch}/run", episodes=ROUNDS, seed=1)
    print(
        f"{trained.result['steps']:,} steps in {trained.seconds:.0f} s: "
        f"{played.mean_return:,.0f} {played.mean_return_interval}"
    )
    print(f"random: {sparring.evaluate('bot:random', game=game, episodes=128).mean_return:,.0f}")
    for title, keys in CYCLES[name].items():
        print(f"{title}: {cycle_score(name, keys):,.0f}", flush=True)


def transfer(folder: str, scratch: Path) -> None:
    real, run = {"folder": folder}, sparring.train("fight", settings={"rules": "mkjs"}, out=scratch / "run")
    print("| Against | In the twin | In mk.js |\n|---|---|---|")
    for bot in (f"bot:{name}" for name in ("random", *BOTS)):
        twin = sparring.evaluate(run, opponent=bot, episodes=ROUNDS, seed=1)
        played = sparring.evaluate(
            run, game="browser:mkjs", opponent=bot, episodes=ROUNDS, seed=2, settings=real
        )
        print(f"| `{bot}` | {twin.win_rate:.0%} | {played.win_rate:.0%} |", flush=True)
    taps = {"keys": "tap", "decision_ms": 400, "start_variation": 0, "round_seconds": 180}
    for game, settings in (("fight", {"rules": "mkjs"}), ("browser:mkjs", real)):
        held = sparring.tournament(
            game,
            *["bot:random"] * 2,
            rounds=256,
            settings=taps | settings,
            seed=2,
            out=scratch / game.removeprefix("browser:"),
        )
        print(
            f"{game}: player 1 wins {held.p1_share:.1%} of decided rounds {held.p1_share_interval}",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1] == "mkjs":
        with tempfile.TemporaryDirectory() as scratch:
            transfer(sys.argv[2], Path(scratch))
    else:
        learn(sys.argv[1])
