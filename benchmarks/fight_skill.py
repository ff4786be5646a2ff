"""How strong the default fighter is. Run: python benchmarks/fight_skill.py [SEED]..."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import run_command

import sparring
from sparring.games.fight.game import Fight
from sparring.games.fight.settings import FightSettings

ROUNDS = 1000


def against_key_loops(run: Path) -> float:
    """Each round has its own loop of one to four actions, each held for 1 to 10 decisions."""
    rng, rounds = np.random.default_rng(0), np.arange(ROUNDS)
    loops = [
        np.repeat(rng.integers(82, size=count), rng.integers(1, 11, count))
        for count in rng.integers(1, 5, ROUNDS)
    ]
    game, player, seats = Fight(FightSettings(), ROUNDS), sparring.load(run), rounds % 2
    game.reset(rng.integers(2**63, size=ROUNDS).astype(np.uint64))
    player.seed(rng.integers(2**63, size=ROUNDS).astype(np.uint64))
    actions, playing, wins = np.zeros((ROUNDS, 2), np.int64), np.ones(ROUNDS, bool), 0
    for step in range(game.spec.max_steps):
        actions[rounds, seats] = player.act_batch(game.observation[rounds, seats], np.full(ROUNDS, step == 0))
        actions[rounds, 1 - seats] = [loop[step % len(loop)] for loop in loops]
        game.step(actions)
        wins += (game.won[rounds, seats] & playing).sum()
        playing &= ~game.terminated
    return wins / ROUNDS


def main(seeds: list[str]) -> None:
    bots = ("random", "masher", "rusher", "turtle", "kiter", "expert")
    print(f"| Seed | Seconds | Peak memory | {' | '.join(bots)} | Key loops |\n{'|---' * (len(bots) + 4)}|")
    for seed in seeds:
        run = Path(tempfile.mkdtemp(prefix=f"fighter-{seed}-"))
        measured = run_command("train", "fight", "--seed", seed, "--out", str(run))
        rates = [
            sparring.evaluate(run, opponent=f"bot:{bot}", episodes=ROUNDS, seed=99).win_rate for bot in bots
        ]
        shares = " | ".join(f"{rate:.1%}" for rate in (*rates, against_key_loops(run)))
        print(f"| {seed} | {measured.seconds:.0f} | {measured.megabytes:.0f} MB | {shares} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["0", "1", "2"])
