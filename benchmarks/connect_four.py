"""Judges a Connect Four player with a solver, beside OpenSpiel's MCTS, and times self-play beside Mctx.

Run it as `connect_four.py RUN`, with bitbully, open_spiel, pgx and mctx importable. Without RUN it first
trains for ten minutes. The parts, named after RUN, are `solver`, `match` and `speed`.
"""

import functools
import sys
import tempfile
import time

import numpy as np

import sparring
from sparring.play.analysis import Position
from sparring.play.players import PlayerRef
from sparring.runs.stored_games import find_game

THINK_MS, POSITIONS, GAMES = 80, 400, 30
FACTORY = find_game("connect-four")


@functools.cache
def solved_positions() -> list[tuple[list[int], list[int]]]:
    """Returns positions after 10 to 30 random moves, each with the moves that keep its true result.

    Nobody wins at once, on the way or there, and among the moves that do not lose at once the results differ.
    """
    import bitbully

    rng, solver, found = np.random.default_rng(2**40), bitbully.BitBully(), []
    while len(found) < POSITIONS:
        board, moves, length = bitbully.Board(), [], rng.integers(10, 31)
        while (
            (safe := board.legal_moves(non_losing=True)) and not board.can_win_next() and len(moves) < length
        ):
            moves.append(int(rng.choice(safe)))
            board.play(moves[-1])
        if len(moves) == length and len(safe) > 1 and not board.can_win_next():
            results = {
                move: np.sign(score) for move, score in solver.score_all_moves(board).items() if move in safe
            }
            if len(set(results.values())) > 1:
                found.append((moves, [move for move in safe if results[move] == max(results.values())]))
    return found


def our_move(player: PlayerRef, moves: list[int], **settings: float) -> int:
    return Position(FACTORY, FACTORY.settings_type(), moves, len(moves)).analyse(player, settings).best


class OpenSpiel:
    """Its C++ MCTS with its solver, given as many simulations as take it THINK_MS at the start of a game."""

    def __init__(self) -> None:
        import pyspiel

        self.game = pyspiel.load_game("connect_four")

        def make(simulations: int) -> object:
            return pyspiel.MCTSBot(
                self.game, pyspiel.RandomRolloutEvaluator(1, 0), 2, simulations, 1000, True, 0, False
            )

        self.bot, began = make(10_000), time.perf_counter()
        for _ in range(10):
            self.move([])
        self.simulations = int(10_000 * THINK_MS / ((time.perf_counter() - began) * 100))
        self.bot = make(self.simulations)

    def move(self, moves: list[int]) -> int:
        state = self.game.new_initial_state()
        for move in moves:
            state.apply_action(move)
        return self.bot.step(state)


def solver(player: PlayerRef) -> None:
    peer = OpenSpiel()
    choosers = {
        f"Ours, {THINK_MS} ms": functools.partial(our_move, player, think_ms=THINK_MS),
        "Ours, the bare network": functools.partial(our_move, player, simulations=0),
        f"OpenSpiel's MCTS, {peer.simulations:,} simulations": peer.move,
    }
    for name, choose in choosers.items():
        print(f"{name}: {np.mean([choose(moves) in good for moves, good in solved_positions()]):.1%}")


def match(player: PlayerRef) -> None:
    peer, results = OpenSpiel(), []
    for game in range(GAMES):
        position, moves, seat = Position(FACTORY, FACTORY.settings_type(), [], game), [], game % 2
        while not position.has_ended:
            is_ours = position.seat == seat
            moves.append(
                position.analyse(player, {"think_ms": THINK_MS}).best if is_ours else peer.move(moves)
            )
            position.play(moves[-1])
        results.append(position.game.reward[0, seat])
    wins, draws, losses = (results.count(each) for each in (1, 0, -1))
    print(f"Against OpenSpiel: {wins} wins, {draws} draws, {losses} losses: {(wins + draws / 2) / GAMES:.0%}")


def speed(player: PlayerRef) -> None:
    """Both search 512 games with 32 simulations and two layers of 128, and then play the chosen moves."""
    import jax
    import jax.numpy as jnp
    import mctx
    import pgx
    from pgx.experimental import auto_reset

    from sparring.agents.search.alphazero import AlphaZero, make_evaluator

    game = FACTORY.make(FACTORY.settings_type(), 512)
    settings = AlphaZero.complete_settings(
        game.spec,
        None,
        {"hidden": 128, "layers": 2, "board_filters": 0, "simulations": 32, "standardise": False},
    )
    learner, rng = AlphaZero(game.spec, settings, 0, sparring.Budget(), 2), np.random.default_rng(0)
    game.reset(np.arange(512, dtype=np.uint64))

    env, keys = pgx.make("connect_four"), jax.random.split(jax.random.PRNGKey(0), 512)
    weights = [jax.random.normal(keys[0], shape) / 12 for shape in ((84, 128), (128, 128), (128, 8))]

    def network(state: object) -> tuple:
        hidden = jax.nn.relu(jax.nn.relu(state.observation.reshape(512, -1) @ weights[0]) @ weights[1])
        outputs = hidden @ weights[2]
        return jnp.where(state.legal_action_mask, outputs[:, :7], -1e9), outputs[:, 7] * ~state.terminated

    def recurrent(_: None, key: object, actions: object, state: object) -> tuple:
        mover, state = state.current_player, jax.vmap(env.step)(state, actions)
        reward, discount = state.rewards[jnp.arange(512), mover], -1.0 * ~state.terminated
        logits, value = network(state)
        return mctx.RecurrentFnOutput(
            reward=reward, discount=discount, prior_logits=logits, value=value
        ), state

    @jax.jit
    def move(state: object, key: object) -> object:
        logits, value = network(state)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
        found = mctx.gumbel_muzero_policy(None, key, root, recurrent, 32, ~state.legal_action_mask)
        return jax.vmap(auto_reset(env.step, env.init))(state, found.action, keys)

    state, seconds = jax.vmap(env.init)(keys), np.zeros((4, 2))
    for turn in range(4):  # the first compiles
        began = time.perf_counter()
        learner.self_play.collect(game, make_evaluator(learner.network), 0, rng)
        middle = time.perf_counter()
        for index in range(settings.horizon):
            state = jax.block_until_ready(move(state, keys[turn * settings.horizon + index]))
        seconds[turn] = middle - began, time.perf_counter() - middle
    ours, theirs = 512 * 32 * settings.horizon / seconds[1:].mean(axis=0)
    print(f"Simulations a second: ours {ours:,.0f}, Mctx's {theirs:,.0f}: {ours / theirs:.1f} times")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        run = sys.argv[1] if sys.argv[1:] else sparring.train("connect-four", minutes=10, out=f"{folder}/run")
        for part in sys.argv[2:] or ("solver", "match", "speed"):
            {"solver": solver, "match": match, "speed": speed}[part](PlayerRef(run))
