"""Compares the playtester with random keys: python benchmarks/playtest_reach.py SECONDS GAME...

Both get the same time, cores, drafted profile and definition of a situation. Random keys play episodes on
new seeds, and in a tenth of them also press the keys of menus, as the playtester does.
"""

import contextlib
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from sparring.bridges.browser.coverage import Coverage
from sparring.core.processes import count_cores
from sparring.experiments.playtest.explorer import RARE_SHARE, Explorer
from sparring.experiments.playtest.subjects import find_subject

EPISODE_STEPS = 1000


def at_random(make_player, situations, deadline, seed):
    rng, seen = np.random.default_rng(seed), set()
    with contextlib.closing(make_player()) as player:
        while time.monotonic() < deadline:
            actions = player.sample_actions(rng, EPISODE_STEPS, with_rare=rng.random() < RARE_SHARE)
            trial = player.play(int(rng.integers(2**32)), actions)
            seen.update(situations.keys(trial)[0] if trial.signatures else ())
            player.ran_new_code()
    return seen


def code_share(coverage):
    return sum(each.covered for each in coverage.files()) / sum(each.size for each in coverage.files())


def compare(subject, seconds):
    with contextlib.ExitStack() as stack:
        players = [
            stack.enter_context(contextlib.closing(subject.make_player())) for _ in range(count_cores())
        ]
        began, explorer = time.monotonic(), Explorer(players, 0, seconds)
        explorer.run()
        spent = time.monotonic() - began
    file, settings, options, _, *guesses = subject.make_player.args
    make_player = partial(subject.make_player.func, file, settings, options, coverage := Coverage(), *guesses)
    with ThreadPoolExecutor() as threads:
        play = partial(at_random, make_player, explorer.investigation.situations, time.monotonic() + spent)
        theirs = len(set().union(*threads.map(play, range(len(players)))))
    ours, shares = len(explorer.archive.seen), (code_share(subject.coverage), code_share(coverage))
    print(
        f"| {subject.title} | {ours:,} | {theirs:,} | {ours / theirs:.1f} | {shares[0]:.1%} | "
        f"{shares[1]:.1%} |"
    )
    for case in explorer.investigation.cases:
        print(f"    {case} ({len(case.actions)} steps)", flush=True)
    return explorer


if __name__ == "__main__":
    print("| Game | Situations | With random keys | Ratio | Code run | With random keys |")
    for game in sys.argv[2:]:
        compare(find_subject(game, {}), float(sys.argv[1]))
