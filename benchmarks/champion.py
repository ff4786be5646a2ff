"""The champion against bots, itself, best responses and a study's agents.

Run: python benchmarks/champion.py [STUDY_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from measure import run_command

import sparring
from sparring.games.fight.bots import BOTS
from sparring.play.players import PlayerRef
from sparring.studio.rounds import TimedPlayer, count_outcomes, start_rounds

CHAMPION = "bot:champion"


def against_bots() -> None:
    for bot in (*(f"bot:{name}" for name in ("random", *BOTS)), CHAMPION):
        played = sparring.evaluate(CHAMPION, opponent=bot, episodes=1000)
        print(f"{bot}: {played.wins} / {played.draws} / {played.losses}", flush=True)


def against_study(study: Path) -> None:
    """Plays the champion against a study's agents, each at its own decision period."""
    rates = {}
    for agent in sorted(path.parent for path in study.glob("repeat-*/[ad]*/run.json")):
        pair, seeds = (
            [TimedPlayer(PlayerRef(each), 0) for each in (CHAMPION, agent)],
            np.arange(100, dtype=np.uint64),
        )
        first, second = (count_outcomes(start_rounds(seating, seeds)) for seating in (pair, pair[::-1]))
        rates[agent] = (first[0] + second[2]) / (2 * len(seeds))
    print(
        f"{len(rates)} study agents; its lowest win rate is "
        f"{min(rates.values()):.0%}, against {min(rates, key=rates.get)}"
    )


def attacks() -> None:
    for player, seed in ((CHAMPION, 0), (CHAMPION, 1), (CHAMPION, 2), ("bot:expert", 0)):
        found = run_command("eval", player, "--exploit", f"--seed={seed}", "--json").result
        print(
            f"A response to {player}: {found['wins']} / {found['draws']} / "
            f"{found['losses']}, score {found['score']:.1%}"
        )


if __name__ == "__main__":
    against_bots()
    if sys.argv[1:]:
        against_study(Path(sys.argv[1]))
    attacks()
