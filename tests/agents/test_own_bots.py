from pathlib import Path

import numpy as np
import pytest
from conftest import command
from sample_games import Corridor, Hands

import sparring
from sparring import InputError
from sparring.experiments.tournament import batch as bouts
from sparring.games.fight.game import FightFactory
from sparring.play.players import PlayerRef
from sparring.runs.folder import Folder
from sparring.runs.tournament_store import TournamentStore

COUNTER = "bot:sample_games:Counter"
TINY = {"envs": 2, "horizon": 1, "hidden": 8, "round_seconds": 1}


def test_a_bot_sees_the_state_whatever_its_opponent_sees():
    by_state, by_pixels = (
        sparring.evaluate(COUNTER, opponent="bot:random", episodes=8, settings={"observation": seen})
        for seen in ("state", "pixels")
    )
    assert by_state == by_pixels
    assert by_state.wins > 0
    assert sparring.load("bot:sample_games:always_punch").act(np.zeros(74)) == 6


def test_a_bot_keeps_its_memory_as_a_batch_shrinks(monkeypatch):
    shrunk = sparring.tournament("fight", COUNTER, "bot:rusher", "bot:masher", rounds=40, workers=1)
    plan, factory = Folder(shrunk).read_plan(), FightFactory()
    monkeypatch.setattr(bouts, "MIN_COPIES", 10**6)
    player_refs = {0: PlayerRef(COUNTER), 2: PlayerRef("bot:masher")}
    whole = bouts.play_batch(
        bouts.RoundBatch(plan, factory, player_refs, np.array([[0, 2]]), np.arange(40)), None
    )
    rounds = TournamentStore(Folder(shrunk), plan).read()[0]
    assert whole.rounds[0].tolist() == rounds[0, 2].tolist()
    assert len(set(whole.rounds["ticks"][0])) > 3


def test_a_bot_plays_an_outside_game_in_its_own_terms():
    Path("throws.py").write_text("rock = lambda throws: 1\npaper = lambda throws: 2")
    assert sparring.evaluate("bot:throws:paper", game=Hands, opponent="bot:throws:rock", episodes=4).wins == 4
    Path("walker.py").write_text("def bot(state): return int(state[0] == 'at')")
    assert sparring.evaluate("bot:walker:bot", game=Corridor).mean_steps < 6
    assert sparring.load("bot:walker:bot", game=Corridor).act(("at", 0)) == 1


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("far", "def bot(seen): return 82", "chose 82, but actions are the whole numbers from 0 to 81"),
        ("mute", "def bot(seen): pass", "chose None"),
        ("broken", "\ndef bot(seen): return seen[99]", "broken.py, line 2: IndexError"),
        ("idle", "class bot: pass", "has no act"),
        ("empty", "", "has no class or function 'bot'"),
    ],
)
def test_a_faulty_bot_is_named(name, source, message):
    Path(f"{name}.py").write_text(source)
    with pytest.raises(InputError, match=message):
        sparring.evaluate(f"bot:{name}:bot")


def test_a_folder_imports_its_bots_only_when_they_are_named_again():
    Path("planted_bot.py").write_text("open('imported', 'w').close()\ndef bot(seen): return 0")
    name = "bot:planted_bot:bot"
    run = sparring.train("fight", opponent=name, steps=1, settings=TINY, out="run")
    assert run.eval.opponent == name
    cup = sparring.tournament("fight", name, "bot:random", rounds=1, workers=1, out="cup")
    for part in Path("cup/parts").iterdir():
        part.unlink()
    Path("imported").unlink()
    assert f"--bot {name}" in command("resume", "cup").stderr
    assert not Path("imported").exists()
    with pytest.raises(InputError, match=f"--bot {name}"):
        sparring.resume("run", steps=4)
    assert sparring.resume("run", steps=4, bot=name).steps == 4
    assert sparring.resume("cup", bot=name, workers=1).pairs == cup.pairs
