"""What each deep agent learns with its defaults. Run: python benchmarks/agent_skill.py PART [AGENT]...

PART is `cartpole`, `state` or `pixels`.
"""

import sys
import tempfile

from measure import run_command

import sparring

BOTS, ROUNDS = ("random", "masher", "rusher", "turtle", "kiter", "expert"), 400


def cartpole(agents: list[str]) -> None:
    print("| Agent | Seconds | Mean return, by seed |\n|---|---|---|")
    for agent in agents:
        runs = [
            run_command("train", "gym:CartPole-v1", f"--agent={agent}", f"--seed={seed}", "--json")
            for seed in range(3)
        ]
        returns = ", ".join(f"{run.result['eval']['mean_return']:.0f}" for run in runs)
        print(f"| {agent} | {max(run.seconds for run in runs):.0f} | {returns} |", flush=True)


def fight(observation: str, agents: list[str]) -> None:
    print(f"| Agent | Seconds | Peak memory | {' | '.join(BOTS)} |\n{'|---' * (len(BOTS) + 3)}|")
    for agent in agents:
        run = tempfile.mkdtemp(prefix=f"{agent}-{observation}-")
        measured = run_command(
            "train", "fight", f"--agent={agent}", f"--set=observation={observation}", f"--out={run}"
        )
        rates = [
            sparring.evaluate(run, opponent=f"bot:{bot}", episodes=ROUNDS, seed=99).win_rate for bot in BOTS
        ]
        shares = " | ".join(f"{rate:.1%}" for rate in rates)
        print(f"| {agent} | {measured.seconds:.0f} | {measured.megabytes:,.0f} MB | {shares} |", flush=True)


if __name__ == "__main__":
    part, agents = sys.argv[1], sys.argv[2:] or ["ppo", "drqn", "a3c", "a2c"]
    cartpole(agents) if part == "cartpole" else fight(part, agents)
