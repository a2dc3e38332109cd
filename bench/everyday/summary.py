"""The rows and the summary of a table of everyday kernels. A ratio is JAX's time over ours."""

import statistics
from collections.abc import Sequence

from everyday.race import Outcome
from report import digits, line

SLOW_RATIO = 0.8
TITLES = ("Kernel", "JAX", "Ours", "x JAX", "First call, JAX", "Ours")


def row(outcome: Outcome) -> str:
    ours, jax = outcome.ours, outcome.jax
    return line(
        [
            " ".join([outcome.case, *(f"({remark})" for remark in outcome.remarks)]),
            digits(1e3 * jax.steady if jax else None),
            digits(1e3 * ours.steady),
            digits(jax.steady / ours.steady if jax else None, 2),
            digits(1e3 * jax.first_call if jax else None),
            digits(1e3 * ours.first_call),
        ]
    )


def summary(outcomes: Sequence[Outcome], failures: int) -> dict[str, str]:
    figures = {"Cases timed": str(len(outcomes)), "Cases that failed": str(failures)}
    ratios = {each.case: each.jax.steady / each.ours.steady for each in outcomes if each.jax}
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        first_calls = [each.jax.first_call / each.ours.first_call for each in outcomes if each.jax]
        figures |= {
            "Geometric mean, x JAX": digits(statistics.geometric_mean(ratios.values())),
            "Median, x JAX": digits(statistics.median(ratios.values())),
            "Worst, x JAX": f"{digits(ratios[worst])} ({worst})",
            f"Cases under {SLOW_RATIO}x": str(sum(ratio < SLOW_RATIO for ratio in ratios.values())),
            "First call, geometric mean, x JAX": digits(statistics.geometric_mean(first_calls)),
        }
    if outcomes:
        seconds = statistics.median(each.ours.first_call for each in outcomes)
        figures["First call, our median in milliseconds"] = digits(1e3 * seconds)
    return figures
