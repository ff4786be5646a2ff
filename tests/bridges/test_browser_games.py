"""The profiles of games that we did not write."""

import numpy as np
import pytest
from provision import NPM_HOME
from test_browser import make, play

import sparring
from sparring.games.fight import observation
from sparring.games.fight.game import Fight
from sparring.games.fight.settings import FightSettings

pytestmark = pytest.mark.usefixtures("chromium")


@pytest.fixture
def npm_games(monkeypatch):
    if not (NPM_HOME / "node_modules").is_dir():
        pytest.skip("the games from npm are not installed. Run tests/provision.py")
    monkeypatch.chdir(NPM_HOME)


@pytest.mark.usefixtures("npm_games")
def test_2048_rewards_what_its_numbers_predict_and_ends_when_nothing_can_move():
    with make("browser:2048") as game:
        for step in range(2000):
            can_move, gain = game.observation[0, 0].reshape(4, 24)[step % 4, :2]
            before = game.observation.copy()
            play(game, step % 4)
            assert game.reward.item() == round(2 ** (4 * float(gain)) - 1)
            assert can_move or (game.observation == before).all()
            if game.terminated.item():
                break
    assert 50 < step < 1000
    assert not game.final_observation.any()
    assert not game.pages._file.profile.draw  # it has needed no painting


@pytest.mark.usefixtures("npm_games")
def test_the_dinosaur_crashes_unless_it_jumps_and_every_episode_is_fresh():
    with make("browser:dino", observation="pixels") as game:
        first = play(game, *[0] * 70)
        play(game, *[0, 1] * 40)
        game.reset(np.array([1], np.uint64))
        np.testing.assert_array_equal(play(game, *[0] * 70), first)
    for jumps, survives in ((False, False), (True, True)):
        with make("browser:dino") as game:
            crashed = False
            for _ in range(160):
                play(game, int(jumps and game.observation[0, 0, 3] < 120))
                crashed |= game.terminated.item()
            assert crashed != survives
            assert not game.pages._file.profile.draw


def test_real_mkjs_gives_the_twin_s_observations_and_rewards(mkjs):
    heights = [observation.OWN + observation.HEIGHT, observation.OTHER + observation.HEIGHT]
    twin, rng, endings = Fight(FightSettings(rules="mkjs"), 2), np.random.default_rng(0), 0
    twin.reset(np.array([1, 2], np.uint64))
    with make("browser:mkjs", 2, folder=mkjs) as real:
        for _ in range(900):
            actions = rng.integers(82, size=(2, 2))
            real.step(actions)
            twin.step(actions)
            differences = abs(real.observation - twin.observation)
            assert differences[..., heights].max() < 0.15
            assert np.delete(differences, heights, axis=2).max() < 1e-5
            np.testing.assert_allclose(real.reward, twin.reward)
            endings += real.terminated.sum()
        assert endings
        # Only the game's own server has socket.io, which its network mode needs.
        assert [each for each in real.incidents if "socket.io.js is missing" not in each.message] == []
        assert not real.pages._file.profile.draw


def test_bots_play_real_mkjs(mkjs):
    played = sparring.evaluate(
        "bot:expert", game="browser:mkjs", opponent="bot:random", episodes=2, settings={"folder": mkjs}
    )
    assert played.wins == 2
