"""Profiles that `browser init` drafts by watching a page."""

import tomllib
from pathlib import Path

import pytest
from test_browser import PAGES, make, play

import sparring

pytestmark = [pytest.mark.usefixtures("chromium"), pytest.mark.slow]


def draft(game, steps=600):
    text = sparring.browser_init(game).read_text()
    check = sparring.browser_check("profile.toml", steps=steps)
    assert (check.repeatable, check.endings > 0, check.paying_steps > 0, check.incidents) == (
        True,
        True,
        True,
        [],
    )
    return tomllib.loads(text), text


def test_a_title_screen_unusual_keys_and_text_on_a_canvas():
    profile, text = draft(PAGES / "dodge")
    assert 'press("Enter"' in profile["start"]
    assert sorted(profile["seat"][0]["keys"]) == ["a", "q"]
    assert profile["seat"][0]["score"] == {"canvas": "canvas", "after": "Score"}
    assert profile["over"] == {"canvas": "canvas", "contains": "game over"}
    assert "p, which pauses" in text
    assert "h, which changes only the display" in text


def test_a_board_of_elements_is_clicked_cell_by_cell():
    profile, _ = draft(PAGES / "moles", steps=150)
    assert profile["pointer"] == {"on": "#field", "does": "click", "grid": [4, 3]}
    assert profile["seat"] == [{"keys": [], "score": {"text": "#points"}}]


def test_state_inside_a_module_is_found_and_learned_from_with_a_pointer():
    profile, _ = draft(PAGES / "module")
    assert profile["pointer"]["does"] == "aim"
    assert profile["seat"][0]["score"] == 'sparring.owner("score").score'
    settings = {"envs": 8, "horizon": 32, "max_steps": 100, "learning_rate": 0.003, "gamma": 0.9}
    run = sparring.train("browser:profile.toml", steps=6000, settings=settings)
    assert run.eval.mean_return > 1.5  # random play catches 0.5


def test_what_was_not_seen_is_marked_as_a_guess():
    Path("index.html").write_text("<p>Nothing happens here</p>")
    text = sparring.browser_init(".").read_text()
    assert all(part in text for part in ('"Space"]  # A guess', "# score =", "# over ="))
    with make("browser:profile.toml") as game:
        play(game, 1)
        assert game.reward.item() == 0
