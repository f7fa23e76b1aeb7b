"""Judging and guaranteeing decisions: speed against the usual code, recall beside MAPIE, and sets of labels."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from mapie.risk_control import BinaryClassificationController
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.large_tables import TABLES
from benchmarks.timing import Result, best_time
from polars_imb import ImbalanceError, imb
from polars_imb.model import TunedClassifier

ROWS, DRAWS = 1_000_000, 20


def speed() -> Iterator[Result | str]:
    rng = np.random.default_rng(0)
    a, b = expit(rng.normal(size=(2, ROWS)) * [[2], [0.5]] - [[4], [0]])
    y, day, b = rng.random(ROWS) < a, np.arange(ROWS) // 3000, a * b
    table = pd.DataFrame({"y": y, "a": a, "b": b, "day": day})
    ours = imb(pl.from_pandas(table))

    def deciles() -> Any:
        return table.groupby(pd.qcut(a, 10), observed=True).agg({"a": ["min", "max"], "y": ["size", "sum"]})

    def benefits() -> Any:
        return [(y[a >= t].sum() - (~y)[a >= t].sum() * t / (1 - t)) / ROWS for t in np.arange(1, 100) / 100]

    def band() -> Any:
        precision, recall, thresholds = metrics.precision_recall_curve(y, a)
        return thresholds[recall[:-1] >= 0.95].max(), thresholds[precision[:-1] >= 0.6].min()

    def ranks() -> Any:
        return ks_2samp(a[y], a[~y]), metrics.roc_auc_score(y, a), metrics.roc_auc_score(y, a, max_fpr=0.1)

    guaranteed = {"metric": "recall", "min_precision": 0.6, "confidence": 0.95}
    cases = {
        "gains": (deciles, partial(ours.gains, "y", "a")),
        "net_benefit": (benefits, partial(ours.net_benefit, "y", "a")),
        "ks, gini and partial_auc": (ranks, partial(ours.metrics, "y", score="a", max_fpr=0.1)),
        "with_top": (lambda: table["a"].rank(method="first", ascending=False) <= 100, partial(ours.with_top, "a", 100)),
        "with_top, by day": (
            lambda: table.groupby("day")["a"].rank(method="first", ascending=False) <= 100,
            partial(ours.with_top, "a", 100, by="day"),
        ),
        "best_band": (band, partial(ours.best_band, "y", "a", min_recall=0.95, min_precision=0.6)),
        "with_band": (partial(pd.cut, a, [0, 0.1, 0.5, 1], right=False), partial(ours.with_band, "a", 0.1, 0.5)),
        "a guaranteed precision": (partial(_mapie, y, a, 0.6), partial(ours.best_threshold, "y", "a", **guaranteed)),
        **_cases_of_labels(rng),
    }
    for name, (usual, own) in cases.items():
        yield Result(name, "1M rows", best_time(usual)[0], best_time(own)[0], 2, "")
    yield f"\nPaired intervals: {best_time(partial(ours.compare_scores, 'y', ['a', 'b']))[0]:.2f} s (target 3 s)"


def _cases_of_labels(rng: np.random.Generator) -> dict[str, tuple[Any, Any]]:
    names = [f"label {number}" for number in range(10)]
    chances, columns = expit(2 * rng.normal(size=(ROWS, 10)) - 3), dict(zip(names, names, strict=True))
    drawn = imb(pl.DataFrame(chances - rng.random(chances.shape), names, orient="row")).with_labels(columns, 0)
    frame = pl.DataFrame(chances, names, orient="row").with_columns(y=drawn["imb_labels"], one=rng.choice(names, ROWS))
    frame = imb(frame).with_labels(columns, 0.3)
    binarizer, ours = MultiLabelBinarizer(classes=names).fit([]), imb(frame)
    lists, one = [frame[name].to_list() for name in ("y", "imb_labels")], frame["one"].to_pandas()

    def thresholds() -> Any:
        curves = map(metrics.precision_recall_curve, binarizer.transform(lists[0]).T, chances.T)
        return [levels[np.argmax(p * r / (p + r + 1e-12))] for p, r, levels in curves]

    def covering() -> Any:
        return [np.quantile(chances[one == name, place], 0.1, method="lower") for place, name in enumerate(names)]

    return {
        "best_threshold, of 10 labels": (thresholds, partial(ours.best_threshold, "y", columns)),
        "coverage_thresholds": (covering, partial(ours.coverage_thresholds, "one", columns)),
        "with_labels": (lambda: binarizer.inverse_transform(chances >= 0.3), partial(ours.with_labels, columns, 0.3)),
        "report, of lists": (
            lambda: metrics.precision_recall_fscore_support(*map(binarizer.transform, lists)),
            partial(ours.report, "y", "imb_labels"),
        ),
    }


def _mapie(y: Any, scores: Any, precision: float) -> float:
    """Its default grid, up to the highest score: with any threshold beyond that, it finds none."""
    grid, both = np.arange(0, scores.max(), 0.01), lambda x: np.column_stack([1 - x, x])
    peer = BinaryClassificationController(both, "precision", precision, 0.95, list_predict_params=grid)
    found = peer.calibrate(scores, y.astype(int)).best_predict_param
    return np.inf if found is None else float(found)


def _ours(y: Any, scores: Any, precision: float, confidence: float | None = 0.95) -> float:
    rows = imb(pl.DataFrame({"y": y, "s": scores}))
    try:
        return rows.best_threshold("y", "s", metric="recall", min_precision=precision, confidence=confidence)
    except ImbalanceError:
        return np.inf


def beside_mapie(folder: Path) -> Iterator[str]:
    """Mean recall on other rows, over random draws of the rows that set the threshold. No threshold counts as 0."""
    yield "| table | rows | precision, at 95% | no guarantee | ours | MAPIE |\n|---|--:|--:|--:|--:|--:|"
    for name, size, levels in [("bank", 10_000, (0.4, 0.5, 0.6, 0.7)), ("creditcard", 100_000, (0.5, 0.7, 0.8))]:
        target = TABLES[name][0]
        train, rest = imb(pl.read_parquet(folder / f"{name}.parquet")).split(target, test_fraction=0.7, seed=0)
        model = TunedClassifier(random_state=0).fit(train, target)
        y, scores = rest[target].to_numpy() == model.classes_[1], model.predict_proba(rest)[:, 1]
        for level in levels:
            recalls = []
            for seed in range(DRAWS):
                own, new = np.split(np.random.default_rng(seed).permutation(len(y)), [size])
                found = [way(y[own], scores[own], level) for way in (partial(_ours, confidence=None), _ours, _mapie)]
                recalls.append([np.mean(scores[new][y[new]] >= threshold) for threshold in found])
            yield f"| {name} | {size:,} | {level} | " + " | ".join(f"{r:.3f}" for r in np.mean(recalls, axis=0)) + " |"


def emotions(folder: Path) -> Iterator[str]:
    """TF-IDF and logistic regression on goemotions, tuned on its `dev` rows and scored on its `test` rows."""
    frame = pl.read_parquet(folder / "goemotions.parquet")
    train, *others = (frame.filter(split=split) for split in ("train", "dev", "test"))
    words, binarizer = (
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(train["text"]),
        MultiLabelBinarizer(),
    )
    x, model = words.transform(train["text"]), OneVsRestClassifier(LogisticRegression(C=4, solver="liblinear"))
    model.fit(x, binarizer.fit_transform(train["labels"].to_list()))
    columns = {label: label for label in binarizer.classes_}

    def scored(model: Any) -> list[pl.DataFrame]:
        chances = (model.predict_proba(words.transform(rows["text"])) for rows in others)
        return [
            rows.hstack(pl.DataFrame(own, list(columns), orient="row"))
            for rows, own in zip(others, chances, strict=True)
        ]

    dev, test = scored(model)
    for name, thresholds in {
        "0.5": 0.5,
        "`best_threshold` (target 0.450)": imb(dev).best_threshold("labels", columns),
    }.items():
        found = imb(imb(test).with_labels(columns, thresholds)).metrics("labels", "imb_labels")
        yield f"Macro F1 at {name}: {found['macro_f1'].item():.3f}"

    single = train["label"].is_not_null().to_numpy()
    model = LogisticRegression(C=4, max_iter=1000).fit(x[single], train["label"].drop_nulls())
    dev, test = (rows.drop_nulls("label") for rows in scored(model))
    own = [row[row["label"]] for row in dev.to_dicts()]
    rarest = train["label"].drop_nulls().value_counts(sort=True)["label"].tail(5).to_list()
    ways = {
        "one threshold": np.quantile(own, 0.1),
        "`coverage_thresholds`": imb(dev).coverage_thresholds("label", columns),
    }
    for name, thresholds in ways.items():
        sets = imb(test).with_labels(columns, thresholds).with_columns(found=pl.col("label").is_in("imb_labels"))
        rare, size = sets.filter(pl.col("label").is_in(rarest))["found"], sets["imb_labels"].list.len().mean()
        yield f"90% sets by {name}: {rare.sum()} of the five rarest classes' {len(rare)} rows; {size:.1f} labels"
