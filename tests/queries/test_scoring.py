"""Confusion tables, reports and metrics."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from polars_imb import ImbalanceError
from tests.helpers import ENGINES, assert_same

weights = st.sampled_from([None, "w"])


@st.composite
def predictions(draw, classes):
    """Every class occurs, though it may never be predicted. `s0`, `s1` ... are probabilities with ties."""
    labels = st.integers(0, classes - 1)
    y = [*range(classes), *draw(st.lists(labels, max_size=25))]
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    scores = rng.multinomial(8, [1 / classes] * classes, len(y)) / 8
    guess = draw(st.lists(labels, min_size=len(y), max_size=len(y)))
    return pl.DataFrame(
        {"y": y, "p": guess, "w": rng.uniform(0.1, 3, len(y)), **{f"s{i}": s for i, s in enumerate(scores.T)}}
    )


def from_cells(tn, fp, fn, tp):
    return pl.DataFrame([(0, 0)] * tn + [(0, 1)] * fp + [(1, 0)] * fn + [(1, 1)] * tp, ["y", "p"], orient="row")


@pytest.mark.parametrize("classes", [2, 4])
@given(data=st.data(), weight=weights)
def test_against_scikit_learn(classes, data, weight):
    frame = data.draw(predictions(classes))
    y, p, w = (
        frame["y"].to_numpy(),
        frame["p"].to_numpy(),
        {"sample_weight": frame[weight].to_numpy() if weight else None},
    )
    matrix = metrics.confusion_matrix(y, p, **w)
    assert frame.imb.confusion("y", "p", weight=weight)["count"].to_numpy() == pytest.approx(matrix.ravel())

    precision, recall, f1, support = metrics.precision_recall_fscore_support(y, p, zero_division=0, **w)
    specificity = np.array([metrics.recall_score(y != c, p != c, **w) for c in range(classes)])
    expected = [range(classes), support, precision, recall, specificity, f1, np.sqrt(recall * specificity)]
    assert frame.imb.report("y", "p", weight=weight).to_numpy() == pytest.approx(np.column_stack(expected), abs=1e-7)

    score, pick = ("s1", lambda values: values[1]) if classes == 2 else ({c: f"s{c}" for c in range(classes)}, np.mean)
    s = frame.select("^s.$").to_numpy()
    found = frame.imb.metrics("y", "p", score=score, costs={(1, 0): 5, (0, 0): -1}, weight=weight)
    curves = [metrics.roc_curve(y == c, s[:, c], **w) for c in range(classes)]
    mass = np.ones(len(y)) if weight is None else frame[weight].to_numpy()
    assert found.row(0, named=True) == pytest.approx(
        {
            "count": mass.sum(),
            "positives": mass @ (y == 1) if classes == 2 else None,
            "flag_rate": np.average(p == 1, weights=mass) if classes == 2 else None,
            "ks": pick([max(tpr - fpr) for fpr, tpr, _ in curves]),
            "gini": pick([2 * metrics.auc(fpr, tpr) - 1 for fpr, tpr, _ in curves]),
            "accuracy": metrics.accuracy_score(y, p, **w),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p, **w),
            "precision": pick(precision),
            "recall": pick(recall),
            "f1": pick(f1),
            "gmean": recall.prod() ** (1 / classes),
            "mcc": metrics.matthews_corrcoef(y, p, **w),
            "cost": matrix.sum() - matrix.trace() + 4 * matrix[1, 0] - matrix[0, 0],
            "average_precision": pick([metrics.average_precision_score(y == c, s[:, c], **w) for c in range(classes)]),
            "roc_auc": pick([metrics.roc_auc_score(y == c, s[:, c], **w) for c in range(classes)]),
            "brier": metrics.brier_score_loss(y, s, **w),
            "log_loss": metrics.log_loss(y, s, **w),
        },
        abs=1e-7,
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [((181, 0, 17, 2), (0.915, 1, 0.10526, 0.19048)), ((171, 10, 12, 7), (0.89, 0.41176, 0.36842, 0.38889))],
)
def test_textbook_figures(cells, expected):
    row = from_cells(*cells).imb.metrics("y", "p").select("accuracy", "precision", "recall", "f1").row(0)
    assert row == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("method", "options"), [("confusion", {}), ("report", {}), ("metrics", {"score": "s1", "costs": {(1, 0): 2}})]
)
def test_groups(engine, method, options):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"^g$": ["a", "b", None] * 30, "y": rng.integers(2, size=90), "s1": rng.random(90)}
    ).with_columns(p=pl.col("s1") > 0.5)
    result = getattr(frame.lazy().imb, method)("y", "p", by="^g$", **options).collect(engine=engine)
    for key in ("a", "b", None):
        alone = getattr(frame.filter(pl.first().eq_missing(key)).imb, method)("y", "p", **options)
        of_group = result.filter(pl.first().eq_missing(key)).drop("classes", strict=False)
        assert of_group[:, 1:].to_numpy() == pytest.approx(alone.to_numpy())


def test_a_figure_that_needs_a_missing_class_is_null():
    row = from_cells(3, 0, 0, 0).with_columns(s=0.5).imb.metrics("y", "p", score="s").row(0, named=True)
    assert list(row.values()) == [1, None, 0, *[None] * 6, 0.25, math.log(2), None, None, 3, 0, 0]
    assert from_cells(0, 0, 1, 1).imb.metrics("y", "p").row(0) == (0.5, None, 1, 0.5, 2 / 3, None, None, 2, 2, 0.5)
    assert from_cells(3, 0, 1, 0).imb.metrics("y", "p").row(0) == (0.75, 0.5, 0, 0, 0, 0, 0, 4, 1, 0)
    assert from_cells(3, 1, 0, 0).imb.report("y", "p").rows() == [
        (0, 4, 1, 0.75, None, 6 / 7, None),
        (1, 0, 0, None, 0.75, None, None),
    ]
    margins = from_cells(1, 0, 0, 1).with_columns(s=pl.Series([-2, 3])).imb.metrics("y", "p", score="s")
    assert margins.select("roc_auc", "brier").row(0) == (1, None)


@pytest.mark.parametrize(
    "labels", [pl.Series([1, 2]), pl.Series(["ok", "bad"], dtype=pl.Enum(["ok", "bad"])), pl.Series([True, False])]
)
def test_a_boolean_prediction_means_the_positive_class(labels):
    coded = from_cells(5, 1, 2, 3)
    frame = pl.DataFrame({"y": labels.gather(coded["y"]), "p": coded["p"] == 1})
    costs = {(labels[1], labels[0]): 5}
    assert_same(
        frame.imb.metrics("y", "p", positive=labels[1], costs=costs), coded.imb.metrics("y", "p", costs={(1, 0): 5})
    )
    table = frame.imb.confusion("y", "p", positive=labels[1])
    assert table.filter(actual=labels[1], predicted=labels[0])["count"].item() == 2


def test_one_class_against_the_rest():
    frame = pl.DataFrame({"y": list("aabbcc"), "p": list("abbbcb")}).with_columns(flag=pl.col("p") == "b")
    assert frame.imb.metrics("y", "p", positive="b").select("precision", "recall").row(0) == (0.5, 1)
    binary = frame.with_columns(pl.col("y") == "b")
    assert_same(frame.imb.metrics("y", "flag", positive="b"), binary.imb.metrics("y", "flag"))
    with pytest.raises(ImbalanceError, match="False could mean several classes"):
        frame.imb.report("y", "flag", positive="b")


def test_labels_and_predictions_may_differ_in_dtype():
    frame = pl.DataFrame({"y": pl.Series(["a", "b"], dtype=pl.Enum(["a", "b"])), "p": ["a", "c"]})
    assert frame.imb.report("y", "p").select("class", "support").rows() == [("a", 1), ("b", 1), ("c", 0)]
    assert (
        pl.DataFrame({"y": pl.Series([0, 1], dtype=pl.UInt8), "p": [0.0, 1.0]}).imb.metrics("y", "p")["f1"].item() == 1
    )


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"y": [1, 1, 2], "p": [1, 2, 2]}, {}, "`positive=`"),
        ({"y": [1, 1, 2], "p": [True, False, True]}, {}, "`positive=`"),
        ({"y": list("aab"), "p": list("abb")}, {}, "`positive=`"),
        ({"y": list("aab"), "p": list("abb")}, {"positive": "B"}, "no class 'B'"),
        ({"y": list("aab"), "p": [True, False, True]}, {"positive": "B"}, "no class 'B'"),
        ({"y": [0, None, 1]}, {}, "column 'y' has 1 null"),
        ({"p": [None, None, 1]}, {}, "column 'p' has 2 nulls"),
        ({"p": [0.0, 0.3, 1.0]}, {}, "column 'p' has fractional values"),
        ({"p": list("011")}, {}, "no label can match"),
        ({"s": [0.1, math.nan, 0.2]}, {"score": "s"}, "column 's' has 1 null"),
        ({"y": [0, 1, 2], "s": 0.5, "t": 0.5}, {"score": {0: "s", 1: "t"}, "positive": 1}, "no column for class 2"),
        ({"w": [1, None, 1]}, {"weight": "w"}, "'w' has 1 row weight"),
        ({}, {"costs": {(1, 3): 2}}, "no class 3"),
        ({"y": pl.Series([], dtype=pl.Int8), "p": pl.Series([], dtype=pl.Int8)}, {}, "no rows"),
    ],
)
@pytest.mark.parametrize("engine", ENGINES)
def test_errors(data, options, message, engine):
    frame = pl.LazyFrame({"y": [0, 0, 1], "p": [0, 1, 1], **data})
    with pytest.raises(ImbalanceError, match=message):
        frame.imb.metrics("y", "p", **options).collect(engine=engine)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_group_gets_nulls_unless_it_has_two_classes(classes):
    y = [*range(classes), *range(classes - 1)]
    frame = pl.DataFrame({"g": ["whole"] * classes + ["without"] * (classes - 1), "y": y, "p": y})
    table = frame.imb.metrics("y", "p", by="g").select("accuracy", "balanced_accuracy", "recall", "f1", "gmean")
    assert table.rows() == [(1, 1, 1, 1, 1), (1, *[None if classes == 2 else 1] * 4)]


def test_scores_need_no_prediction():
    frame = from_cells(3, 1, 1, 2).with_columns(s=pl.int_range(1, 8) / 10)
    assert_same(frame.imb.metrics("y", score="s"), frame.imb.metrics("y", "p", "s")[:, -9:-1])
    for options, message in [
        ({}, "needs a `prediction` or a `score`"),
        ({"score": "s", "costs": {}}, "needs a `prediction` for `costs`"),
        ({"score": "s", "groups": "p"}, "give `confidence`; for a row for each group, use `by`"),
    ]:
        with pytest.raises(ImbalanceError, match=message):
            frame.imb.metrics("y", **options)


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt64, pl.Int128])
def test_huge_integer_scores_keep_their_order(dtype):
    frame = pl.DataFrame({"y": [0, 0, 1, 1], "s": pl.Series([2**60 + step for step in range(4)], dtype=dtype)})
    assert frame.imb.metrics("y", score="s").row(0) == (1, 1, None, None, 1, 1, 4, 2)
    assert frame.imb.with_threshold("s", 2**60 + 2)["imb_prediction"].to_list() == [False, False, True, True]
    for method in (frame.imb.best_threshold, frame.imb.threshold_curve):
        with pytest.raises(ImbalanceError, match="subtract their minimum"):
            method("y", "s")


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Decimal(4, 2)])
@pytest.mark.parametrize("method", ["metrics", "report", "confusion"])
def test_scores_in_the_place_of_predictions_are_explained(method, dtype):
    frame = pl.DataFrame({"y": [0, 1], "score": [0.25, 0.5]}).cast({"score": dtype})
    with pytest.raises(ImbalanceError, match="`score='score'`"):
        getattr(frame.imb, method)("y", "score")
