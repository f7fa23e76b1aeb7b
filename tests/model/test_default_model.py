"""The default model: its encoding against the definition, its trees against scikit-learn's, and its promises."""

import io
import pickle
from unittest import mock

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, roc_auc_score

from polars_imb.model import Sampler, TunedClassifier
from polars_imb.model._default import _kernel, boosting, forest
from polars_imb.model._default.columns import Columns
from polars_imb.model._default.folds import FoldEncoder
from polars_imb.model._default.forest import Forest
from polars_imb.model._default.target_encoding import (
    TargetEncoding,
    fit_target_encoding,
    inner_folds,
    with_interactions,
)
from polars_imb.model._default.trees import Trees
from polars_imb.model._inputs.levels import enum_of
from tests.helpers import python, shrunk_thresholds
from tests.model.models import LINEAR, payments, shops

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

SHOPS, NEW = (shops(1500, 40, seed).with_columns(shop=pl.format("s{}", "shop")) for seed in (0, 1))


@pytest.fixture(scope="module")
def model():
    return TunedClassifier(cv=3, random_state=0).fit(SHOPS, "y")


def enum_frame(levels, count):
    return pl.DataFrame({"shop": pl.Series(levels, dtype=enum_of([str(level) for level in range(count)]))})


@given(seed=st.integers(0, 999), classes=st.integers(2, 4), count=st.sampled_from([3, 30]), weighted=st.booleans())
def test_the_encoding_is_that_of_the_definition(seed, classes, count, weighted):
    rng = np.random.default_rng(seed)
    levels = [None if level == count else str(level) for level in rng.integers(count + 1, size=200)]
    y, weights = rng.permutation(np.arange(200) % 7 % classes), rng.random(200) if weighted else np.ones(200)
    frame, folds = enum_frame(levels, count), inner_folds(200, None, None, rng)
    columns = Columns.of(frame, ["shop"])
    encoding, matrix = fit_target_encoding(columns, columns.read(frame).keys, y, weights if weighted else None, folds)

    def lift(level, code, known):
        mass, of_class = known * weights / weights[y == code].mean(), y == code
        same, filled = np.array([other == level for other in levels]), np.array([other is not None for other in levels])
        prevalence = (mass @ of_class + 0.5) / (mass.sum() + 1)
        ordinary = (mass @ (filled & of_class) + 1) / (mass @ filled + 1 / prevalence)
        return (mass @ (same & of_class) + 1) / (mass @ same + 1 / ordinary) / prevalence

    new, every_row = ["0", None, "unseen"], np.ones(200)
    for line, code in enumerate([np.bincount(y, weights).argmin()] if classes == 2 else range(classes)):
        expected = [lift(levels[row], code, folds != folds[row] if count > 16 else every_row) for row in range(20)]
        np.testing.assert_allclose(matrix[line][:20], expected)
        found = encoding.transform(enum_frame(new, count)).to_series(line)
        np.testing.assert_allclose(found, [lift(level, code, every_row) for level in new])


@given(seed=st.integers(0, 999), by_groups=st.booleans(), in_time=st.booleans())
def test_inner_folds_keep_groups_and_periods_whole(seed, by_groups, in_time):
    rng = np.random.default_rng(seed)
    groups, times = rng.integers(40, size=300) * 9, rng.integers(25, size=300)
    folds = inner_folds(300, groups if by_groups else None, times if in_time else None, rng)
    assert len(set(folds)) == 5 or (by_groups and in_time)
    if by_groups:
        assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    elif in_time:
        assert (np.diff(folds[np.lexsort([-folds, times])]) >= 0).all()


@pytest.mark.filterwarnings("ignore:invalid value encountered")  # in scikit-learn's quantiles of infinite values
@given(seed=st.integers(0, 999), classes=st.integers(2, 4), height=st.sampled_from([0, 1, 30, 700]), data=st.data())
def test_the_kernel_and_numpy_give_scikit_learns_margins(seed, classes, height, data):
    """Two models share the numbers. Each has a table for the key, and NaN among its values."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(600, 3)).round(data.draw(st.sampled_from([0, 6])))
    y = (x[:, 0] > 0) + rng.integers(classes - 1, size=600)
    x[(rng.random(600) < 0.3) & (y == 0), 1] = data.draw(st.sampled_from([np.nan, np.inf, -np.inf]))
    frame = pl.DataFrame(x).hstack(enum_frame(((y + rng.integers(7, size=600)) % 9).astype(str), 9))
    columns = Columns.of(frame, frame.columns)
    tables = [np.append(rng.normal(size=10), np.nan) for _ in range(2)]
    encodings = [TargetEncoding(columns, [0], [table], list("abcd")) for table in tables]
    boosted = [HistGradientBoostingClassifier(max_iter=trees, min_samples_leaf=2) for trees in (1, 4)]
    trees = [Trees.of(one.fit(own.transform(frame), y)) for one, own in zip(boosted, encodings, strict=True)]

    thresholds = trees[1].nodes.threshold
    awkward = [*thresholds, *np.nextafter(thresholds, np.inf), *[np.nan, np.inf, -np.inf] * 20, *x[:50, 0]]
    levels = rng.choice(np.array([*"012345678", "unseen", None]), height).tolist()
    new = pl.DataFrame(rng.choice(awkward, (3, height)).T, frame.columns[:3], orient="row")
    new = new.hstack(enum_frame(levels, 9))
    together, values = Forest(trees, encodings), columns.read(new)
    found = together.compiled(values)
    np.testing.assert_array_equal(together.walked(values), found)
    assert found.shape == (2 if classes == 2 else 2 * classes, height)
    if height:
        margins = [one.decision_function(own.transform(new)) for one, own in zip(boosted, encodings, strict=True)]
        np.testing.assert_allclose(found, np.column_stack(margins).T, rtol=0, atol=1e-12)


def test_any_batch_gives_the_same_probabilities(model):
    expected = model.predict_proba(NEW)
    assert forest._kernel_runs()
    with shrunk_thresholds():
        np.testing.assert_array_equal(model.predict_proba(NEW), expected)
    with mock.patch.object(forest, "_kernel_runs", return_value=False):
        np.testing.assert_array_equal(model.predict_proba(NEW.row(7, named=True)), expected[7:8])
    assert (model.predict_proba(NEW.clear()).shape, roc_auc_score(NEW["y"], expected[:, 1]) > 0.94) == ((0, 2), True)


@pytest.mark.parametrize(
    ("environment", "copies", "loads"), [({}, 0, False), ({}, 40, True), ({"NUMBA_DISABLE_JIT": "1"}, 1, False)]
)
def test_numba_is_loaded_only_for_a_large_batch_and_only_if_it_can_run(model, environment, copies, loads, tmp_path):
    (tmp_path / "stored").write_bytes(pickle.dumps((model, pl.concat([NEW[:10], *[NEW] * copies]))))
    code = "import pickle, sys; model, rows = pickle.load(open('stored', 'rb')); found = model.predict_proba(rows)"
    if environment:  # Any batch would now be large enough.
        code = f"from polars_imb._utils import tuning; tuning.LOAD_KERNELS_NANOSECONDS = 0; {code}"
    printed = python(f"{code}; print(found[9, 1], 'numba' in sys.modules)", tmp_path, **environment)
    assert printed == f"{model.predict_proba(NEW[9])[0, 1]} {loads}"


def test_a_kernel_that_fails_to_compile_leaves_the_work_to_numpy(model):
    expected, afresh = model.predict_proba(NEW[:9]), forest._kernel_runs.__wrapped__
    failing = mock.patch.object(_kernel, "score", side_effect=RuntimeError("LLVM"))
    with shrunk_thresholds(), failing as tried, mock.patch.object(forest, "_kernel_runs", afresh):
        np.testing.assert_array_equal(model.predict_proba(NEW[:9]), expected)
    assert tried.called


def test_a_stored_model_holds_nothing_of_scikit_learn(model):
    class Lister(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    modules, expected = set(), model.predict_proba(NEW)
    np.testing.assert_array_equal(Lister(io.BytesIO(pickle.dumps(model))).load().predict_proba(NEW), expected)
    assert {name for name in modules if not name.startswith("numpy")} == {"polars_imb.model", "polars_imb.model.stored"}


@pytest.mark.parametrize("copy", [mock.Mock(side_effect=AttributeError), None], ids=["unreadable", "misread"])
def test_trees_that_cannot_be_copied_stay_scikit_learns(model, copy):
    with mock.patch.object(Trees, "of", copy or mock.Mock(return_value=model.scorer_.folds[0][0].estimator)):
        kept = TunedClassifier(cv=3, random_state=0).fit(SHOPS, "y")
    assert isinstance(kept.scorer_.folds[-1][0].estimator, HistGradientBoostingClassifier)
    np.testing.assert_allclose(kept.predict_proba(NEW), model.predict_proba(NEW), atol=1e-12)


def test_one_estimator_is_scikit_learns_own_and_both_kinds_have_importances(model):
    single = TunedClassifier(cv=2, blend=False, random_state=0).fit(SHOPS.with_row_index("id"), "y")
    assert type(single.estimator_) is HistGradientBoostingClassifier
    margins = single.estimator_.decision_function(single.encode(NEW))
    assert (np.diff(single.predict_proba(NEW)[margins.argsort(), 1]) >= -1e-15).all()
    assert single.feature_importances_.round().tolist() == [0, 0, 1] == [0, *model.feature_importances_.round()]
    assert "methods: the estimator alone" in repr(TunedClassifier(methods=[], cv=2).fit(SHOPS, "y"))


@pytest.mark.parametrize("kind", [pl.DataFrame.clone, pl.DataFrame.to_pandas, pl.DataFrame.to_numpy])
def test_it_goes_with_any_other_method_and_any_rows(kind):
    methods = {"over": Sampler("smote", k=2), "linear": LINEAR, "bags": "balanced_bagging"}
    rows = SHOPS[:300].with_columns(empty=pl.when(pl.int_range(300) == 0).then(1.0), same=1)
    x, weights = kind(rows.drop("y")), np.abs(rows["x"].to_numpy())
    fitted = TunedClassifier(methods=methods, cv=2, random_state=0).fit(x, rows["y"], weights)
    assert fitted.comparison_["error"].is_null().all()
    assert roc_auc_score(rows["y"], fitted.predict_proba(x)[:, 1]) > 0.9


def test_many_classes_of_which_one_has_a_single_row():
    rows = SHOPS.with_columns(y=pl.when(pl.int_range(1500) == 0).then(9).otherwise(pl.col("y") + 2 * (pl.col("x") > 1)))
    fitted = TunedClassifier(methods=[], metric="f1", cv=2, random_state=0).fit(rows, "y")
    assert (fitted.predict_proba(rows).sum(axis=1), fitted.score(rows, rows["y"]) > 0.8) == (pytest.approx(1), True)


@pytest.mark.parametrize("null_share", [0.05, 0.9])
@pytest.mark.parametrize("count", [3, 200])
def test_an_unseen_level_is_never_scored_like_null(count, null_share):
    rng = np.random.default_rng(0)
    is_null = rng.random(4000) < null_share
    shop = pl.Series(rng.integers(count, size=4000)).cast(pl.String).set(pl.Series(is_null), None)
    rows = pl.DataFrame({"shop": shop, "y": rng.random(4000) < np.where(is_null == (null_share < 0.5), 0.7, 0.03)})
    fitted = TunedClassifier(methods=[], cv=2, random_state=0).fit(rows, "y")
    null, unseen = fitted.predict({"shop": [None, "new"]})
    assert (null, unseen) == (null_share < 0.5, null_share > 0.5)


def noise(rows, seed, option):
    """Thousands of levels say nothing of new rows, though the rows of a customer or a day share their luck."""
    rng, unit = np.random.default_rng(seed), np.arange(rows) // (1 if option is None else 5)
    luck, shop = rng.random(rows) < 0.1, rng.integers(3000, size=rows)
    return pl.DataFrame({"x": rng.normal(size=rows), "shop": shop[unit].astype(str), "unit": unit, "y": luck[unit]})


@pytest.mark.parametrize("option", [None, "groups", "time"])
def test_noise_with_thousands_of_levels_scores_as_noise(option):
    options = {"features": ["x", "shop"], "metric": "roc_auc"} | ({option: "unit"} if option else {})
    models = [
        TunedClassifier(methods=[], random_state=seed, **options).fit(noise(8000, seed, option), "y")
        for seed in range(3)
    ]
    assert np.mean([one.expected_["roc_auc"] for one in models]) == pytest.approx(0.5, abs=0.025)
    assert np.mean([one.expected_["average_precision"] for one in models]) < 0.125
    assert max(one.predict_proba(noise(2000, 9, option))[:, 1].std() for one in models) < 0.025


@pytest.mark.parametrize("option", [None, "groups", "time"])
def test_a_shop_that_decides_is_learnt_from_few_rows_without_overfitting(option):
    def table(rows, seed):
        rng, risk = np.random.default_rng(seed), np.random.default_rng(0).normal(size=1000)
        shop, x = rng.integers(1000, size=rows), rng.normal(size=rows)
        y = rng.random(rows) < expit(1.5 * risk[shop] + x - 3.3)
        return pl.DataFrame({"x": x, "shop": shop.astype(str), "unit": np.arange(rows) // 5, "y": y})

    options = {"features": ["x", "shop"], "metric": "recall", "max_flag_rate": 0.1} | (
        {option: "unit"} if option else {}
    )
    new, found = table(20_000, 99), []
    for seed in range(3):
        fitted = TunedClassifier(methods=[], random_state=seed, **options).fit(table(10_000, seed), "y")
        chances = fitted.predict_proba(new)[:, 1]
        ranking = average_precision_score(new["y"], chances)
        found.append(
            [np.mean(chances >= fitted.threshold_), chances.mean(), ranking, fitted.expected_["average_precision"]]
        )
    flag_rate, mean, ranking, expected = np.mean(found, axis=0)
    assert (flag_rate, mean) == (pytest.approx(0.1, rel=0.1), pytest.approx(new["y"].mean(), rel=0.1))
    assert 0.75 * ranking < expected < 1.05 * ranking
    assert ranking > 0.33


@pytest.mark.parametrize("part", ["weekday", "hour"])
def test_a_time_is_read_by_its_weekday_and_hour(part):
    def table(seed):
        rng = np.random.default_rng(seed)
        at = pl.Series(rng.integers(10**12, size=2000)).cast(pl.Datetime("ms"))
        return pl.DataFrame({"at": at, "y": getattr(at.dt, part)() == 3})

    fitted = TunedClassifier(methods=[], features="at", cv=2, random_state=0).fit(table(0), "y")
    assert fitted.score(table(1), table(1)["y"]) > 0.99


def test_a_pair_of_categories_is_learnt_where_neither_says_anything_alone():
    def table(seed):
        a, b = np.random.default_rng(seed).integers(20, size=(2, 4000))
        return pl.DataFrame({"a": a.astype(str), "b": b.astype(str), "y": (a + b) % 10 == 0})

    fitted = TunedClassifier(methods=[], cv=3, random_state=0).fit(table(0), "y")
    assert roc_auc_score(table(1)["y"], fitted.predict_proba(table(1))[:, 1]) > 0.98
    np.testing.assert_allclose(fitted.feature_importances_, [0.5, 0.5], atol=0.05)


@pytest.mark.parametrize(("others", "kept"), [(1, 50), (3, 90), (20, 200), (300, 300)])
def test_the_largest_class_is_cut_within_its_limits(others, kept):
    codes = np.repeat([1, 0], [others, 1000])
    with mock.patch.multiple(boosting, _LEAST_ROWS=50, _MOST_ROWS=200):
        rows = boosting.under_sampled(codes, np.random.default_rng(0))
    assert np.bincount(codes[rows]).tolist() == [kept, others]


def test_a_large_fold_is_cut_before_it_is_copied_but_a_sampler_gets_all_of_it(monkeypatch):
    rows, new, heights, encoded = payments(3000), payments(20_000, seed=1), [], FoldEncoder._encoded

    def noting(self, positions, *rest):
        heights.append(len(positions))
        return encoded(self, positions, *rest)

    monkeypatch.setattr(FoldEncoder, "_encoded", noting)
    with mock.patch.multiple(boosting, _LEAST_ROWS=50, _MOST_ROWS=400):
        fitted = TunedClassifier(methods=[], cv=3, random_state=0).fit(rows, "y")
        assert sum(heights) == 3000 + 3 * 400 + 2 * rows["y"].sum()
        rows.imb.compare("y", methods=["random_over"], cv=3, seed=0)
    assert max(heights) == pytest.approx(2000, abs=2)
    assert fitted.predict_proba(new)[:, 1].mean() == pytest.approx(new["y"].mean(), rel=0.15)


def test_the_bins_of_a_number_are_paired_with_a_category():
    def table(seed):
        rng = np.random.default_rng(seed)
        product, price = rng.integers(100, size=12_000), rng.random(12_000)
        return pl.DataFrame({"product": product.astype(str), "price": price, "y": (price * 16) // 2 == product % 8})

    fitted = TunedClassifier(methods=[], cv=3, random_state=0).fit(table(0), "y")
    assert roc_auc_score(table(1)["y"], fitted.predict_proba(table(1))[:, 1]) > 0.98


@pytest.mark.parametrize(("rare", "is_binned"), [(25, False), (600, True)])
def test_numbers_are_binned_only_with_enough_rare_rows(rare, is_binned):
    x, codes = np.random.default_rng(0).normal(size=(1500, 3)), (np.arange(1500) < rare) * 1
    assert bool(with_interactions(Columns.of(x, list("abc")), x, codes).binned) == is_binned


def test_a_guarantee_holds():
    new, options = payments(20_000, seed=99).filter("y"), {"min_recall": 0.7, "confidence": 0.9, "cv": 2}
    models = (TunedClassifier(None, [], "precision", random_state=seed, **options) for seed in range(20))
    recalls = [one.fit(payments(2500, one.random_state), "y").predict(new).mean() for one in models]
    assert (np.mean(np.array(recalls) < 0.7) <= 0.15, np.mean(recalls) < 0.9) == (True, True)
