"""Whether one system is better than another, from their answers to the same records."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy
from scipy.stats import binomtest

_RESAMPLES, _AT_ONCE = 10_000, 250


@dataclass(frozen=True)
class Difference:
    """Accuracies are means over runs, and the difference is B's less A's."""

    records: int
    a: float
    b: float
    difference: float
    interval: tuple[float, float]


def difference(a: numpy.ndarray, b: numpy.ndarray, passages: Sequence[Hashable]) -> Difference:
    """`a` and `b` say whether each run got each record right. Shape: (runs, records)

    The 95% interval is a percentile bootstrap that draws whole passages, as a passage's questions
    are not independent, and draws each side's runs.
    """
    numbers: dict[Hashable, int] = {}
    rows = [numbers.setdefault(passage, len(numbers)) for passage in passages]
    # Shape: (passages, 1 + runs). A passage's records, and how many each run got right.
    totals = numpy.zeros((len(numbers), 1 + len(a) + len(b)))
    numpy.add.at(totals, rows, numpy.vstack([numpy.ones(len(rows)), a, b]).T)
    # Passages with equal totals are drawn as one, which keeps a large file quick.
    kinds, counts = numpy.unique(totals, axis=0, return_counts=True)
    random, samples = numpy.random.default_rng(0), []
    for _ in range(_RESAMPLES // _AT_ONCE):
        drawn = random.multinomial(len(totals), counts / len(totals), _AT_ONCE) @ kinds
        sides = numpy.split(drawn[:, 1:] / drawn[:, :1], [len(a)], axis=1)
        first, second = (
            numpy.take_along_axis(runs, random.integers(runs.shape[1], size=runs.shape), 1).mean(1)
            for runs in sides
        )
        samples.append(second - first)
    low, high = numpy.quantile(numpy.concatenate(samples), [0.025, 0.975]).tolist()
    mean_a, mean_b = float(a.mean()), float(b.mean())
    return Difference(len(rows), mean_a, mean_b, mean_b - mean_a, (low, high))


def mcnemar(only_a: int, only_b: int) -> float:
    """The exact two-sided p, from the records that only one side got right."""
    return float(binomtest(only_b, only_a + only_b).pvalue) if only_a + only_b else 1.0
