"""Thresholds for each label, the sets that they give, and the metrics of those."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.special import expit, softmax
from scipy.stats import binom
from sklearn.metrics import precision_recall_fscore_support

from polars_imb import ImbalanceError

LABELS = ["news", "^a.*$", "sport", "rare"]
COLUMNS = {label: f"p {label}" for label in LABELS}
SETS = st.lists(st.sampled_from(LABELS), max_size=4)


def articles(rows, seed=0):
    rng = np.random.default_rng(seed)
    chances = expit(rng.normal(size=(rows, 4)) * 2 - [0, 2, 3, 6])
    lists = [[LABELS[place] for place in np.flatnonzero(row)] for row in rng.random((rows, 4)) < chances]
    frame = pl.DataFrame(chances, list(COLUMNS.values()), orient="row")
    return frame.with_columns(topics=pl.Series(lists, dtype=pl.List(pl.String)), g=pl.int_range(rows) % 2)


def indicators(lists):
    return np.array([[label in own for label in sorted(LABELS)] for own in lists])


@given(st.lists(st.tuples(SETS, SETS, st.integers(1, 3))), st.sampled_from([pl.String, pl.Enum(LABELS)]))
def test_lists_are_scored_as_by_scikit_learn(rows, dtype):
    frame = pl.DataFrame(
        [(LABELS, [], 1), *rows], {"y": pl.List(pl.String), "p": pl.List(pl.String), "w": int}, orient="row"
    )
    typed, matrices = frame.lazy().cast({"y": pl.List(dtype)}), (indicators(frame["y"]), indicators(frame["p"]))
    options = {"sample_weight": frame["w"], "zero_division": 0}
    means = [precision_recall_fscore_support(*matrices, average=mean, **options)[:3] for mean in ("micro", "macro")]
    found = typed.imb.metrics("y", "p", weight="w").collect().row(0)
    assert found == pytest.approx([*np.ravel(means), frame["w"].sum()])
    report = typed.imb.report("y", "p", weight="w").collect()
    assert report["class"].to_list() == sorted(LABELS)
    each = precision_recall_fscore_support(*matrices, **options)
    np.testing.assert_allclose(report["precision", "recall", "f1", "support"], np.transpose(each))


def test_a_label_that_no_row_has_counts_in_the_mean_precision_alone():
    frame = pl.DataFrame({"y": [["a"], []], "p": [["a"], ["b"]]})
    assert frame.imb.metrics("y", "p")["macro_precision", "macro_recall", "macro_f1"].row(0) == (0.5, 1, 1)
    assert frame.imb.report("y", "p")["class", "recall", "specificity"].rows() == [("a", 1, 1), ("b", None, 0.5)]


@pytest.mark.parametrize("call", ["metrics", "report"])
def test_intervals_of_lists_cover_and_groups_are_frames_of_their_own(call):
    def table(rows, **options):
        return getattr(rows.imb.with_labels(COLUMNS, 0.3).imb, call)("topics", "imb_labels", **options)

    truth, many = table(articles(100_000)), articles(200_000, 1).with_columns(g=pl.int_range(200_000) // 1000)
    found = table(many, by="g", confidence=0.9, seed=0)
    assert_frame_equal(found.filter(g=7).drop("g"), table(many.filter(g=7), confidence=0.9, seed=0))
    for name in ["micro_f1", "macro_f1", "macro_recall"] if call == "metrics" else ["precision", "recall", "f1"]:
        low, high = (found[f"{name}_{end}"].to_numpy().reshape(200, -1) for end in ("low", "high"))
        assert ((low <= truth[name].to_numpy()) & (truth[name].to_numpy() <= high)).mean(axis=0).min() >= binom.ppf(
            0.002, 200, 0.9
        ) / 200


@given(st.lists(st.tuples(*[st.sampled_from([None, np.nan, 0.1, 0.7, 0.7, 0.9])] * 2)), st.sampled_from(["ab", (3, 1)]))
def test_a_set_has_the_labels_that_reach_their_thresholds(rows, labels):
    frame = pl.DataFrame(rows, {"p": pl.Float32, "q": pl.Float64}, orient="row")
    thresholds = dict(zip(labels, [0.7, 0.8], strict=True))
    found = frame.lazy().imb.with_labels(dict(zip(labels, "pq", strict=True)), thresholds).collect()["imb_labels"]
    assert found.to_list() == [
        None
        if None in row or np.isnan(row).any()
        else [a for a, p in zip(labels, row, strict=True) if p >= thresholds[a]]
        for row in rows
    ]


def own_threshold(rows, label, **options):
    return rows.with_columns(has=pl.col("topics").list.contains(label)).imb.best_threshold(
        "has", COLUMNS[label], **options
    )


def test_a_rare_labels_threshold_leans_on_the_shared_one():
    rows = articles(200).with_columns(unused=0.0)
    found = rows.lazy().imb.best_threshold("topics", COLUMNS | {"never": "unused"})
    truth = indicators(rows["topics"])
    chances = rows[[COLUMNS[label] for label in sorted(LABELS)]].to_numpy()

    def f1(threshold):
        return (
            2 * (truth & (chances >= threshold)).sum(axis=0) / (truth.sum(axis=0) + (chances >= threshold).sum(axis=0))
        )

    candidates = np.unique(chances[truth])[::-1]
    each = np.array([f1(threshold) for threshold in candidates])
    assert found["never"] == candidates[each.mean(axis=1).argmax()]
    for label, count, own in zip(sorted(LABELS), truth.sum(axis=0), each.T, strict=True):
        assert found[label] == candidates[(count * own + 10 * each.mean(axis=1)).argmax()]
    assert abs(found["rare"] - found["never"]) < abs(own_threshold(rows, "rare") - found["never"])


def test_each_label_has_its_least_cost():
    rows, costs = articles(20_000), {(True, False): 4}
    found = rows.imb.best_threshold("topics", COLUMNS, costs=costs)
    assert list(found.values()) == pytest.approx([0.2] * 4, abs=0.07)


def test_under_a_limit_each_label_keeps_its_own_threshold():
    rows, options = articles(3000), {"metric": "precision", "min_recall": 0.7, "confidence": 0.8}
    found = rows.imb.best_threshold("topics", COLUMNS, by="g", **options)
    assert found.rows() == [(g, a, own_threshold(rows.filter(g=g), a, **options)) for g in (0, 1) for a in LABELS]


@given(st.lists(st.integers(0, 20), max_size=30), st.integers(1, 19))
def test_a_coverage_threshold_is_an_order_statistic(own, twentieths):
    frame = pl.DataFrame({"y": ["b", *"a" * len(own)], "p": np.array([0, *own]) / 20, "q": 1.0})
    rank = (len(own) + 1) * (20 - twentieths) // 20
    found = frame.imb.coverage_thresholds("y", {"a": "p", "b": "q"}, coverage=twentieths / 20)
    assert found["a"] == (sorted(own)[rank - 1] / 20 if rank else 0)


def test_every_class_is_covered_however_rare():
    def rows(count, seed):
        rng = np.random.default_rng(seed)
        y = rng.choice(4, count, p=[0.8, 0.15, 0.04, 0.01])
        chances = softmax(rng.normal(size=(count, 4)) + 2 * np.eye(4)[y] + [3, 1, 0, -2], axis=1)
        return pl.DataFrame(chances, list(COLUMNS.values()), orient="row").with_columns(y=np.array(LABELS)[y])

    new, covered = rows(20_000, 0), []
    for seed in range(1, 31):
        sets = new.imb.with_labels(COLUMNS, rows(4000, seed).imb.coverage_thresholds("y", COLUMNS))
        covered.append(sets.group_by("y").agg(found=pl.col("y").is_in("imb_labels").mean()).sort("y")["found"])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.91, atol=0.025)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (
            lambda imb: imb.best_threshold("topics", {"news": "p news", "rare": "p rare"}),
            "no score column for the label",
        ),
        (
            lambda imb: imb.coverage_thresholds("g", {0: "p news", 2: "p rare"}),
            "no score column for the label 1 of 'g'",
        ),
        (lambda imb: imb.best_threshold("topics", "p news"), "must be `{label: column}`"),
        (
            lambda imb: imb.best_threshold("topics", COLUMNS, min_recall=0.9, confidence=0.9),
            "for the label .*min_recall=0.9.*22 positive",
        ),
        (
            lambda imb: imb.best_threshold("topics", COLUMNS | {"x": "g"}, min_recall=0.9),
            "label 'x', there are no rows",
        ),
        (lambda imb: imb.best_threshold("gaps", COLUMNS), "'gaps' has 1 null"),
        (lambda imb: imb.coverage_thresholds("topics", COLUMNS, coverage=1), "`coverage` must be"),
        (lambda imb: imb.with_labels(COLUMNS, {"news": 0.5}), "`thresholds` has none for the label"),
        (lambda imb: imb.with_labels(COLUMNS, {"x": 0.5}), "no column for the label 'x'"),
        (lambda imb: imb.metrics("topics", "gaps"), "'gaps' has 1 null"),
        (lambda imb: imb.metrics("topics", "g"), "'g'"),
        (lambda imb: imb.metrics("topics", "topics", costs={}), "`costs` does not apply"),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt(articles(500).with_columns(gaps=pl.col("topics").shift()).imb)


@pytest.mark.parametrize("dtypes", [(pl.Float32, pl.Float64), (pl.Float64, pl.Float32), (pl.Float32, pl.Float32)])
@pytest.mark.parametrize("tie", [0.3, 0.7])
def test_tied_scores_are_covered_at_any_precision(dtypes, tie):
    frame = pl.DataFrame({"y": [*"a" * 20, "b"], "p": [tie] * 10 + [0.9] * 10 + [0.1], "q": 1.0})
    thresholds = frame.cast({"p": dtypes[0]}).imb.coverage_thresholds("y", {"a": "p", "b": "q"})
    sets = frame.cast({"p": dtypes[1]}).imb.with_labels({"a": "p", "b": "q"}, thresholds)["imb_labels"]
    assert sets.list.contains("a").to_list() == [True] * 20 + [False]
