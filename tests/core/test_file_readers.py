from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import sparring
from sparring import InputError
from sparring.agents.tabular.files import read_q_table, write_q_table
from sparring.agents.tabular.tables import Table
from sparring.core.settings import read_config
from sparring.games.maze.files import as_codes, as_drawing, load_maze, parse_maze
from sparring.games.maze.layout import Maze

CLEAN = "4,3\n2,0,1,0\n0,4,1,3\n0,0,0,0\n"
CELLS = [[2, 0, 1, 0], [0, 4, 1, 3], [0, 0, 0, 0]]


def saved(text):
    Path("file.txt").write_bytes(text.encode() if isinstance(text, str) else text)
    return "file.txt"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n,,,\n\n"),
        CLEAN.replace("\n", "\n\u3000\n"),
        CLEAN[4:],
        "My maze, 2nd try;;;\n;;;\n" + CLEAN.replace(",", ";"),
        "2024\n" + CLEAN,
        "Maze 1\n" + CLEAN[4:],
        "4,3\n# Exported: 2022-05-10\n" + CLEAN[4:],
        "Laberinto f\xe1cil\n".encode("cp1252") + CLEAN.encode(),
        "sep=;\n" + CLEAN.replace(",", ";"),
        ",4,3,,\n,2,0,1,0\n,0,4,1,3\n,0,0,0,0",
        '"4","3"\n"2","0","1","0"\n"0","4","1","3"\n"0","0","0","0"',
        "2.0,0.0,1.0,0.0\n0.0,4.0,1.0,3.0\n0.0,0.0,0.0,0.0",
        "S.#.\n.X#G\n....",
        "# a drawing\n\n  s.#.  \n  .x#g\n  ....\n",
        "S . # .\n. X # G\n. . . .",
        "4,3\nS,.,#,.\n.,X,#,G\n.,.,.,.",
    ],
)
def test_saved_in_any_way_a_maze_reads_the_same(text):
    assert load_maze(saved(text)).cells.tolist() == CELLS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4,3\n2,0,1,0\n0,4,1\n0,0,0,3", "line 3: this row has 3 cells, but the others have 4"),
        ("S.\n...\n..G", "line 1: this row has 2 cells"),
        (CLEAN.replace("0,4,1", "0,7,1"), "line 3, column 2: unknown code '7'"),
        (CLEAN.replace("0,4,1", "0,,1"), "line 3, column 2: the cell is blank"),
        ("..o.\nS..G", "line 1, column 3: unknown code 'o'"),
        ("0,O,0,0\n2,0,0,3", "line 1, column 2: unknown code 'O'"),
        ("#####\n#S G#\n#####", "line 2, column 3: the cell is blank"),
        ("0,O,O,0,O\n2,0,1,0,3", "line 1, column 2: unknown code 'O'"),
        ("ooo.o\nS.#.G", "line 1, column 1: unknown code 'o'"),
        ("...G", "no start"),
        ("S..G\n\n.S..", "line 3, column 2: a second start. The first is at line 1, column 1"),
        ("S...", "no goal"),
        (
            CLEAN.replace("4,3", "3,4"),
            "line 1: the header says 3 wide and 4 high, but the rows are 4 wide and 3 high",
        ),
        ("", "no maze rows"),
        ("5000,5000\n2,3", "limit of 2048x2048"),
        pytest.param("SG" + "." * 2047, "2049 columns", id="wide"),
        pytest.param("S\nG\n" + ".\n" * 2047, "2049 rows", id="tall"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_maze_is_refused_with_place_and_cause(text, message):
    with pytest.raises(InputError, match=message):
        load_maze(saved(text))


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 5)), elements=st.sampled_from([0, 1, 3, 4])),
    st.data(),
)
def test_both_formats_round_trip(cells, data):
    cells = np.vstack([cells, np.full(cells.shape[1], 3, np.uint8)])
    cells.flat[data.draw(st.integers(0, cells.size - 2))] = 2
    for text in (as_codes(Maze(cells)), as_drawing(Maze(cells)), as_codes(Maze(cells)).partition("\n")[2]):
        assert np.array_equal(parse_maze(text, "test").cells, cells)


def test_the_largest_maze_loads():
    sparring.maze_new("large.csv", width=2048, height=2048, loops=1)
    assert sparring.maze_check("large.csv").optimal_steps == 2045


def test_the_thesis_files(thesis_files):
    names = ("mapa_facil", "mapa_normal", "mapa_dificil", "laberinto1", "laberinto3")
    assert [sparring.maze_check(thesis_files / f"{name}.txt").optimal_steps for name in names] == [
        14,
        55,
        51,
        17,
        40,
    ]
    assert read_q_table(thesis_files / "qtabla.txt").shape == (4096, 8)


@pytest.mark.parametrize(
    "text",
    [
        "2\n3\n1.5 0.0 1.0E-48\n-2.0 1000.0 3.0\n",
        "\ufeffQ table\r\n\r\n2;;\r\n3;;\r\n1,5;0;1E-48\r\n;;\r\n-2;1000;3",
        "2,,\n3,,\n1.5,0,1e-48\n-2,1000,3,\n",
        "2\n3\n1,5 0 1e-48 \n-2\t1000\t3",
        '2\n3\n"1,5",0,1e-48\n-2,1000,3',
        "2\n3\n1.5, 0, 1e-48\n-2, 1000, 3",
    ],
)
def test_saved_in_any_way_a_q_table_reads_the_same(text):
    assert read_q_table(saved(text)).tolist() == [[1.5, 0, 1e-48], [-2, 1000, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3\n2\n1 2\n3 4", "says 3 states, but 2 rows"),
        ("2\n2\n1 2\n3", "line 4: 1 values"),
        ("2\n2\n1;;2\n3;4", "line 3: 3 values"),
        ("1\n2\n1 NaN", "line 3, column 2: 'NaN' is not a number"),
        (CLEAN, "line 1: a Q-table has the number of states alone"),
    ],
)
def test_a_bad_q_table_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_q_table(saved(text))


def test_a_q_table_round_trips_exactly():
    values = np.random.default_rng(0).normal(size=(2, 8)) * 1e-48
    write_q_table(Path("q.txt"), Table(np.array([0, 2]), values), states=3, unseen_value=1.0)
    assert np.array_equal(read_q_table("q.txt"), [values[0], np.ones(8), values[1]])


@pytest.mark.parametrize(
    ("name", "read", "advice"),
    [
        ("settings.toml", read_config, "with the encoding UTF-8"),
        ("maze.csv", load_maze, "as CSV UTF-8"),
        ("agent.onnx", sparring.load, "not a readable ONNX model"),
        ("agent.pt", sparring.load, "its run folder"),
        ("run.ZIP", sparring.load, "Unpack the archive"),
    ],
)
def test_a_file_that_is_not_utf_8_gets_advice_for_its_kind(name, read, advice):
    Path(name).write_text("alpha = 0.5", encoding="utf-16")
    with pytest.raises(InputError, match=advice) as refusal:
        read(name)
    assert ("CSV" in str(refusal.value)) == name.endswith(".csv")
