import pytest

import sparring
from sparring.runs.saved_run import SavedRun


@pytest.mark.parametrize(
    ("game", "agent"), [("maze:easy", "q-learning"), ("gym:CartPole-v1", "ppo"), ("gym:CartPole-v1", "drqn")]
)
def test_a_budget_of_time_is_spent_and_can_be_raised(game, agent):
    first = sparring.train(game, agent=agent, minutes=0.01)
    assert first.seconds >= 0.6
    assert sparring.resume(first).steps == first.steps
    second = sparring.resume(first, minutes=(first.seconds + 0.3) / 60)
    assert second.steps > first.steps
    assert second.seconds >= first.seconds + 0.3


def test_the_learning_rate_falls_over_the_time_given():
    run = SavedRun(sparring.train("gym:CartPole-v1", minutes=0.005))
    learner = run.make_algorithm()
    rates = []
    for learner.seconds in (0, 0.3):
        rates.append(learner.scheduled(learner.settings.learning_rate))
    assert rates[1] == pytest.approx(rates[0] / 20)


@pytest.mark.parametrize("budget", [{"minutes": 0}, {"minutes": float("nan")}, {"minutes": 1, "steps": 9}])
def test_a_wrong_budget_is_refused(budget):
    with pytest.raises(sparring.InputError, match="minutes"):
        sparring.train("maze:easy", **budget)
