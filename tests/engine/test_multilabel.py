"""Several labels to a row, against the definitions."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from iterstrat.ml_stratifiers import MultilabelStratifiedShuffleSplit
from scipy.spatial.distance import cdist
from sklearn.preprocessing import MultiLabelBinarizer

from polars_imb import ImbalanceError, ImbalanceWarning
from polars_imb.distributed import scan_parquet
from tests.helpers import assert_same, real_data

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")


def tagged(seed, rows=80, shares=(0.7, 0.5, 0.3, 0.12, 0.06)):
    """Some rows have no label, and some repeat one."""
    rng = np.random.default_rng(seed)
    lists = [
        np.flatnonzero(own).tolist() * (1 + n % 2) for n, own in enumerate(rng.random((rows, len(shares))) < shares)
    ]
    return pl.DataFrame(
        {"a": rng.normal(size=rows), "b": rng.normal(size=rows), "y": pl.Series(lists, dtype=pl.List(pl.Int16))}
    )


frames = st.builds(tagged, st.integers(0, 1000))


def label_counts(lists):
    return Counter(label for own in lists for label in set(own))


def imbalance(lists):
    """Each label's IRLbl, MeanIR, and the minority labels in order."""
    counts = label_counts(lists)
    ratios = {label: max(counts.values()) / count for label, count in counts.items()}
    mean = np.mean(list(ratios.values()))
    return ratios, mean, sorted(label for label in ratios if ratios[label] > mean)


@given(frames)
def test_counts_ratios_and_weights(frame):
    counts, ratios = label_counts(frame["y"].to_list()), imbalance(frame["y"].to_list())[0]
    expected = [
        (label, counts[label], counts[label] / 80, ratios[label])
        for label in sorted(counts, key=lambda c: (-counts[c], c))
    ]
    for rows in (frame, frame.lazy()):
        assert rows.imb.class_counts("y").lazy().collect().rows() == expected
        assert rows.imb.ratio("y") == max(ratios.values())
        assert rows.imb.class_weights("y") == pytest.approx(
            {c: counts.total() / len(counts) / counts[c] for c in counts}
        )
    assert frame.select(pl.col("y").imb.ratio()).item() == frame["y"].imb.ratio() == max(ratios.values())
    grouped = frame.with_columns(g=pl.col("a") > 0).imb.class_counts("y", by="g")
    assert_same(grouped.filter("g").drop("g"), frame.filter(pl.col("a") > 0).imb.class_counts("y"))


def test_counts_of_partitions(tmp_path, sizes_of_work):
    tagged(0).write_parquet(tmp_path / "rows.parquet", row_group_size=9)
    assert_same(scan_parquet(tmp_path).imb.class_counts("y"), tagged(0).imb.class_counts("y"))


@given(frames, st.sampled_from([0, 0.05, 0.25, 3]))
def test_copies_are_of_each_minority_label_in_turn_until_it_retires(sizes_of_work, frame, fraction):
    lists = frame["y"].to_list()
    _, mean, turns = imbalance(lists)
    copies = frame.imb.multilabel_over("y", fraction=fraction, seed=0)["y"].to_list()[80:]
    for copy in [*copies, None]:
        while turns and imbalance(lists)[0][turns[0]] <= mean:
            turns.pop(0)
        if copy is not None:
            assert turns[0] in copy
            lists, turns = [*lists, copy], [*turns[1:], turns[0]]
    assert len(copies) == round(80 * fraction) or (len(copies) < 80 * fraction and not turns)


@given(frames, st.sampled_from([0, 0.25, 1]))
def test_only_rows_without_a_minority_label_are_dropped(frame, fraction):
    lists = frame["y"].to_list()
    common = {row for row, own in enumerate(lists) if not set(own) & set(imbalance(lists)[2])}
    dropped = set(range(80)) - set(frame.imb.multilabel_under("y", fraction=fraction, provenance=True)["imb_row"])
    assert dropped <= common
    assert len(dropped) == min(len(common), round(80 * fraction))


def check_smote(frame, target, k):
    x, lists = frame.drop(target).to_numpy(), frame[target].to_list()
    new = iter(frame.imb.multilabel_smote(target, k=k, seed=0, provenance=True)[frame.height :].rows(named=True))
    for label in imbalance(lists)[2]:
        rows = np.array([row for row, own in enumerate(lists) if label in own])
        for base, distances in zip(rows, cdist(*[x[rows] / x.std(axis=0)] * 2), strict=True):
            made, voters = next(new), rows[np.argsort(distances, kind="stable")[: k + 1]]
            votes = label_counts([lists[row] for row in voters])
            assert set(made[target]) == {own for own in votes if votes[own] > len(voters) / 2}
            assert made["imb_row"] == base
            if len(rows) > 1:
                assert made["imb_neighbor"] in voters[1:]
                cells, ends = [made[name] for name in frame.drop(target).columns], x[[base, made["imb_neighbor"]]]
                assert ((ends.min(axis=0) <= cells) & (cells <= ends.max(axis=0))).all()
    assert next(new, None) is None


@given(frames, st.integers(1, 5))
def test_smote_makes_a_row_from_each_row_of_each_minority_label(sizes_of_work, frame, k):
    check_smote(frame, "y", k)


def test_smote_on_yeast():
    check_smote(real_data("yeast_functions"), "functions", 5)


@pytest.mark.parametrize("fraction", [0.1, 0.3])
@pytest.mark.parametrize("data", ["made up", "yeast_functions"])
def test_label_shares_are_as_even_as_iterative_stratifications_at_the_size_asked_for(data, fraction):
    frame = tagged(0, 1500, 0.5 / np.arange(1, 30)) if data == "made up" else real_data(data).rename({"functions": "y"})
    y, ours, theirs = MultiLabelBinarizer().fit_transform(frame["y"].to_list()), [], []
    for seed in range(5):
        rows = frame.with_row_index().imb.split("y", test_fraction=fraction, seed=seed)[1]["index"].to_numpy()
        assert len(rows) == round(fraction * frame.height)
        ours.append(np.abs(y[rows].sum(axis=0) / y.sum(axis=0) - fraction).mean())
        rows = next(MultilabelStratifiedShuffleSplit(1, test_size=fraction, random_state=seed).split(y, y))[1]
        theirs.append(np.abs(y[rows].sum(axis=0) / y.sum(axis=0) - fraction).mean())
    assert np.mean(ours) <= np.mean(theirs) + 0.001


def test_groups_share_out_the_labels_too():
    frame = tagged(0, 3000).with_columns(g=pl.int_range(3000) // 7)
    whole, test = (rows.imb.class_counts("y")["count"] for rows in (frame, frame.imb.split("y", groups="g", seed=0)[1]))
    assert (test / whole).to_numpy() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("method", ["multilabel_over", "multilabel_under", "multilabel_smote"])
def test_labels_that_are_equally_common_change_nothing(method):
    frame = pl.DataFrame({"x": [1, 2, 3], "y": [["a"], ["b"], []]})
    with pytest.warns(ImbalanceWarning, match="nothing changes"):
        assert_same(getattr(frame.imb, method)("y"), frame)


@pytest.mark.parametrize(
    "method",
    ["class_counts", "ratio", "class_weights", "split", "multilabel_over", "multilabel_under", "multilabel_smote"],
)
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([[1], None, None], r"2 null lists; drop those rows, or use `fill_null\(\[\]\)`"),
        ([[1], [2, None], []], "null labels within"),
    ],
)
def test_nulls(method, y, message):
    with pytest.raises(ImbalanceError, match=message):
        getattr(pl.DataFrame({"x": [1, 2, 3], "y": y}).imb, method)("y")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        *(
            (lambda imb, name=name: getattr(imb, name)("y"), "use `multilabel_over`")
            for name in ("smote", "with_weights")
        ),
        (lambda imb: imb.multilabel_over("a"), "takes a List of labels"),
        (lambda imb: imb.multilabel_under("y", fraction=2), "at most 1"),
        (lambda imb: imb.multilabel_over("empty"), "no labelled rows"),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt(tagged(0).with_columns(empty=pl.col("y").list.head(0)).imb)


def test_a_long_eager_frame_is_counted():
    frame = pl.DataFrame({"labels": [["a"], ["a", "b"], ["a"]] * 6000})
    assert frame.imb.class_counts("labels").select("class", "count").rows() == [("a", 18_000), ("b", 6000)]
    assert frame.imb.ratio("labels") == 3
    assert frame.imb.class_weights("labels") == pytest.approx({"a": 2 / 3, "b": 2})


@pytest.mark.parametrize("dtype", [pl.List(pl.Int8), pl.List(pl.Boolean), pl.Array(pl.Float32, 3)])
@pytest.mark.parametrize(
    "method", ["class_counts", "ratio", "class_weights", "split", "multilabel_over", "multilabel_smote", "expression"]
)
def test_indicators_are_refused_with_a_recipe_that_works(method, dtype):
    frame = pl.DataFrame({"x": range(6), "y": [[1, 0, 0], [1, 0, 1], [0, 1, 0]] * 2}).cast({"y": dtype})
    with pytest.raises(ImbalanceError, match="turn 0s and 1s into a List of labels") as caught:
        frame.select(pl.col("y").imb.ratio()) if method == "expression" else getattr(frame.imb, method)("y")
    recipe = eval(str(caught.value).split("`")[1])
    assert frame.select(recipe)["y"].to_list() == [[0], [0, 2], [1]] * 2
