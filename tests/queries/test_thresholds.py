"""Threshold columns, the curve and the best threshold."""

import math
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn import metrics

from polars_imb import ImbalanceError
from polars_imb._queries.thresholds.limits import Limits
from tests.helpers import ENGINES, assert_same


@st.composite
def scored(draw):
    """Both classes, tied scores, and weights that add up exactly."""
    rows = draw(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 12), st.integers(0, 6)), max_size=30))
    rows += [(label, draw(st.integers(0, 12)), 1) for label in (0, 1)]
    y, s, w = map(np.array, zip(*rows, strict=True))
    return pl.DataFrame({"y": y, "s": s / 12, "w": w / 2})


weights = st.sampled_from([None, "w"])


def over(a, b):
    return Fraction(a) / b if b else 0


# Exact, and in an order-preserving form where the metric has a square root.
FORMULAS = {
    "precision": lambda tp, fp, fn, tn: over(tp, tp + fp),
    "recall": lambda tp, fp, fn, tn: over(tp, tp + fn),
    "specificity": lambda tp, fp, fn, tn: over(tn, tn + fp),
    "f1": lambda tp, fp, fn, tn: over(2 * tp, 2 * tp + fp + fn),
    "fbeta": lambda tp, fp, fn, tn: over(5 * tp, 5 * tp + fp + 4 * fn),
    "gmean": lambda tp, fp, fn, tn: tp * tn,
    "balanced_accuracy": lambda tp, fp, fn, tn: over(tp, tp + fn) + over(tn, tn + fp),
    "youden": lambda tp, fp, fn, tn: over(tp, tp + fn) - over(fp, tn + fp),
    "mcc": lambda tp, fp, fn, tn: over((tp * tn - fp * fn) * abs(tp * tn - fp * fn), (tp + fp) * (fn + tn)),
}


def sweep(frame, weight, value, extra=(), min_precision=0, min_recall=0, max_fpr=1, max_flag_rate=1):
    """Try every distinct score."""
    rows, options = frame.select("y", "s", w=weight or 1).rows(), []
    for threshold in {*frame["s"], *extra}:
        cells = [
            sum(Fraction(w) for y, s, w in rows if (y, s >= threshold) == cell)
            for cell in [(1, 1), (0, 1), (1, 0), (0, 0)]
        ]
        tp, fp, _, tn = cells
        if float(fp / (fp + tn)) > max_fpr or float((tp + fp) / sum(cells)) > max_flag_rate:
            continue
        if float(FORMULAS["precision"](*cells)) >= min_precision and float(FORMULAS["recall"](*cells)) >= min_recall:
            options.append((value(*cells), threshold))
    return max(options)[1] if options else None


@given(scored(), weights)
def test_the_curve_matches_scikit_learn(sizes_of_work, frame, weight):
    curve = frame.imb.threshold_curve("y", "s", weight=weight)
    assert curve["threshold"].to_list() == sorted(set(frame["s"]), reverse=True)
    y, w = frame["y"].to_numpy(), frame[weight].to_numpy() if weight else None
    for row in curve[::3].iter_rows(named=True):
        flagged = (frame["s"] >= row["threshold"]).cast(int).to_numpy()
        tn, fp, fn, tp = metrics.confusion_matrix(y, flagged, sample_weight=w).ravel()
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(y, flagged, sample_weight=w, zero_division=0)
        mcc = metrics.matthews_corrcoef(y, flagged, sample_weight=w)
        expected = [tp, fp, fn, tn, precision[1], recall[1], recall[0], f1[1], recall.prod() ** 0.5, mcc, recall.mean()]
        assert list(row.values())[1:] == pytest.approx([*expected, np.average(flagged, weights=w)])


@pytest.mark.parametrize("metric", FORMULAS)
@given(
    frame=scored(),
    weight=weights,
    limits=st.dictionaries(
        st.sampled_from(["min_precision", "min_recall", "max_fpr", "max_flag_rate"]),
        st.sampled_from([0.3, 0.5, 0.7, 1]),
    ),
)
def test_the_best_threshold_is_the_highest_exact_optimum(metric, frame, weight, limits):
    options = {"metric": metric, "weight": weight, "beta": 2 if metric == "fbeta" else 1, **limits}
    # A limit on the metric itself, and no other, is met as narrowly as it can be.
    other_side = {
        ("recall", "min_recall"): "specificity",
        ("precision", "min_precision"): "recall",
        ("specificity", "max_fpr"): "recall",
    }
    expected = sweep(frame, weight, FORMULAS[other_side.get((metric, *limits), metric)], **limits)
    assert frame.select(pl.col("s").imb.best_threshold("y", **options)).item() == expected
    if expected is None:
        with pytest.raises(ImbalanceError, match="no threshold meets m"):
            frame.imb.best_threshold("y", "s", **options)
    else:
        assert frame.imb.best_threshold("y", "s", **options) == expected


@given(scored(), weights, st.lists(st.integers(-2, 6), min_size=4, max_size=4))
def test_least_cost_includes_flagging_nothing(frame, weight, tenths):
    costs = dict(zip([(1, 1), (0, 1), (1, 0), (0, 0)], np.array(tenths) / 10, strict=True))
    expected = sweep(frame, weight, lambda *cells: -np.dot(cells, tenths), extra=[math.inf])
    assert frame.imb.best_threshold("y", "s", costs=costs, weight=weight) == expected


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    "options", [{}, {"metric": "mcc", "weight": "w"}, {"costs": {(1, 0): 3}}, {"min_precision": 0.9}]
)
@given(parts=st.lists(scored(), min_size=1, max_size=4))
def test_each_group_gets_its_own_threshold(engine, options, parts):
    best = pl.col("s").imb.best_threshold("y", **options)
    expected = [part.select(best).item() for part in parts]
    frame = (
        pl.concat(part.with_columns(g=number) for number, part in enumerate(parts))
        .sample(fraction=1, shuffle=True, seed=0)
        .lazy()
    )
    for query in (
        frame.group_by("g").agg(threshold=best).sort("g"),
        frame.select("g", threshold=best.over("g")).unique().sort("g"),
        frame.imb.best_threshold("y", "s", by="g", **options),
    ):
        assert query.collect(engine=engine)["threshold"].to_list() == expected


@pytest.mark.parametrize("engine", ENGINES)
def test_a_threshold_per_segment_in_one_line(engine):
    frame = pl.LazyFrame({"g": list("aaabbbcc"), "y": [0, 1, 1, 0, 0, 1, 0, 0], "s": [1, 2, 3, 4, 5, 6, 7, 8]})
    query = frame.imb.with_threshold("s", pl.col("s").imb.best_threshold("y").over("g"))
    assert query.collect(engine=engine)["imb_prediction"].to_list() == [
        False,
        True,
        True,
        False,
        False,
        True,
        None,
        None,
    ]
    curves = frame.imb.threshold_curve("y", "s", by="g").collect(engine=engine)
    assert_same(curves.filter(g="b").drop("g"), frame.filter(g="b").imb.threshold_curve("y", "s").collect())


def test_null_and_nan_scores_are_no_prediction():
    scores = pl.Series("^s$", [0.2, 0.5, None, math.nan, math.inf])
    assert scores.to_frame().imb.with_threshold("^s$", 0.5)["imb_prediction"].to_list() == [
        False,
        True,
        None,
        None,
        True,
    ]
    assert scores.imb.threshold(0.5).to_list() == [False, True, None, None, True]
    assert scores.to_frame().imb.with_threshold("^s$", pl.lit(math.nan))["imb_prediction"].is_null().all()


def test_a_float32_score_reaches_its_own_threshold():
    frame = pl.DataFrame({"y": [False, True, True], "s": pl.Series([0.1, 0.7, 0.9], dtype=pl.Float32)})
    best = frame["s"].imb.best_threshold(frame["y"])
    assert frame.imb.with_threshold("s", best)["imb_prediction"].equals(frame["y"])


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["ok", "bad", "odd"])])
def test_a_named_positive_class_stands_against_all_others(dtype):
    frame = pl.DataFrame({"y": pl.Series(["ok", "odd", "bad", "bad"], dtype=dtype), "s": [1, 2, 3, 4]})
    assert frame.imb.best_threshold("y", "s", positive="bad") == 3
    assert frame.imb.threshold_curve("y", "s", positive="bad")["fp"].to_list() == [0, 0, 1, 2]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"y": [1, 1, 2]}, {}, "has the labels 1, 2, so name the positive class with `positive=`"),
        ({"y": ["a", "b", "a"]}, {}, "`positive=`"),
        ({"y": ["a", "b", "a"]}, {"positive": "c"}, "no class 'c'; its classes are 'a', 'b'"),
        ({"y": [0, 0, 0]}, {}, "no class 1"),
        ({}, {"positive": "1"}, "no class '1'"),
        ({"y": [0, 1, None]}, {}, "column 'y' has 1 null"),
        ({"s": [0.1, None, math.nan]}, {}, "column 's' has 2 nulls"),
        ({"s": ["a", "b", "c"]}, {}, "scores must be numbers"),
        ({"w": [1, math.inf, 1]}, {"weight": "w"}, "'w' has 1 row weight"),
    ],
)
def test_bad_data(data, options, message):
    frame = pl.DataFrame({"y": [0, 1, 0], "s": [0.1, 0.2, 0.3], "g": 0, **data}, strict=False)
    for attempt in (
        lambda: frame.imb.best_threshold("y", "s", **options),
        lambda: frame.imb.best_threshold("y", "s", by="g", **options),
        lambda: frame.lazy().imb.threshold_curve("y", "s", **options).select("tp").collect(),
    ):
        with pytest.raises(ImbalanceError, match=message):
            attempt()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": {(1, 7): 5}}, "name 1, 7, but column 'y' has the classes 0, 1"),
        ({"costs": {(0, 7): 5}}, "names 0, 7 beside the positive class 1"),
        ({"costs": {(1, 0): 5}, "metric": "mcc"}, "cannot go with metric='mcc'"),
        ({"metric": "auc"}, "`metric` must be one of"),
        ({"beta": 2}, "applies to metric='fbeta'"),
        ({"min_recall": 1.5}, "`min_recall` must be finite and at least 0 and at most 1"),
        ({"min_precision": 0.9}, "best precision within reach is 0.5"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ImbalanceError, match=message):
        pl.DataFrame({"y": [0, 1, 0], "s": [0.1, 0.2, 0.3]}).imb.best_threshold("y", "s", **options)


@pytest.mark.parametrize("dtype", [pl.Float16, pl.Float32, pl.Float64, pl.Decimal(3, 2)])
@pytest.mark.parametrize("threshold", [0.7, np.float64(0.7), Fraction(7, 10), pl.lit(0.7), pl.col("limit")])
def test_equal_thresholds_give_one_answer(dtype, threshold):
    frame = pl.DataFrame({"s": [0.69, 0.7, 0.71], "limit": 0.7}).cast({"s": dtype})
    assert frame.imb.with_threshold("s", threshold)["imb_prediction"].to_list() == [False, True, True]


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
@pytest.mark.parametrize("by", [None, "g"])
def test_infinite_scores_are_an_error_only_where_flagging_nothing_costs_least(dtype, by):
    frame = pl.DataFrame({"y": [0, 0, 1], "s": pl.Series([math.inf, 0.5, 0.2], dtype=dtype), "g": 0})
    with pytest.raises(ImbalanceError, match="'s' has infinite scores"):
        frame.imb.best_threshold("y", "s", costs={(0, 1): 5}, by=by)
    assert frame.imb.best_threshold("y", "s", costs={(1, 0): 5}) == pytest.approx(0.2)


def test_metrics_of_a_missing_class_are_null_along_the_curve():
    frame = pl.DataFrame({"g": [0, 1], "y": [0, 1], "s": 0.5})
    curve = frame.imb.threshold_curve("y", "s", by="g").drop("g", "threshold", "tp", "fp", "fn", "tn")
    assert curve.rows() == [(0, None, 0, None, None, None, None, 1), (1, 1, None, 1, None, None, None, 1)]
    with pytest.raises(ImbalanceError, match="gmean needs negative rows"):
        frame[1:].imb.best_threshold("y", "s", metric="gmean")


@pytest.mark.parametrize("rows", [59, 10**6, 10**9, 10**11])
def test_the_rows_that_a_guarantee_needs_follow_the_binomial_tail(rows):
    k = Limits(0.95, min_recall=0.95).right_rows("min_recall", rows)
    assert binom.sf(k - 1, rows, 0.95) <= 0.05 < binom.sf(k - 2, rows, 0.95)


@pytest.mark.parametrize("limit", [{"min_recall": 0.9}, {"max_fpr": 0.1}])
def test_a_group_too_small_for_a_guarantee_gets_null(limit):
    frame = pl.DataFrame({"g": [0] * 200 + [1] * 6, "y": [0, 1] * 103}).with_columns(
        s=pl.col("y") + pl.row_index() / 999
    )
    expected = [frame.filter(g=0).imb.best_threshold("y", "s", confidence=0.9, **limit), None]
    assert frame.imb.best_threshold("y", "s", confidence=0.9, by="g", **limit)["threshold"].to_list() == expected
    grouped = frame.group_by("g").agg(pl.col("s").imb.best_threshold("y", confidence=0.9, **limit))
    assert grouped.sort("g")["s"].to_list() == expected
