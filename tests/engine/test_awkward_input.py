"""Input that has tripped other tools: right answers, warnings and errors."""

import polars as pl
import polars.selectors as cs
import pytest
from sklearn.dummy import DummyClassifier

from polars_imb import ImbalanceError, ImbalanceWarning
from tests import reference
from tests.helpers import assert_same, blobs, call, counts, frame_of, kept, run, samplers, takes


def line(*sizes):
    return frame_of(range(sum(sizes)), [label for label, size in enumerate(sizes) for _ in range(size)])


@pytest.mark.parametrize("method", samplers("over"))
def test_over_sampling_counts(method):
    assert_same(call(line(20, 10), method, ratio=2), line(20, 10))
    assert counts(run(line(20, 5, 3), method, ratio=2)) == {0: 20, 1: 10, 2: 10}
    assert counts(run(line(20, 8), method)) == {0: 20, 1: 20}


@pytest.mark.parametrize("method", ["borderline_smote", "adasyn"])
def test_classes_far_apart_fall_back_to_smote(method):
    frame = frame_of([*range(20), *range(100, 112)], [0] * 20 + [1] * 12)
    with pytest.warns(ImbalanceWarning, match=f"{method}: class 1 of 'label' .* plain SMOTE") as caught:
        assert_same(call(frame, method), call(frame, "smote"))
    assert [warning.filename.endswith("helpers.py") for warning in caught] == [True]


@pytest.mark.parametrize("method", samplers("over", taking="features"))
def test_a_single_row_is_copied(method):
    with pytest.warns(ImbalanceWarning, match="class 1 of 'label' has a single row"):
        result = call(line(6, 1).lazy(), method, provenance=True).collect()
    assert result[7:].rows() == [(6, 1, "copy", 6, None)] * 5


@pytest.mark.parametrize("method", samplers(taking="features"))
@pytest.mark.parametrize("value", [0.1, "same", None])
def test_features_that_never_vary(method, value):
    frame = line(12, 4).with_columns(x0=pl.lit(value, pl.String if value == "same" else pl.Float64))
    result = run(frame, method)
    assert set(result["x0"]) == {value}
    assert method in samplers("clean") or len(set(counts(result).values())) == 1


def test_many_groups_share_one_warning():
    frame = pl.concat(line(3, 1).with_columns(group=number) for number in range(40))
    with pytest.warns(ImbalanceWarning, match="in 40 groups, class 1") as caught:
        frame.imb.smote("label", by="group")
    assert len(caught) == 1


def test_under_sampling_keeps_the_order():
    assert frame_of(range(8), [1, 0, 0, 1, 0, 0, 0, 1]).imb.random_under("label")["x0"].is_sorted()


def test_identical_rows_of_two_classes_are_a_tomek_link():
    assert kept(frame_of([0, 0, 5, 6, 7, 20], [0, 1, 0, 0, 0, 1]), "tomek_links") == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("method", ["edited_nn", "all_knn", "neighborhood_cleaning", "tomek_links"])
def test_cleaning_never_empties_a_class(method):
    frame = frame_of([0, 4, 8, 12, 1, 5, 9, 13, 15], [0] * 4 + [1] * 5)
    with pytest.warns(ImbalanceWarning, match="class 0 of 'label' would lose every row"):
        assert_same(call(frame, method, classes=[0]), frame)


@pytest.mark.parametrize("seed", range(20))
def test_condensing_leaves_nothing_misclassified(seed):
    x, y = [[21], [14], [17], [25], [18]], [1, 0, 0, 0, 0]
    assert reference.misclassified(reference.distances(x), y, kept(frame_of(x, y), "condensed_nn", seed=seed)) == []


def test_smote_then_tomek_cleans_both_classes():
    balanced = frame_of(*blobs([200, 40])).imb.smote("label", seed=0)
    after = counts(balanced.imb.tomek_links("label"))
    assert after[0] == after[1] < 200


def test_hundreds_of_classes():
    frame = line(*range(2, 302)).with_columns(pl.col("label").cast(pl.String).cast(pl.Categorical))
    assert set(counts(frame.imb.smote("label")).values()) == {301}
    assert set(counts(frame.lazy().imb.random_under("label")).values()) == {2}


def test_a_class_too_rare_to_show_in_a_sample_of_the_labels_is_counted():
    assert counts(line(50_001, 1, 50_000).imb.random_under("label")) == {0: 1, 1: 1, 2: 1}


def test_counts_apply_in_each_group_that_has_the_class():
    frame = pl.concat([line(5, 2).with_columns(group=pl.lit("a")), line(4, 0, 3).with_columns(group=pl.lit("b"))])
    result = frame.imb.random_over("label", by="group", counts={1: 6}).imb.class_counts("label", by="group")
    assert result.select("group", "class", "count").rows() == [("a", 1, 6), ("a", 0, 5), ("b", 0, 4), ("b", 2, 3)]
    with pytest.raises(ImbalanceError, match=r"group \{'group': 'a'\}, class 0 has 5 rows"):
        frame.imb.random_over("label", by="group", counts={0: 4})


def assert_refused_at_collect(frame, method, message, **options):
    lazy = call(frame.lazy(), method, **options)
    for attempt in (lambda: call(frame, method, **options), lazy.collect, lambda: lazy.collect(engine="in-memory")):
        with pytest.raises(ImbalanceError, match=message):
            attempt()


@pytest.mark.parametrize("method", samplers())
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a", "a", "a", "b", "b", None], "column 'label' has 1 null "),
        ([0.0, 0.0, 1.0, 1.0, float("nan"), None], "column 'label' has 2 nulls"),
        ([None, None], "column 'label' has 2 nulls"),
        ([0.0, 0.0, 0.5], "column 'label' has the fractional label 0.5"),
        ([0.0, 0.0, float("inf")], "label inf"),
        (pl.Series(["a", "a"], dtype=pl.Enum(["a", "b"])), "only one class, 'a'"),
        (pl.Series([], dtype=pl.Int64), "no labelled rows"),
    ],
)
def test_bad_labels(method, labels, message):
    assert_refused_at_collect(pl.DataFrame({"x": range(len(labels)), "label": labels}), method, message)


@pytest.mark.parametrize("method", samplers())
def test_unknown_label(method):
    option = {"classes": ["1"]} if method in samplers("clean") else {"counts": {"1": 3}}
    assert_refused_at_collect(line(5, 3), method, "no class '1'; its classes are 0, 1", **option)


@pytest.mark.parametrize("method", samplers("over", "under"))
def test_impossible_count(method):
    count = 4 if method in samplers("over") else 6
    assert_refused_at_collect(
        line(5, 3), method, f"class 0 has 5 rows and `counts` asks for {count}", counts={0: count}
    )


@pytest.mark.parametrize("by", [None, "group"])
@pytest.mark.parametrize("method", samplers(taking="features"))
def test_infinite_feature(method, by):
    frame = line(5, 3).with_columns(group=0, wide=pl.concat_arr(0.0, 1.0), price=1 / pl.col("x0"))
    assert_refused_at_collect(frame, method, "feature 'price' has an infinite value", by=by)


def test_more_rows_than_polars_can_index_are_refused_before_any_is_made():
    with pytest.raises(ImbalanceError, match="10,000,000,000 rows, and Polars can index"):
        line(5, 3).lazy().imb.smote("label", counts={1: 10**10})
    many = pl.DataFrame({"label": [0] * 100_000 + [*range(1, 50_000)] * 2})
    assert_refused_at_collect(many, "random_over", "5,000,000,000 rows")


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("smote", {"ratio": 0.5}, "use ratio=2"),
        ("random_under", {"ratio": float("nan")}, "`ratio` must be finite and at least 1"),
        ("smote", {"ratio": 2, "counts": {1: 9}}, "not both"),
        ("random_under", {"counts": {0: 0}}, r"`counts\[0\]` must be at least 1"),
        ("smote", {"k": 0}, "`k` must be at least 1"),
        ("random_over", {"seed": -1}, "`seed` must be at least 0"),
        ("smote", {"scale": "robust"}, "`scale` must be one of 'standard', 'minmax', None"),
        ("smote", {"metric": "l2"}, "`metric` must be one of"),
        ("smote", {"metric": "vdm", "features": "x0"}, "categorical features only, not 'x0'"),
        ("borderline_smote", {"variant": 3}, "`variant` must be one of 1, 2"),
        ("edited_nn", {"vote": "mode"}, "`vote` must be one of 'all', 'majority'"),
        ("instance_hardness", {"estimator": "forest"}, "must have a `predict_proba` method"),
        ("smote", {"target": "labl"}, "no column 'labl'; did you mean 'label'"),
        ("smote", {"target": "day"}, "column 'day' is of type Date"),
        ("smote", {"features": ["x0", "nope"]}, "no column 'nope'"),
        ("smote", {"features": cs.by_name("nope")}, "nope"),
        ("smote", {"features": ["x0", "label"]}, "'label' cannot be a feature"),
        ("smote", {"features": "record"}, "'record' cannot be a feature"),
        ("smote", {"features": cs.string()}, "no feature column"),
        ("smote", {"features": pl.col("x0") + 1}, "names or selectors"),
        ("tomek_links", {}, r"'vector' is a List\(Int64\).*list.to_array"),
        ("random_over", {"by": "label"}, "cannot group by 'label'"),
        ("random_over", {"provenance": True}, "has 'imb_row' but not all"),
    ],
)
def test_arguments_and_schema_are_checked_at_the_call(method, options, message):
    frame = line(5, 3).with_columns(
        day=pl.date(2026, 1, 1), record=pl.struct("x0"), vector=pl.concat_list("x0"), imb_row=0
    )
    with pytest.raises(ImbalanceError, match=message):
        call(frame.lazy(), method, **options)


@pytest.mark.parametrize("options", [{"k": 2.5}, {"k": True}, {"ratio": "auto"}, {"counts": [3]}, {"target": 0}])
def test_arguments_of_the_wrong_type(options):
    with pytest.raises(TypeError):
        call(line(5, 3), "smote", **options)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda imb: imb.smote("key"),
        lambda imb: imb.random_under("key"),
        lambda imb: imb.edited_nn("key", by="label"),
        lambda imb: imb._frame.cast({"key": pl.String}).imb.split("key"),  # integers would be amounts
        lambda imb: imb.class_weights("key"),
        lambda imb: imb.with_weights("key"),
        lambda imb: imb.confusion("key", "key"),
        lambda imb: imb.report("key", "key"),
        lambda imb: imb.metrics("key", "key"),
        lambda imb: imb.compare("key", DummyClassifier()),
    ],
)
def test_an_id_is_refused_as_a_target(attempt):
    with pytest.raises(ImbalanceError, match="'key' has 20,000 classes, most of them with one row"):
        attempt(line(19_000, 1000).with_row_index("key").imb)


@pytest.mark.parametrize(("classes", "groups"), [(5001, 1), (600, 70)])
def test_a_confusion_table_has_a_limit(classes, groups):
    frame = pl.DataFrame({"y": [*range(classes)] * 2}).with_columns(g=pl.col("y") % groups)
    with pytest.raises(ImbalanceError, match="limit of 25,000,000 cells"):
        frame.imb.confusion("y", "y", by="g")


@pytest.mark.parametrize(
    ("method", "option"),
    [(method, option) for option in "km" for method in [*samplers(), "with_regions"] if takes(method, option)],
)
def test_neighborhoods_have_a_limit(method, option):
    options = {option: 5000, **({"version": 3} if method == "near_miss" else {})}
    options |= {"clusters": 1, "max_ratio": 2} if method == "kmeans_smote" else {}
    with pytest.raises(ImbalanceError, match=f"`{option}` is 5,000"):
        run(line(1200, 1100), method, **options)
    assert run(line(12, 11), method, **options).height > 11  # it shrinks to the rows that there are
