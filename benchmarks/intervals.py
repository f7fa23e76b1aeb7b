"""How often each 95% interval covers the truth, over many draws from made-up populations."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from polars_imb import imb

_TRUTH_ROWS = 2_000_000  # The truth is the figure on about this many rows.
_TOTALS = ("cost", "sera")  # These grow with the rows.
_COSTS = {(True, False): pl.col("amount"), (False, True): 1}


class Case(NamedTuple):
    """The `rows` of some draws, numbered in `draw`, and a call that gives their `figures`. Lines have `keys`."""

    rows: Callable[[np.random.Generator, int], pl.DataFrame]
    figures: Callable[..., pl.DataFrame]
    keys: tuple[str, ...] = ()


def two_classes(
    rng: np.random.Generator,
    draws: int,
    rare: int = 20,
    shift: float = 2,
    copies: int = 1,
    alike: float = 1,
    weight: float = 1,
    step: float = 1e-12,
) -> pl.DataFrame:
    """A tenth of the clusters are rare, and score higher by `shift`. Their rows share this part of their variance."""
    y = (rng.random(10 * rare * draws) < 0.1).repeat(copies)
    cluster = np.arange(len(y)) // copies
    noise = alike**0.5 * rng.normal(size=len(y))[cluster] + (1 - alike) ** 0.5 * rng.normal(size=len(y))
    value = np.round((shift * y + noise) / step) * step
    return pl.DataFrame(
        {
            "draw": cluster // (10 * rare),
            "cluster": cluster,
            "y": y,
            "score": expit(shift * value - shift**2 / 2 - np.log(9 * weight)),
            "as good": expit(shift * (shift * y + rng.normal(size=len(y))) - shift**2 / 2 - np.log(9 * weight)),
            "flagged": value > shift / 2,
            "weight": np.where(y, 1.0, weight),
            "amount": rng.lognormal(2, 1.5, len(y)),
            "missed": y & (rng.random(len(y)) < 0.05),
        }
    ).with_columns(misses=pl.when("missed").then(0.001).otherwise("score"))


def many_classes(rng: np.random.Generator, draws: int, classes: int, rows: int, shift: float) -> pl.DataFrame:
    y = rng.integers(classes, size=draws * classes * rows)
    values = shift * (y[:, None] == np.arange(classes)) + rng.normal(size=(len(y), classes))
    scores = pl.DataFrame(softmax(shift * values, axis=1), list(map(str, range(classes))), orient="row").to_struct()
    draw = np.arange(len(y)) // (classes * rows)
    return pl.DataFrame({"draw": draw, "y": y, "flagged": values.argmax(axis=1), "score": scores})


def label_lists(rng: np.random.Generator, draws: int, labels: int, rows: int, right: float) -> pl.DataFrame:
    y = rng.integers(labels, size=(draws * labels * rows, 1))
    guess = np.where(rng.random(y.shape) < right, y, rng.integers(labels, size=y.shape))
    frame = pl.DataFrame({"draw": np.arange(len(y)) // (labels * rows), "y": y, "flagged": guess})
    return frame.with_columns(pl.col("y", "flagged").arr.to_list())


def numbers(rng: np.random.Generator, draws: int, rows: int, skewed: bool) -> pl.DataFrame:
    known, unknown = rng.normal(size=(2, draws * rows)) * [[0.8], [0.6]]
    y, guess = (np.exp(known + unknown), np.exp(known + 0.18)) if skewed else (known + unknown, known)
    return pl.DataFrame({"draw": np.arange(len(y)) // rows, "y": y, "guess": guess})


def metrics(rows: pl.DataFrame, **options: Any) -> pl.DataFrame:
    scored = {"score": "score", "max_fpr": 0.1} if "score" in rows else {}
    return imb(rows).metrics("y", "flagged", **scored, **options)


def clustered(figures: Callable[..., pl.DataFrame], rows: pl.DataFrame, **options: Any) -> pl.DataFrame:
    return figures(rows, groups="cluster" if options else None, **options)


def report(rows: pl.DataFrame, **options: Any) -> pl.DataFrame:
    return imb(rows).report("y", "flagged", **options)


def cost(rows: pl.DataFrame, **options: Any) -> pl.DataFrame:
    return imb(rows).metrics("y", "flagged", costs=_COSTS, **options).select(pl.col("^(draw|cost.*)$"))


def paired(other: str, rows: pl.DataFrame, **options: Any) -> pl.DataFrame:
    return imb(rows).compare_scores("y", ["score", other], **options).filter(score=other)


def errors(rows: pl.DataFrame, **options: Any) -> pl.DataFrame:
    return imb(rows).regression_metrics("y", "guess", relevance={0: 0, 3: 1}, **options)


def calibration(rows: pl.DataFrame, seed: int = 0, **options: Any) -> pl.DataFrame:
    """The highest of three bins."""
    table = imb(rows).calibration("y", "score", bins=3, weight="weight", **options)
    return table.group_by(options.get("by", pl.lit(0))).last()


def prevalence(rows: pl.DataFrame, seed: int = 0, by: str | None = None, **options: Any) -> pl.DataFrame:
    """Each draw is the reference of the next."""
    if by is None:
        return rows.select(prevalence=pl.col("y").mean())
    draws = rows.partition_by(by)
    pairs = zip(draws, [*draws[1:], draws[0]], strict=True)
    return pl.concat(imb(new).prevalence("score", reference=old, target="y", **options) for old, new in pairs)


def _two(**options: Any) -> Callable[..., pl.DataFrame]:
    return partial(two_classes, **options)


CASES = {
    "10 rare rows": Case(_two(rare=10), metrics),
    "20 rare rows": Case(_two(), metrics),
    "200 rare rows": Case(_two(rare=200), metrics),
    "20, a weak score": Case(_two(shift=0.5), metrics),
    "20, near-perfect": Case(_two(shift=4.1), metrics),
    "200, near-perfect": Case(_two(rare=200, shift=4.1), metrics),
    "20, tied scores": Case(_two(step=1), metrics),
    "20, sampling weights": Case(_two(weight=20), partial(metrics, weight="weight")),
    "20, sampling weights, near-perfect": Case(_two(weight=20, shift=4.1), partial(metrics, weight="weight")),
    "20 clusters of similar rows": Case(_two(copies=10, alike=0.7), partial(clustered, metrics)),
    "30 clusters of copies, near-perfect": Case(_two(rare=30, copies=10, shift=4.1), partial(clustered, metrics)),
    "20 clusters of unrelated rows": Case(_two(copies=10, alike=0), partial(clustered, metrics)),
    "report, 20 rare rows": Case(_two(), report, ("class",)),
    "report, 30 clusters": Case(_two(rare=30, copies=10, shift=4.1), partial(clustered, report), ("class",)),
    "paired, 20, equally good": Case(_two(), partial(paired, "as good"), ("metric",)),
    "paired, 20, near-perfect": Case(_two(shift=4.1), partial(paired, "as good"), ("metric",)),
    "paired, 20, one misses 5%": Case(_two(), partial(paired, "misses"), ("metric",)),
    "paired, 200, equally good": Case(_two(rare=200), partial(paired, "as good"), ("metric",)),
    "5 classes of 20 rows": Case(partial(many_classes, classes=5, rows=20, shift=2), metrics),
    "30 classes of 10 rows": Case(partial(many_classes, classes=30, rows=10, shift=2), metrics),
    "30 classes of 20 rows": Case(partial(many_classes, classes=30, rows=20, shift=3), metrics),
    "100 labels of 10 rows": Case(partial(label_lists, labels=100, rows=10, right=0.6), metrics),
    "10 labels of 20 rows": Case(partial(label_lists, labels=10, rows=20, right=0.9), metrics),
    "200 normal numbers": Case(partial(numbers, rows=200, skewed=False), errors),
    "200 log-normal numbers": Case(partial(numbers, rows=200, skewed=True), errors),
    "log-normal costs, 100 rare rows": Case(_two(rare=100), cost),
    "calibration, 20 rare rows": Case(_two(), calibration),
    "calibration, 100, sampling weights": Case(_two(rare=100, weight=50), calibration),
    "prevalence, 20 rare rows": Case(_two(), prevalence),
}


def coverage(case: Case, draws: int, truth_rows: int = _TRUTH_ROWS) -> pl.DataFrame:
    """For each figure, the share of its intervals that are `covering`, and their median `width`."""
    rng = np.random.default_rng(0)
    rows = case.rows(rng, draws)
    table = case.figures(rows, by="draw", confidence=0.95, seed=0)
    truth_draws = truth_rows * draws // rows.height
    truth = case.figures(case.rows(rng, truth_draws))
    truth = truth.with_columns(pl.col(name) / truth_draws for name in _TOTALS if name in truth)
    keys = {"on": case.keys} if case.keys else {"how": "cross"}
    table, found = table.join(truth, suffix="_true", **keys), []  # type: ignore[arg-type]
    for name in (name.removesuffix("_low") for name in table.columns if name.endswith("_low") and name[:-4] in truth):
        low, high = pl.col(f"{name}_low"), pl.col(f"{name}_high")
        figure = pl.concat_str(pl.lit(name), *case.keys, separator=" ").alias("figure")
        covering = pl.col(f"{name}_true").is_between(low, high)
        found.append(table.group_by(figure).agg(covering=covering.mean(), width=(high - low).median()))
    return pl.concat(found).sort("covering", "figure")


def run(only: str, draws: int = 1000) -> Iterator[str]:
    yield "| rows | figures | mean | least | under 92% |\n|---|--:|--:|--:|---|"
    for name in (name for name in CASES if only in name):
        table = coverage(CASES[name], draws)
        covering, short = table["covering"].to_numpy(), table.filter(pl.col("covering") < 0.92)
        listed = ", ".join(f"{figure} {share:.1%}" for figure, share, _ in short.rows())
        yield f"| {name} | {len(covering)} | {covering.mean():.1%} | {covering.min():.1%} | {listed} |"
