"""Rates and F1, with their 95% confidence intervals."""

import random
from collections.abc import Sequence
from math import sqrt
from statistics import NormalDist, quantiles

from revsweep.contracts.evaluation import CaseResult, Interval, Rate

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES = 2000


def rate(count: int, total: int) -> Rate:
    """A share with its Wilson score interval. A share of nothing is 0, and could be anything."""
    if not total:
        return Rate(count=0, total=0, value=0, interval=Interval(low=0, high=1))
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    interval = Interval(low=centre - margin if count else 0, high=centre + margin if count < total else 1)
    return Rate(count=count, total=total, value=count / total, interval=interval)


def bootstrap_f1(cases: Sequence[CaseResult]) -> tuple[float, Interval]:
    """F1 with its percentile interval. Whole cases are resampled, since one case's findings are not independent."""
    tallies = sorted((len(case.found), len(case.missed) + case.false_positives) for case in cases)
    draw = random.Random(0)
    cuts = quantiles((_f1(draw.choices(tallies, k=len(tallies))) for _ in range(_RESAMPLES)), n=40)
    return _f1(tallies), Interval(low=cuts[0], high=cuts[-1])


def _f1(tallies: Sequence[tuple[int, int]]) -> float:
    hits = sum(hits for hits, _ in tallies)
    errors = sum(errors for _, errors in tallies)
    return 2 * hits / (2 * hits + errors) if hits else 0.0
