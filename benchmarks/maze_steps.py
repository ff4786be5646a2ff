"""Game steps until a maze is solved optimally. Run: python benchmarks/maze_steps.py [MAZE]..."""

import statistics
import sys
import tempfile

import sparring

SEEDS, STRIDE = range(10), 250


def steps_until_solved(maze: str, seed: int) -> int:
    """The first multiple of STRIDE at which greedy play takes a shortest path."""
    shortest = sparring.maze_check(maze).optimal_steps
    with tempfile.TemporaryDirectory() as folder:
        run = sparring.train(
            f"maze:{maze}", agent="prioritized-sweeping", steps=STRIDE, seed=seed, out=folder
        )
        while (run.eval.win_rate, run.eval.mean_steps) != (1, shortest):
            run = sparring.resume(run, steps=run.steps + STRIDE)
    return run.steps


if __name__ == "__main__":
    for name in sys.argv[1:] or ["hard"]:
        steps = [steps_until_solved(name, seed) for seed in SEEDS]
        print(f"{name}: a median of {statistics.median(steps):,.0f} steps, and at most {max(steps):,}")
