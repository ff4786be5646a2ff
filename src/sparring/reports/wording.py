"""Numbers as people read them."""

from collections.abc import Callable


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
    mean: float, ends: tuple[float | None, float | None], form: Callable[[float], str] = amount
) -> str:
    low, high = ends
    return (
        form(mean)
        if low is None or high is None or form(low) == form(high)
        else f"{form(mean)} ({interval(ends, form)})"
    )
