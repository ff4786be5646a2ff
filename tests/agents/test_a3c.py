"""A3C's workers, as real processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import torch
from conftest import saved_arrays, start_command, wait_until
from sample_games import Recall

import sparring
from sparring import InputError
from sparring.agents.deep.networks.encoders import Standardiser

TRAIN = "train", "fight", "--agent=a3c", "--set=workers=2", "--set=envs=16", "--set=hidden=16", "--out=run"


def workers(parent):
    children = psutil.Process(parent).children()
    return [each for each in children if is_alive(each) and "popen_loky" in " ".join(each.cmdline())]


def is_alive(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


@pytest.mark.slow
def test_a_dead_worker_is_replaced_and_both_keep_curves():
    killed, seen = [], set()

    def kill_one(progress):
        if progress.task == "Training":
            seen.update(crew := workers(os.getpid()))
            if len(crew) == 2 and not killed:
                killed.append(crew[0])
                killed[0].kill()

    run = sparring.train(Recall, agent="a3c", settings={"workers": 2}, steps=200_000, watcher=kill_one)
    assert 200_000 <= run.steps < 201_000
    assert len(seen) == 3
    assert not any(map(is_alive, seen))
    saved = saved_arrays(run)
    episodes = [saved[f"learner.metrics.sums.return/worker {number}"][:, 1].sum() for number in (1, 2)]
    assert sum(episodes) == run.episodes
    assert min(episodes) > 0
    # Every rollout was applied to the one Adam in shared memory, whose last number counts its steps.
    assert saved["learner.optimiser.moments"][-1] == pytest.approx(run.steps / 512, rel=0.02)


def test_ctrl_c_saves_and_leaves_no_worker():
    with start_command(*TRAIN, "--steps", 10**9, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_until(Path("run/checkpoint.safetensors").exists)
        crew, saved = workers(process.pid), sparring.load("run").steps
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        assert b"Traceback" not in process.communicate()[1]
    assert (process.returncode, len(crew), any(map(is_alive, crew))) == (130, 2, False)
    assert sparring.load("run").steps > saved


@pytest.mark.slow
def test_a_killed_run_leaves_no_worker_and_goes_on_from_its_last_save():
    with start_command(*TRAIN, "--steps", 10**9) as process:
        wait_until(Path("run/checkpoint.safetensors").exists)
        crew = workers(process.pid)
        process.kill()
    wait_until(lambda: not any(map(is_alive, crew)), seconds=10)
    before, steps = saved_arrays("run"), sparring.load("run").steps
    after = saved_arrays(sparring.resume("run", steps=steps + 1))
    name = "learner.network.head.weight"
    assert 0 < np.abs(after[name] - before[name]).max() < 0.02  # one step of Adam
    assert after["learner.optimiser.moments"][-1] == before["learner.optimiser.moments"][-1] + 1
    assert np.array_equal(after["learner.pool.selves.0"], before["learner.pool.selves.0"])


def test_a_script_needs_no_main_guard_and_workers_get_its_games():
    Path("script.py").write_text(
        "import gymnasium, sparring\n"
        "from gymnasium.envs.classic_control import CartPoleEnv\n"
        "class Mine(CartPoleEnv): pass\n"
        "gymnasium.register('Mine-v0', Mine, max_episode_steps=9)\n"
        "print(sparring.train('gym:Mine-v0', agent='a3c', settings={'workers': 1}, steps=512).steps)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("512\n", "")


def test_an_error_in_a_worker_reaches_the_user():
    class Broken(Recall):
        def step(self, action):
            return super().step(action)[0], float("nan"), False, False, {}

    with pytest.raises(InputError, match="a reward of nan"):
        sparring.train(Broken, agent="a3c", settings={"workers": 1})
    assert not workers(os.getpid())


def test_a_worker_that_always_dies_ends_the_run():
    class Fatal(Recall):
        def step(self, action):
            if multiprocessing.parent_process():  # the game is first tried in the parent
                os._exit(1)
            return super().step(action)

    with pytest.raises(OSError, match="worker 1 keeps dying"):
        sparring.train(Fatal, agent="a3c", settings={"workers": 1})


def test_concurrent_updates_leave_no_negative_variance():
    values, together = torch.zeros(2, 20_000), threading.Barrier(2)

    def update(layer):
        together.wait()
        layer.update(values)

    layers = [Standardiser(20_000) for _ in range(200)]
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(update, [layer for layer in layers for _ in range(2)]))
    assert min(layer.variance.min() for layer in layers) >= 0
