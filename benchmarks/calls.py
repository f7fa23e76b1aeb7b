"""Times every call that has no suite of its own, through each interface, against its counterpart."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl
from imblearn.metrics import geometric_mean_score, sensitivity_specificity_support
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler, TomekLinks
from matplotlib import pyplot
from sklearn import metrics
from sklearn.calibration import CalibrationDisplay, calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV, cross_validate, train_test_split
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.class_weight import compute_class_weight, compute_sample_weight

from benchmarks.thresholds import best_f1_threshold
from benchmarks.timing import best_time, duration
from polars_imb import imb
from polars_imb.model import ResampledClassifier, Sampler, TunedClassifier, WeightedClassifier

FEATURES = ["x0", "x1", "x2", "x3"]
CHANCES = {0: "rest", 1: "score"}
Work = Callable[[], Any]


def run(only: str, sizes: list[int]) -> Iterator[str]:
    yield "| call | rows | time | eager | lazy | expression | Series | NumPy |\n|---|--:|--:|--:|--:|--:|--:|--:|"
    for rows in sizes:
        target = 0.7 if rows < 100_000 else 2
        for name, baseline, interfaces in _calls(_table(rows)):
            if only in name:
                seconds = None if baseline is None else best_time(baseline)[0]
                times = [None if work is None else best_time(work)[0] for work in interfaces]
                cells = ["" if time is None else _cell(time, seconds, target) for time in times]
                yield f"| {name} | {rows:,} | {duration(times[0])} | " + " | ".join(cells) + " |"


def by_classes() -> Iterator[str]:
    """Weighted metrics with a score for each class, on 400 rows."""
    yield "| classes | `metrics` | scikit-learn |\n|--:|--:|--:|"
    rng = np.random.default_rng(0)
    for classes in (5, 20, 80):
        y, scores, weight = np.arange(400) % classes, rng.dirichlet(np.ones(classes), 400), rng.random(400)
        frame = pl.DataFrame(scores, orient="row").with_columns(y=y, guess=scores.argmax(axis=1), weight=weight)
        columns = dict(enumerate(frame.columns[:classes]))
        ours = best_time(partial(imb(frame).metrics, "y", "guess", columns, weight="weight"))[0]
        baseline = best_time(partial(_ranking, y[:, None] == np.arange(classes), scores, weight))[0]
        yield f"| {classes} | {ours * 1000:.0f} ms | {baseline * 1000:.0f} ms |"


def _cell(seconds: float, baseline: float | None, target: float) -> str:
    """A call that has no counterpart shows its time."""
    if baseline is None:
        return duration(seconds)
    return f"{baseline / seconds:.2g}×" + (" **missed**" if baseline / seconds < target else "")


def _table(rows: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    y = (rng.random(rows) < 0.05).astype(np.int64)
    score = 1 / (1 + np.exp(3 - 2.5 * y - rng.normal(size=rows)))
    features = pl.DataFrame(rng.normal(size=(rows, len(FEATURES))) + y[:, None], FEATURES)
    tags = pl.concat_list(pl.lit(pl.Series(y)) * 3, pl.lit(pl.Series(rng.integers(3, size=rows))))
    return features.with_columns(tags=tags, y=y, score=score, rest=1 - score, guess=(score > 0.3).astype(np.int64))


def _calls(tagged: pl.DataFrame) -> Iterator[tuple[str, Work | None, list[Work | None]]]:
    """Each call's name, its counterpart on NumPy arrays, and the call through each interface that has it."""
    frame = tagged.drop("tags")
    x, (y, score, guess) = (
        frame[FEATURES].to_numpy(order="c"),
        (frame[name].to_numpy() for name in ("y", "score", "guess")),
    )
    both = frame["rest", "score"].to_numpy(order="c")

    def call(
        name: str,
        baseline: Work | None,
        *args: Any,
        column: tuple[str, str, dict[str, Any]] | None = None,
        **options: Any,
    ) -> Any:
        method, rows = attrgetter(name.split(",")[0]), tagged if "tags" in args else frame
        ways: list[Work | None] = [
            lambda: method(imb(rows))(*args, **options),
            lambda: _collected(method(imb(rows.lazy()))(*args, **options)),
            None,
            None,
            None,
        ]
        if column is not None:
            source, own, given = column
            series = {key: frame[value] if isinstance(value, str) else value for key, value in given.items()}
            ways[2] = lambda: frame.select(getattr(imb(pl.col(source)), own)(**given))
            ways[3] = lambda: getattr(imb(frame[source]), own)(**series)
        return name, baseline, ways

    counts = partial(np.unique, y, return_counts=True)
    yield call("class_counts", counts, "y")
    yield call("ratio", counts, "y", column=("y", "ratio", {}))
    yield call("class_weights", lambda: compute_class_weight("balanced", classes=np.unique(y), y=y), "y")
    yield call("with_weights", partial(compute_sample_weight, "balanced", y), "y", column=("y", "weights", {}))
    yield call("split", partial(train_test_split, *(c.to_numpy() for c in frame), stratify=y, test_size=0.2), "y")
    yield call("balanced_subsets", lambda: [RandomUnderSampler().fit_resample(x, y) for _ in range(10)], "y")
    nearest = NearestNeighbors(n_neighbors=5, n_jobs=-1)
    yield call("with_regions", lambda: nearest.fit(x).kneighbors(), "y", features=FEATURES)
    yield call("threshold_curve", partial(metrics.precision_recall_curve, y, score), "y", "score")
    best = ("score", "best_threshold", {"target": "y"})
    yield call("best_threshold", partial(best_f1_threshold, y, score), "y", "score", column=best)
    yield call("confusion", partial(metrics.confusion_matrix, y, guess), "y", "guess")
    yield call("report", partial(_report, y, guess), "y", "guess")
    yield call("metrics", partial(_decisions, y, guess), "y", "guess")
    yield call("metrics, with a score", lambda: (_decisions(y, guess), _ranking(y, score)), "y", "guess", "score")
    yield call("metrics, with intervals", None, "y", "guess", "score", confidence=0.95)
    yield call("calibration", partial(calibration_curve, y, score, n_bins=10, strategy="quantile"), "y", "score")
    yield call("column_roles", None, "y")
    yield call("split, by time", lambda: train_test_split(x[np.argsort(x[:, 0])], shuffle=False), "y", time="x0")
    errors = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    yield call("regression_metrics", lambda: [error(score, both[:, 0]) for error in errors], "score", "rest")
    yield call("with_relevance", None, "score", column=("score", "relevance", {}))
    yield call("with_weights, by density", None, "score", scheme="density")
    yield call("smogn", None, "score", features=FEATURES)
    for name in ("multilabel_over", "multilabel_under", "multilabel_smote"):
        yield call(name, None, "tags", **({"features": FEATURES} if "smote" in name else {}))

    for name, display, args in [
        ("confusion", partial(metrics.ConfusionMatrixDisplay.from_predictions, y, guess), ("y", "guess")),
        ("precision_recall", partial(metrics.PrecisionRecallDisplay.from_predictions, y, score), ("y", "score")),
        ("thresholds", partial(metrics.PrecisionRecallDisplay.from_predictions, y, score), ("y", "score")),
        ("calibration", partial(CalibrationDisplay.from_predictions, y, score, strategy="quantile"), ("y", "score")),
    ]:
        yield call(f"plot.{name}", partial(_drawn, display), *args)
    yield call("plot.classes", None, "y")
    yield call("plot.relevance", None, "score")
    yield call("plot.samplers", None, "y", features=FEATURES, methods="smote")
    linear = LogisticRegression()
    compared = imb(frame.head(1000)).compare("y", linear, methods=[], features=FEATURES)
    yield "plot.comparison", None, [imb(compared).plot.comparison, None, None, None, None]

    # The counterparts of `compare` and `TunedClassifier` try the same methods, each with a threshold of its own.
    rivals = [linear, LogisticRegression(class_weight="balanced"), make_pipeline(RandomUnderSampler(), linear)]
    tuned = [linear, *(TunedThresholdClassifierCV(rival, cv=3) for rival in rivals)]
    scoring = ["balanced_accuracy", "average_precision", "neg_brier_score"]

    def cross_validated() -> Any:
        return [cross_validate(model, x, y, cv=2, scoring=scoring) for model in tuned]

    yield call("compare", cross_validated, "y", linear, methods="random_under", features=FEATURES, cv=2)
    for model, baseline in [
        (TunedClassifier(linear, "random_under", cv=2), lambda: (cross_validated(), linear.fit(x, y))),
        (ResampledClassifier(linear, "random_under"), partial(rivals[2].fit, x, y)),
        (WeightedClassifier(linear), partial(rivals[1].fit, x, y)),
    ]:
        fits = [partial(model.fit, frame[FEATURES], frame["y"]), None, None, None, partial(model.fit, x, y)]
        yield type(model).__name__, baseline, fits

    # No library has these three, so the counterpart is a line of NumPy.
    yield call("with_threshold", lambda: score >= 0.3, "score", 0.3, column=("score", "threshold", {"threshold": 0.3}))
    yield call("with_decision", partial(both.argmax, axis=1), CHANCES)
    shares = {"trained": {0: 1, 1: 1}, "actual": {0: 19, 1: 1}}
    moved = ("score", "correct_prior", {"trained": 0.5, "actual": 0.05})
    yield call("correct_prior", lambda: both * [19, 1] / (both @ [19, 1])[:, None], CHANCES, column=moved, **shares)
    for name, sampler in {
        "random_under": RandomUnderSampler(),
        "smote": SMOTE(),
        "tomek_links": TomekLinks(n_jobs=-1),
    }.items():
        ours = Sampler(name).fit_resample
        ways = [partial(ours, frame[FEATURES], frame["y"]), None, None, None, partial(ours, x, y)]
        yield f"Sampler, {name}", partial(sampler.fit_resample, x, y), ways


def _drawn(display: Work) -> None:
    """Both sides stop at a chart object, and neither renders it."""
    pyplot.close(display().figure_)


def _collected(result: Any) -> Any:
    if isinstance(result, list | tuple):
        return pl.collect_all(result)
    return result.collect() if isinstance(result, pl.LazyFrame) else result


def _report(y: np.ndarray, guess: np.ndarray) -> Any:
    return metrics.precision_recall_fscore_support(y, guess), sensitivity_specificity_support(y, guess)


def _decisions(y: np.ndarray, guess: np.ndarray) -> Any:
    scorers = metrics.accuracy_score, metrics.balanced_accuracy_score, geometric_mean_score, metrics.matthews_corrcoef
    return [scorer(y, guess) for scorer in (*scorers, metrics.precision_recall_fscore_support)]


def _ranking(truth: np.ndarray, scores: np.ndarray, weight: np.ndarray | None = None) -> Any:
    scorers = metrics.average_precision_score, metrics.roc_auc_score, metrics.mean_squared_error
    return [scorer(truth, scores, sample_weight=weight) for scorer in scorers]
