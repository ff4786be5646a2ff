"""Numbers as people read them."""

from collections.abc import Callable

from sparring.core.stats import FEWEST_RESAMPLED


def amount(value: float) -> str:
    if abs(value) >= 100:
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:,.1f}".removesuffix(".0")
    return f"{value:.3g}" if abs(value) < 1 else f"{value:.2f}".rstrip("0").rstrip(".")


def points(value: float) -> str:
    return f"{round(value):+}"


def share(value: float) -> str:
    return f"{value:.1%}".replace(".0%", "%")


def interval(ends: tuple[float | None, float | None], form: Callable[[float], str] = amount) -> str:
    low, high = ends
    if low is None or high is None:
        return "one sample"
    return "no spread" if low == high else f"{form(low)} to {form(high)}"


def with_interval(
    mean: float | None, ends: tuple[float | None, float | None], form: Callable[[float], str] = amount
) -> str:
    low, high = ends
    if mean is None:
        return "-"
    return (
        form(mean)
        if low is None or high is None or form(low) == form(high)
        else f"{form(mean)} ({interval(ends, form)})"
    )


def sweep_method(keeps_runs: bool, repeats: int) -> str:
    if keeps_runs:
        kind = "bootstrap intervals" if repeats >= FEWEST_RESAMPLED else "intervals"
        return f"Interquartile means over the seeds of each run's evaluation, with 95% {kind}."
    return "Means over the last 100 training episodes, with 95% intervals over the repeats."
