"""A stand-in for StarCraft: BWAPI's protocol as OpenBW speaks it, with the marine twin as its engine.

Run: python standin.py MAZE [--fault NAME]. It has its own copy of the offsets, so as to test the client's.
"""

import argparse
import mmap
import os
import socket
import struct
import time
from pathlib import Path

import numpy as np

from sparring.core.jit.compiled import bind, compiled
from sparring.games.marine.field import GONE, make_field
from sparring.games.maze.files import load_marine_maze
from sparring.games.maze.layout import GOAL, WALL

UNITS, UNIT_SIZE, FRAME, IN_GAME = 69656, 336, 3446096, 10586548
EVENTS, COMMANDS, ORDERS = 10586620, 32242636, 32482640
US, THEM, MARINE_INDEX = 1, 0, 3
MATCH_START, MATCH_END, MATCH_FRAME, MENU_FRAME = range(4)
LEAVE, RESTART = 8, 9
LATENCY, FAULT_AFTER_FRAMES = 2, 3000
TABLE = Path("/dev/shm/bwapi_shared_memory_game_list")


@compiled
def deploy(field, state):
    field.deploy(0, state)


@compiled
def advance(field, x, y):
    if x >= 0:
        field.order_move(0, x, y)
    field.play_frame(0)


class Server:
    def __init__(self, maze, fault):
        self.maze, self.fault, self.frames = maze, fault, 0
        self.field = make_field(maze, 1, LATENCY)
        self.marine, self.advance = self.field.marines[0], bind(advance, self.field, 0.0, 0.0)
        deploy(self.field, maze.start)
        self.files = (
            Path(f"/dev/shm/bwapi_shared_memory_{os.getpid()}"),
            Path(f"/tmp/bwapi_socket_{os.getpid()}"),
        )
        self.data = open_shared_memory(self.files[0], 33_017_048)
        self.put(0, "i", 10002 if fault == "version" else 10003)

    def put(self, offset, layout, *values):
        struct.pack_into(f"<{layout}", self.data, offset, *values)

    def serve(self):
        table, listener = open_shared_memory(TABLE, 96), socket.socket(socket.AF_UNIX)
        listener.bind(str(self.files[1]))
        listener.listen()
        struct.pack_into("<I?xxxI", table, 84, os.getpid(), False, 1)
        print("ready", flush=True)
        self.connection, _ = listener.accept()
        self.remove_files()
        table[88] = True
        while True:  # as the main loop of OpenBW's BWAPILauncher goes
            self.exchange_frame()
            self.play_match()
            self.exchange_frame(MATCH_FRAME)
            self.exchange_frame(MATCH_FRAME, MATCH_END)
            self.put(IN_GAME, "?", False)
            self.exchange_frame(MENU_FRAME)
            if self.fault == "no-auto-restart":
                return

    def remove_files(self):
        for file in self.files:
            file.unlink(missing_ok=True)

    def play_match(self):
        self.load_map()
        deploy(self.field, self.maze.start)
        shows_mines = False
        for frame in range(10**9):
            self.put(FRAME, "i", frame)
            self.write_units(shows_mines, frame)
            events = [MATCH_START, MATCH_FRAME] if frame == 0 else [MATCH_FRAME]
            commands, orders = self.exchange_frame(*events)
            shows_mines |= frame == 0 and (3, 0, 0) in commands
            if any(kind == RESTART for kind, _, _ in commands):
                raise SystemExit("Error: execute_action: unknown action 8")  # OpenBW has no such action
            if any(kind == LEAVE for kind, _, _ in commands):
                return
            target = -1.0, -1.0
            for kind, unit, _, x, y, _ in orders:
                if unit == MARINE_INDEX and kind in (10, 13):
                    self.is_stuck = self.fault == "stuck" and kind == 10
                    target = (
                        (x, y) if kind == 10 and not self.is_stuck else (self.marine["x"], self.marine["y"])
                    )
            self.advance(self.field, *map(float, target))

    def load_map(self):
        self.is_stuck = False
        self.put(3446068, "i", LATENCY)
        self.put(3446400, "ii", self.maze.width, self.maze.height)
        self.put(3446930, "33s", b"\x03Stand-in")
        self.put(3446963, "41s", b"%d" % (self.frames * (self.fault == "other-map")))
        self.put(IN_GAME, "??", True, self.fault == "multiplayer")
        self.put(10586608, "iii", US, THEM, 11)
        walkable = np.ndarray((1024, 1024), bool, self.data, 3709148)
        walkable[: 4 * self.maze.width, : 4 * self.maze.height] = (
            (self.maze.cells != WALL).T.repeat(4, 0).repeat(4, 1)
        )
        self.goals = [] if self.fault == "no-beacon" else np.argwhere(self.maze.cells == GOAL).tolist()
        for index, (row, column) in enumerate(self.goals, start=5):
            self.put_unit(index, 11, 195, 32 * column + 16, 32 * row + 16, 100_000, True)

    def write_units(self, shows_mines, frame):
        names = "x", "y", "hit_points", "is_moving", "has_stirred"
        x, y, hit_points, is_moving, has_stirred = (self.marine[name].item() for name in names)
        self.put_unit(MARINE_INDEX, US, 0, x, y, hit_points, hit_points > 0 and self.fault != "no-marine")
        is_moving |= self.is_stuck
        self.put(UNITS + UNIT_SIZE * MARINE_INDEX + 294, "?4x?", not is_moving, is_moving)
        if has_stirred or frame < 2:
            for index, (x, y, _, phase) in enumerate(self.field.mines[0].tolist(), start=7 + len(self.goals)):
                self.put_unit(index, THEM, 13, x, y, 20, shows_mines and phase != GONE)

    def put_unit(self, index, player, kind, x, y, hit_points, exists):
        start = UNITS + UNIT_SIZE * index
        self.put(start + 8, "iiii24xi", player, kind, int(x), int(y), int(hit_points))
        self.put(start + 272, "?", exists)

    def exchange_frame(self, *events):
        """Sends the events, waits for the client's turn to end, and returns its commands and orders."""
        fields = [field for event in events for field in (event, 0, 0)]
        self.put(EVENTS, "i" + "iii" * len(events), len(events), *fields)
        self.put(COMMANDS, "i", 0)
        self.put(ORDERS, "i", 0)
        self.frames += 1
        if self.frames == FAULT_AFTER_FRAMES and self.fault in ("quit", "freeze"):
            if self.fault == "freeze":
                time.sleep(600)
            raise ConnectionResetError
        self.connection.sendall(b"\2")
        while (token := self.connection.recv(1)) != b"\1":
            if not token:
                raise ConnectionResetError
        return self.records(COMMANDS, "3i", 12), self.records(ORDERS, "6i", 24)

    def records(self, offset, layout, size):
        [count] = struct.unpack_from("<i", self.data, offset)
        return list(struct.iter_unpack(f"<{layout}", self.data[offset + 4 : offset + 4 + count * size]))


def open_shared_memory(path, size):
    with path.open("a+b") as file:
        file.truncate(size)
        return mmap.mmap(file.fileno(), size)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("maze")
    parser.add_argument("--fault")
    options = parser.parse_args()
    server = Server(load_marine_maze(options.maze), options.fault)
    try:
        server.serve()
    except ConnectionError:
        pass
    finally:
        server.remove_files()
