"""A champion against bots at several delays, itself, attackers and its levels.

Run: python benchmarks/champion.py [PLAYER]
"""

import itertools
import sys

from measure import run_command

import sparring
from sparring.games.fight.bots import BOTS
from sparring.play.players import CHAMPION, levels


def record(player: str, opponent: str, **settings: int) -> str:
    played = sparring.evaluate(player, opponent=opponent, episodes=1000, settings=settings)
    return f"{played.wins} / {played.draws} / {played.losses}"


def against_bots(player: str) -> None:
    for opponent in (*(f"bot:{name}" for name in ("random", *BOTS)), player):
        print(f"{opponent}: {record(player, opponent)}", flush=True)
    for delay in (50, 130, 150, 270, 300, 430, 450):
        records = (record(player, f"bot:{bot}", reaction_ms=delay) for bot in ("random", "rusher", "kiter"))
        print(f"{delay} ms: {', '.join(records)}", flush=True)


def level_ladder() -> None:
    for lower, higher in itertools.pairwise(levels()):
        print(f"{higher} against {lower}: {record(higher, lower)}", flush=True)


def attacks(player: str) -> None:
    for each in run_command("eval", player, "--exploit", "--steps=8000000", "--json").result["attacks"]:
        print(f"{each['name']}: {each['wins']} / {each['draws']} / {each['losses']}, {each['score']:.1%}")


if __name__ == "__main__":
    champion = sys.argv[1] if sys.argv[1:] else CHAMPION
    against_bots(champion)
    level_ladder()
    attacks(champion)
