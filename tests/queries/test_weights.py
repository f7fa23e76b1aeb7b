"""Class weights."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_class_weight

from polars_imb import ImbalanceError
from polars_imb.testing import LABEL_DTYPES, imbalanced_frames
from tests.helpers import ENGINES, blobs, counts, frame_of

frames = imbalanced_frames(label_dtypes=LABEL_DTYPES, features=1, smallest=(1, 5))


@given(frames, st.booleans())
def test_balanced_weights_match_scikit_learn(frame, weighted):
    own = np.random.default_rng(0).uniform(0.1, 3, frame.height) if weighted else np.ones(frame.height)
    frame, y = frame.with_columns(w=own), frame["label"].to_numpy()
    expected = dict(
        zip(
            np.unique(y).tolist(),
            compute_class_weight("balanced", classes=np.unique(y), y=y, sample_weight=own),
            strict=True,
        )
    )
    weight = "w" if weighted else None
    assert frame.imb.class_weights("label", weight=weight) == pytest.approx(expected)
    rows = np.array([expected[label] for label in frame["label"]]) * own
    assert frame.imb.with_weights("label", weight=weight)["imb_weight"].to_numpy() == pytest.approx(rows / rows.mean())


@pytest.mark.parametrize(
    ("scheme", "formula"),
    [("balanced", lambda n: 1 / n), ("sqrt", lambda n: n**-0.5), ("effective", lambda n: 0.1 / (1 - 0.9**n))],
)
@given(frame=frames)
def test_schemes(scheme, formula, frame):
    sizes = counts(frame)
    expected = np.array([formula(sizes[label]) for label in frame["label"]])
    weights = frame.imb.class_weights("label", scheme=scheme, beta=0.9)
    assert [weights[label] for label in frame["label"]] == pytest.approx(expected / expected.mean())
    assert frame["label"].imb.weights(scheme=scheme, beta=0.9).to_numpy() == pytest.approx(expected / expected.mean())


def test_weights_from_costs():
    two = pl.DataFrame({"y": [1, 1, 1, 2]})
    assert two.imb.class_weights("y", costs={(2, 1): 5}) == {1: 0.5, 2: 2.5}
    three = pl.DataFrame({"y": ["a", "b", "c"]})
    costs = {("a", "b"): 4, ("a", "c"): 6, ("b", "b"): -2}  # mean mistakes of 5, 1 and 1; being right about b earns 2
    assert three.imb.with_weights("y", costs=costs)["imb_weight"].to_list() == pytest.approx([5 / 3, 1, 1 / 3])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("options", [{}, {"scheme": "sqrt", "weight": "w"}, {"costs": {(1, 0): 4}}])
def test_weights_within_groups(engine, options):
    rng = np.random.default_rng(0)
    frame = pl.DataFrame({"g": np.repeat([0, 1, 2], 20), "y": rng.integers(2, size=60), "w": rng.random(60)})
    alone = np.concatenate([part.imb.with_weights("y", **options)["imb_weight"] for part in frame.partition_by("g")])
    frame = frame.vstack(pl.DataFrame({"g": [3], "y": [0], "w": [2.0]})).lazy()  # a group of one class
    weights = pl.col("y").imb.weights(**options).alias("imb_weight")
    for query in (
        frame.imb.with_weights("y", by="g", **options),
        frame.select(weights.over("g")),
        frame.group_by("g").agg(weights).sort("g").explode("imb_weight"),
    ):
        assert query.collect(engine=engine)["imb_weight"].to_numpy() == pytest.approx([*alone, 1])


def test_scikit_learn_takes_either_form():
    x, y = blobs([90, 10])
    frame = frame_of(x, np.array(["no", "yes"])[y])
    by_class = LogisticRegression(class_weight=frame.imb.class_weights("label")).fit(x, frame["label"])
    by_row = LogisticRegression().fit(x, frame["label"], frame.imb.with_weights("label")["imb_weight"])
    assert by_class.coef_ == pytest.approx(by_row.coef_)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"y": [0, 0, 0, 1], "w": [1, 1, 1, 0]}, {"weight": "w"}, "class 1 of 'y' has no weight"),
        ({"y": [0, 0, 1], "w": [1, -1, None]}, {"weight": "w"}, "'w' has 2 row weights"),
        ({"y": [0, 0, 1], "w": ["1", "1", "1"]}, {"weight": "w"}, "row weights must be numbers"),
        ({"y": ["a", "a", "a", "b", "b", None]}, {}, "column 'y' has 1 null"),
        ({"y": [0.5, 1.0]}, {}, "fractional label 0.5"),
        ({"y": [0, 1]}, {"costs": {(1, 0): 0}}, "class 1 of 'y' has no weight: by `costs`"),
        ({"y": [0, 1]}, {"costs": {(2, 0): 5}}, "no class 2; its classes are 0, 1"),
        ({"y": [0, 1]}, {"costs": {("1", 0): 5}}, "no class '1'"),
        ({"y": [0, 1]}, {"costs": {1: 5}}, r"dict of \(actual, predicted\)"),
        ({"y": [0, 1]}, {"costs": {(1, 0): 5}, "scheme": "sqrt"}, "not both"),
        ({"y": [0, 1]}, {"scheme": "effective", "beta": 1}, "`beta` must be finite and above 0 and below 1"),
    ],
)
def test_errors(data, options, message):
    frame = pl.DataFrame(data)
    for attempt in (
        lambda: frame.imb.class_weights("y", **options),
        lambda: frame.imb.with_weights("y", **options),
        lambda: frame.lazy().select(pl.col("y").imb.weights(**options)).collect(engine="in-memory"),
    ):
        with pytest.raises(ImbalanceError, match=message):
            attempt()


def test_weights_then_smote_leaves_the_classes_equal():
    totals = frame_of(*blobs([300, 20])).imb.with_weights("label").imb.smote("label").group_by("label").sum()
    assert totals["imb_weight"].to_list() == pytest.approx([160, 160])


@pytest.mark.parametrize("with_replacement", [False, True])
def test_random_under_starts_importance_weights(with_replacement):
    frame = frame_of(*blobs([300, 20])).lazy()
    result = frame.imb.random_under("label", ratio=5, with_replacement=with_replacement, weights=True, provenance=True)
    assert set(result.collect().select("label", "imb_weight").rows()) == {(0, 3), (1, 1)}
    again = result.imb.random_under("label", weights=True).collect()
    assert set(again.select("label", "imb_weight").rows()) == {(0, 15), (1, 1)}
