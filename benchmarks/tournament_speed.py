"""Tournaments of 20 trained agents and of 200 players. Run: python benchmarks/tournament_speed.py"""

import itertools
import tempfile
from pathlib import Path

from measure import run_command

import sparring

KINDS = [
    ("ppo", {"envs": 256, "minibatch": 1024}),
    ("drqn", {}),
    ("a2c", {"decision_ms": 200}),
    ("a2c", {"memory": "lstm"}),
]


def main(folder: Path) -> None:
    runs = [
        str(
            sparring.train(
                "fight", agent=agent, settings=settings, seed=seed, steps=300_000, out=folder / str(seed)
            ).run
        )
        for seed, (agent, settings) in enumerate(itertools.islice(itertools.cycle(KINDS), 20))
    ]
    run_command("tournament", "fight", *runs[:4], "--rounds=1")  # compiles
    print(
        "| Players | Rounds | Seconds | Peak memory | Report's seconds | "
        "Its memory |\n|---|---|---|---|---|---|"
    )
    for players, rounds in ((runs, 25), (runs * 10, 1)):
        out = folder / f"of {len(players)}"
        held = run_command("tournament", "fight", *players, f"--rounds={rounds}", f"--out={out}", "--json")
        shown = run_command("report", str(out))
        print(
            f"| {len(players)} | {held.result['rounds']:,} | {held.seconds:.0f} | {held.megabytes:,.0f} MB | "
            f"{shown.seconds:.0f} | {shown.megabytes:,.0f} MB |",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
