"""Whatever a parser of ours is given, it reads it or refuses it with a message."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from sparring import InputError
from sparring.agents.tabular.files import read_q_table
from sparring.bridges.browser.profile import ProfileFile
from sparring.bridges.tcp import protocol
from sparring.core.io.files import as_text
from sparring.games.maze.files import as_codes, as_drawing, parse_maze
from sparring.runs.replay import Replay

STORED = ROOT / "tests/stored/format-1"
TOKENS = [
    *b', ; \t \n \r " - . [ ] { } = : # 0 1 4 9e999 nan inf 1_0 -1 true null [] {} S G x'.split(b" "),
    *(each.encode() for each in (" ", "9" * 30, "9" * 5000, "\xb2", "\u0663", "\u2028", "\\ud800", "\ufeff")),
]


def as_file(content):
    Path("file").write_bytes(content)
    return Path("file")


def maze(content):
    read = parse_maze(as_text(content, "file"), "file")
    for text in (as_codes(read), as_drawing(read)):
        assert np.array_equal(parse_maze(text, "again").cells, read.cells)


def q_table(content):
    values = read_q_table(as_file(content))
    assert (values.ndim, np.isfinite(values).all()) == (2, True)


def profile(content):
    read = ProfileFile(as_text(content, "file"), "file").profile
    assert all(key < len(read.seat[0].keys) for keys in read.key_lists for key in keys)


def replay(content):
    read = Replay.read(as_file(content))
    read.write(Path("again"))
    assert Replay.read(Path("again")).actions == read.actions


def command(content):
    with contextlib.suppress(ValueError):  # the server's word for junk
        if (read := protocol.parse(content)) and read.name == "action":
            assert f"{read.seat + 1}{protocol.digits(read.keys)}".encode() == content.strip()


def frame(content):
    with contextlib.suppress(ValueError):
        read = protocol.read_frame(content)
        assert np.array_equal(protocol.read_frame(protocol.frame_reply(read)), read)


OPEN_REPLAY = json.dumps(Replay.read(STORED / "replay.json").model_dump(mode="json")).encode()
SAMPLES = {
    maze: [(STORED / name).read_bytes() for name in ("maze.txt", "maze.csv")],
    q_table: [b"2\n3\n1.5 0.0 1.0E-48\n-2.0 1000.0 3.0\n"],
    profile: [(STORED / "profile.toml").read_bytes(), (ROOT / "tests/pages/tally.toml").read_bytes()],
    replay: [OPEN_REPLAY],
    command: [b"135", b"start1", b"get"],
    frame: [protocol.frame_reply(np.zeros((2, 1, 3), np.uint8))],
}


@pytest.mark.parametrize("parser", SAMPLES)
def test_the_samples_read(parser):
    for sample in SAMPLES[parser]:
        parser(sample)


@pytest.mark.parametrize("parser", SAMPLES)
@settings(max_examples=150)
@given(data=st.data())
def test_a_mangled_sample_is_read_or_refused(parser, data):
    content = data.draw(st.sampled_from(SAMPLES[parser]))
    for _ in range(data.draw(st.integers(1, 3))):
        place, cut = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 4))
        content = (
            content[:place]
            + data.draw(st.sampled_from(TOKENS) | st.binary(max_size=3))
            + content[place + cut :]
        )
    with contextlib.suppress(InputError):
        parser(content)
