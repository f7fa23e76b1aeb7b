"""Decisions among classes, and prior correction."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from polars_imb import ImbalanceError
from tests.helpers import ENGINES

COLUMNS = {"a": "p", "b": "*", "c": "r"}


def chances(rows):
    return pl.DataFrame(rows, list(COLUMNS.values()), orient="row")


def decide(frame, columns=COLUMNS, **options):
    return frame.imb.with_decision(columns, **options)["imb_prediction"].to_list()


def test_textbook_decisions():
    assert decide(chances([[0.5, 0.2, 0.3]])) == ["a"]
    assert decide(chances([[0.5, 0.2, 0.3]]), priors={"a": 0.7, "b": 0.2, "c": 0.1}) == ["c"]
    frame = pl.DataFrame({"yes": [0.166, 0.167]}).with_columns(no=1 - pl.col("yes"))
    assert decide(frame, {False: "no", True: "yes"}, costs={(True, False): 5}) == [False, True]


@given(st.integers(0, 1000))
def test_least_expected_cost(seed):
    rng = np.random.default_rng(seed)
    p, matrix = rng.dirichlet(np.ones(3), 50), rng.uniform(0, 9, (3, 3))
    costs = {(i, j): matrix[i, j] for i in range(3) for j in range(3)}
    assert decide(chances(p), dict(enumerate(COLUMNS.values())), costs=costs) == (p @ matrix).argmin(axis=1).tolist()


@pytest.mark.parametrize("engine", ENGINES)
def test_ties_go_to_the_first_and_missing_probabilities_to_none(engine):
    query = (
        chances([[0.2, 0.4, 0.4], [0.3, 0.3, 0.3], [None, 0.1, 0.9], [0.9, math.nan, 0.1]])
        .lazy()
        .imb.with_decision(COLUMNS)
    )
    assert query.collect(engine=engine)["imb_prediction"].to_list() == ["b", "a", None, None]
    assert "python" not in query.explain().lower()


@given(st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_prior_correction_is_bayes_rule(trained, actual):
    likelihood = np.array([0, 0.1, 1, 25])  # of the evidence if positive, over that if negative

    def posterior(prior):
        return likelihood * prior / (likelihood * prior + 1 - prior)

    p = pl.Series("p", posterior(trained))
    assert p.imb.correct_prior(trained=trained, actual=actual).to_numpy() == pytest.approx(posterior(actual))
    both = (
        p.to_frame()
        .with_columns(q=1 - p)
        .imb.correct_prior({1: "p", 0: "q"}, trained={1: trained, 0: 1 - trained}, actual={1: actual, 0: 1 - actual})
    )
    assert both["p"].to_numpy() == pytest.approx(posterior(actual))


def test_prior_correction_for_many_classes_and_per_group():
    frame = chances([[1 / 3, 1 / 3, 1 / 3], [None, 0.5, 0.5]])
    result = frame.imb.correct_prior(COLUMNS, trained=dict.fromkeys("abc", 50), actual={"a": 7, "b": 2, "c": 1})
    assert result.rows() == [pytest.approx((0.7, 0.2, 0.1)), (None, None, None)]
    frame = pl.DataFrame({"g": [0, 0, 1, 1, 1, 1], "y": [0, 1, 0, 0, 0, 1], "p": 0.5})
    corrected = pl.col("p").imb.correct_prior(trained=0.5, actual=pl.col("y").mean()).over("g")
    assert frame.select(corrected)["p"].to_list() == [0.5] * 2 + [0.25] * 4


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda f: decide(f, priors={"a": 1, "b": 0, "c": 1}), r"must be positive, and `priors\['b'\]` is 0"),
        (lambda f: decide(f, priors={"a": 1, "b": 1}), "a prior for each of 'a', 'b', 'c'"),
        (lambda f: decide(f, costs={("a", "z"): 2}), "names the class 'z'"),
        (lambda f: decide(f, {"a": "p"}), "two or more labels"),
        (lambda f: decide(f, {"a": "p", 1: "r"}), "all text or all numbers"),
        (lambda f: decide(f, {"a": "p", "b": "nope"}), "no column 'nope'"),
        (lambda f: f["p"].imb.correct_prior(trained=0.5, actual=0), "`actual` must be finite and above 0"),
        (
            lambda f: f.select(pl.col("p").imb.correct_prior(trained=pl.col("r"), actual=0.1)),
            "`trained` must be above 0",
        ),
        (
            lambda f: f["r"].imb.correct_prior(trained=0.5, actual=0.1),
            r"'r' runs from 3 to 3, and probabilities lie in",
        ),
    ],
)
def test_errors(attempt, message):
    with pytest.raises(ImbalanceError, match=message):
        attempt(chances([[0.5, 0.2, 3.0]]))
