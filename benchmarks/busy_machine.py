"""The default fighter's speed beside busy processes. Run: python benchmarks/busy_machine.py"""

import statistics
import subprocess
import sys

from measure import run_command

STEPS, TURNS = 1_000_000, 3


def speed(busy_processes: int) -> float:
    others = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(busy_processes)]
    try:
        result = run_command("train", "fight", "--steps", STEPS, "--json").result
    finally:
        for process in others:
            process.kill()
    return result["steps"] / result["seconds"]


def main() -> None:
    loads = (0, 1, 3)
    turns = [[speed(load) for load in loads] for _ in range(TURNS)]
    medians = [statistics.median(speeds) for speeds in zip(*turns, strict=True)]
    print("| Busy processes | Steps/s | Share of the quiet speed |\n|---|---|---|")
    for load, median in zip(loads, medians, strict=True):
        print(f"| {load} | {median:,.0f} | {median / medians[0]:.0%} |")


if __name__ == "__main__":
    main()
