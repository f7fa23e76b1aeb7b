"""What a model to ship does on new rows, by simulation, with models that overfit."""

from functools import cache

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score, roc_auc_score

from polars_imb import ImbalanceError
from polars_imb.model import TunedClassifier
from tests.helpers import real_data
from tests.model.models import LINEAR, payments

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

BOOSTED = LGBMClassifier(n_estimators=12, learning_rate=0.3, max_bin=31, verbose=-1, n_jobs=1)
MODELS = {"boosted": BOOSTED, "forest": ExtraTreesClassifier(8, min_samples_leaf=3), "linear": LINEAR}
CALIBRATIONS = ["sigmoid", "isotonic"]
FIGURES = ["flag_rate", "recall", "precision", "average_precision"]
NEW = payments(20_000, seed=1000)
POSITIVE = NEW["y"].to_numpy()
PREVALENCE = payments(1_000_000)["y"].mean()
DAY = pl.int_range(pl.len()).floordiv(30).alias("day")


def alike(frame, copies, seed):
    """Each row becomes a group of rows that differ very little."""
    rows = frame.with_row_index("customer")[np.arange(len(frame)).repeat(copies)]
    jitter = np.random.default_rng(seed).normal(scale=0.01, size=(6, len(rows)))
    return rows.with_columns(pl.col(name) + noise for name, noise in zip("abcdef", jitter, strict=True))


@cache
def training_rows(option, seed):
    """With the options that describe them."""
    if option == "groups":
        return alike(payments(3000, seed), 2, seed), {"groups": "customer"}
    if option == "weights":
        fewer = payments(8000, seed).imb.random_under("y", ratio=10, weights=True, seed=seed)
        return fewer, {"weight": "imb_weight"}
    rows = payments(4000, seed)
    return (rows.with_columns(DAY), {"time": "day", "gap": 2}) if option == "time" else (rows, {})


def simulated(model, option, seeds, **options):
    """For each seed, the probabilities of the new rows and their flags."""
    chances, flags = [], []
    for seed in range(seeds):
        rows, described = training_rows(option, seed)
        tuned = TunedClassifier(model, [], cv=3, random_state=seed, **described, **options).fit(rows, "y")
        chances.append(tuned.predict_proba(NEW)[:, 1])
        flags.append(chances[-1] >= tuned.threshold_)
    return np.array(chances), np.array(flags)


@pytest.mark.parametrize("blend", [True, False])
@pytest.mark.parametrize("option", ["nothing", "time", "groups", "weights"])
@pytest.mark.parametrize("model", MODELS)
def test_a_budget_is_kept_and_used_and_probabilities_are_at_the_prevalence(model, option, blend):
    chances, flags = simulated(MODELS[model], option, 6, metric="recall", max_flag_rate=0.1, blend=blend)
    assert 0.08 <= flags.mean() <= 0.11
    assert chances.mean() == pytest.approx(PREVALENCE, rel=0.1)
    assert flags[:, POSITIVE].mean() > 0.2


@pytest.mark.parametrize("blend", [True, False])
def test_the_other_limits_hold(blend):
    flags = simulated(BOOSTED, "time", 24, metric="recall", max_fpr=0.02, blend=blend)[1]
    assert 0.016 <= flags[:, ~POSITIVE].mean() <= 0.022
    flags = simulated(BOOSTED, "time", 8, metric="precision", min_recall=0.7, blend=blend)[1]
    assert 0.63 <= flags[:, POSITIVE].mean() <= 0.8
    flags = simulated(BOOSTED, "weights", 8, metric="recall", min_precision=0.12, blend=blend)[1]
    assert 0.108 <= np.mean([POSITIVE[flagged].mean() for flagged in flags]) <= 0.15


def test_the_default_model_keeps_a_budget_in_time():
    rows = payments(12_000).with_columns(DAY)
    options = {"metric": "recall", "max_flag_rate": 0.1, "time": "day", "cv": 3, "random_state": 0}
    model = TunedClassifier(HistGradientBoostingClassifier(max_bins=31), ["random_under"], **options).fit(rows, "y")
    assert model.predict(NEW).mean() == pytest.approx(0.1, rel=0.1)
    assert model.predict_proba(NEW)[:, 1].mean() == pytest.approx(PREVALENCE, rel=0.1)


def test_the_figures_to_expect_in_time_are_for_the_budget_though_early_folds_are_weak():
    found, expected = [], []
    for seed in range(3):
        model = TunedClassifier(None, [], "recall", max_flag_rate=0.05, time="day", gap=20, random_state=seed)
        flags = model.fit(payments(5000, seed).with_columns(DAY), "y").predict(NEW)
        found.append([flags.mean(), flags[POSITIVE].mean()])
        expected.append([model.expected_["flag_rate"], model.expected_["recall"]])
    assert [flag_rate for flag_rate, _ in expected] == pytest.approx([0.05] * 3, rel=0.03)
    assert 0.7 < np.mean(expected, axis=0)[1] / np.mean(found, axis=0)[1] < 1.05


@pytest.mark.parametrize("positives_first", [True, False])
def test_tied_noise_in_a_file_that_is_sorted_by_label_is_expected_to_have_no_lift(positives_first):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"noise": rng.integers(8, size=30_000) / 8, "y": rng.random(30_000) < 0.1}).with_columns(DAY)
    model = TunedClassifier(LINEAR, [], "recall", max_flag_rate=0.2, time="day", random_state=0)
    expected = model.fit(rows.sort("y", descending=positives_first), "y").expected_
    assert expected["precision"] == pytest.approx(0.1, rel=0.12)


def test_a_small_budget_holds_on_later_real_payments():
    train, test = real_data("creditcard").imb.split("Class", time="Time")
    booster = LGBMClassifier(n_estimators=30, max_bin=63, verbose=-1, n_jobs=1)
    options = {"metric": "recall", "max_flag_rate": 0.002, "time": "Time", "cv": 3, "random_state": 0}
    flags = TunedClassifier(booster, **options).fit(train, "Class").predict(test)
    assert 0.001 <= flags.mean() <= 0.0022  # fraud itself falls from 0.18% to 0.13%, and most alerts are true
    assert recall_score(test["Class"], flags) > 0.7


def test_isotonic_calibration_merges_no_scores():
    options = {"metric": "recall", "max_flag_rate": 0.05}
    sigmoid, isotonic = (simulated(BOOSTED, "nothing", 6, calibration=kind, **options)[1] for kind in CALIBRATIONS)
    assert 0.04 <= isotonic.mean() <= 0.055
    assert isotonic[:, POSITIVE].mean() == pytest.approx(sigmoid[:, POSITIVE].mean(), rel=0.1)


def test_calibration_undoes_a_shift_of_the_log_odds():
    """The model is right but for its intercept, so each row's probability can be, and not only their mean."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60_000, 1))
    y = rng.random(len(x)) < expit(2 * x[:, 0] - 4)
    shifted = FrozenEstimator(LogisticRegression(class_weight="balanced").fit(x, y))
    grid = np.linspace(-1, 3.5, 10)
    found = TunedClassifier(shifted).fit(x, y).predict_proba(grid[:, None])[:, 1]
    np.testing.assert_allclose(found, expit(2 * grid - 4), rtol=0.15)


@pytest.mark.parametrize("blend", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_two_stray_early_positives_do_not_reverse_the_order(seed, blend):
    def rows(count, rng):
        return pl.DataFrame(rng.normal(size=(count, 3)), ["a", "b", "c"], orient="row")

    rng, y = np.random.default_rng(seed), np.zeros(3000, bool)
    late = rng.choice(np.arange(2550, 3000), 70, replace=False)
    y[[100, 400, *late]] = True
    frame = rows(3000, rng).with_columns(DAY, pl.col("a") + 2.5 * pl.int_range(3000).is_in(late), y=y)
    model = TunedClassifier(LINEAR, ["random_under"], time="day", blend=blend, random_state=seed).fit(frame, "y")
    new_y = np.arange(2000) < 200
    new = rows(2000, rng).with_columns(pl.col("a") + 2.5 * new_y)
    assert roc_auc_score(new_y, model.predict_proba(new)[:, 1]) > 0.94


@pytest.mark.parametrize("blend", [True, False])
@pytest.mark.parametrize("calibration", CALIBRATIONS)
def test_a_class_of_the_first_stretch_alone_does_not_vanish(calibration, blend):
    rng = np.random.default_rng(0)
    y = np.where((np.arange(3000) < 400) & (rng.random(3000) < 0.2), 2, rng.random(3000) < 0.1)
    new_y = np.arange(1500) % 3
    frame, new = (
        pl.DataFrame(rng.normal(size=(len(codes), 3)) + 3 * np.eye(3)[codes], orient="row") for codes in (y, new_y)
    )
    model = TunedClassifier(LINEAR, [], time="day", calibration=calibration, blend=blend, random_state=0)
    found = model.fit(frame.with_columns(DAY), y).predict(new)
    plain = clone(LINEAR).fit(frame, y).predict(new)
    assert np.mean(found[new_y == 2] == 2) > np.mean(plain[new_y == 2] == 2) - 0.03


@pytest.mark.parametrize("blend", [True, False])
def test_nor_does_a_class_of_two_rows(blend):
    y = np.repeat([0, 1, 2, 3, 4], [200, 40, 2, 2, 2])
    x = np.random.default_rng(0).normal(size=(len(y), 5)) + 9 * np.eye(5)[y]
    model = TunedClassifier(LINEAR, [], blend=blend, random_state=0).fit(x, y)
    assert model.predict(9 * np.eye(5)).tolist() == [0, 1, 2, 3, 4]


def test_each_row_is_decided_by_its_expected_cost():
    rng = np.random.default_rng(0)
    train, new = (rows.with_columns(amount=rng.lognormal(4, 2, len(rows))) for rows in (payments(6000), NEW))
    costs = {(True, False): "amount", (True, True): 10, (False, True): 10}
    model = TunedClassifier(LINEAR, [], costs=costs, features=["a", "b"], random_state=0).fit(train, "y")
    savings = model.predict_proba(new)[:, 1] * new["amount"].to_numpy() - 10
    np.testing.assert_array_equal(model.predict(new), savings > 0)
    flags = model.set_params(max_flag_rate=0.02).fit(train, "y").predict(new)
    savings = model.predict_proba(new)[:, 1] * new["amount"].to_numpy() - 10
    assert (savings[flags].min() > savings[~flags].max(), flags.mean()) == (True, pytest.approx(0.02, rel=0.2))


def test_a_guarantee_counts_alike_rows_once():
    options = {"metric": "precision", "min_recall": 0.8, "confidence": 0.95, "groups": "customer", "cv": 2}
    new, failures = NEW.filter("y"), 0
    for seed in range(40):
        rows = payments(2000, seed)
        rows = alike(pl.concat([rows.filter("y"), rows.filter(~pl.col("y")).head(120)]), 20, seed)
        model = TunedClassifier(LINEAR, [], random_state=seed, **options).fit(rows, "y")
        failures += model.predict(new).mean() < 0.8
    assert failures <= 4


@pytest.mark.parametrize("copies", [1, 5])
def test_a_precision_and_a_budget_are_guaranteed_too(copies):
    limits = {"min_precision": 0.08, "max_flag_rate": 0.15, "confidence": 0.9}
    options, failures = {"metric": "recall", "groups": "customer", "cv": 2, **limits}, 0
    for seed in range(20):
        model = TunedClassifier(LINEAR, [], random_state=seed, **options)
        flags = model.fit(alike(payments(6000, seed), copies, seed), "y").predict(NEW)
        failures += flags.mean() > 0.15 or POSITIVE[flags].mean() < 0.08
        assert flags[POSITIVE].mean() > 0.3
    assert failures <= 3


def test_a_guarantee_is_set_on_the_latest_rows():
    """There, as on new rows, the classes lie closer together than they did."""
    rng, apart = np.random.default_rng(0), np.where(np.arange(60_000) < 4000, 5, 2)
    y = rng.random(60_000) < 0.2
    frame = pl.DataFrame({"a": rng.normal(size=60_000) + apart * y, "y": y}).with_columns(DAY)
    options = {"metric": "precision", "min_recall": 0.9, "confidence": 0.99, "time": "day", "cv": 2}
    model = TunedClassifier(LINEAR, [], **options).fit(frame[:6000], "y")
    assert model.predict(frame[6000:].filter("y")).mean() >= 0.9


def test_two_guarantees_share_the_confidence():
    """59 rare rows carry one guarantee of 95% at 95%. Two together need 72."""
    rng, y = np.random.default_rng(0), np.arange(1950) % 10 == 0
    frame = pl.DataFrame({"a": rng.normal(size=1950) + 8 * y, "y": y})
    model = TunedClassifier(LINEAR, [], "precision", min_recall=0.95, confidence=0.95, cv=2, random_state=0)
    assert model.fit(frame, "y").predict(frame.filter("y")).mean() > 0.95
    with pytest.raises(ImbalanceError, match="at least 72 positive rows, and there are 65"):
        model.set_params(max_fpr=0.1).fit(frame, "y")


@pytest.mark.parametrize("option", ["nothing", "time", "groups"])
def test_noise_scores_as_noise(option):
    expected = []
    for seed in range(5):
        rows = payments(600, seed).with_columns(y=np.random.default_rng(seed).random(600) < 0.15)
        rows, options = (alike(rows, 2, seed), {"groups": "customer"}) if option == "groups" else (rows, {})
        rows, options = (rows.with_columns(DAY), {"time": "day"}) if option == "time" else (rows, options)
        model = TunedClassifier(BOOSTED, ["random_over", "smote"], cv=3, random_state=seed, **options).fit(rows, "y")
        expected.append([model.expected_["balanced_accuracy"], *model.comparison_["balanced_accuracy"]])
    np.testing.assert_allclose(np.mean(expected, axis=0), 0.5, atol=0.035)


@pytest.mark.parametrize("cv", [2, 5, 10, 20])
def test_a_prediction_asks_fifteen_estimators_at_most(cv):
    methods = ["random_under", "rose", "smote", "random_over", "edited_nn"]
    booster = clone(BOOSTED).set_params(n_estimators=4)
    model = TunedClassifier(booster, methods, cv=cv, random_state=0).fit(payments(1000), "y")
    assert min(cv, 15) <= sum(map(len, model.scorer_.folds)) <= 15


def test_a_recall_holds_on_average_with_twenty_rare_rows_held_out():
    recalls, new = [], np.random.default_rng(0).normal(2, size=(2000, 1))
    for seed in range(60):
        y = np.arange(400) < 80
        x = np.random.default_rng(seed + 1).normal(2 * y[:, None])
        model = TunedClassifier(LINEAR, [], "precision", min_recall=0.9, cv=2, blend=False, random_state=seed)
        recalls.append(model.fit(x, y).predict(new).mean())
    assert 0.89 <= np.mean(recalls) <= 0.94


def with_shops(rows, seed, new_share=0.0):
    """Shops that say nothing, of which some may be new. A null says much."""
    rng, frame = np.random.default_rng(seed), payments(rows, seed)
    shop = rng.integers(300, size=rows) + 1000 * (rng.random(rows) < new_share)
    is_null = rng.random(rows) < np.where(frame["y"], 0.2, 0.005)
    return frame.with_columns(shop=pl.when(~pl.Series(is_null)).then(pl.format("s{}", pl.Series(shop))))


@pytest.mark.parametrize("under_sampled", [False, True])
def test_the_default_blend_keeps_its_budget_and_its_figures_on_new_levels(under_sampled):
    new, found, expected = with_shops(30_000, 1000, new_share=0.3), [], []
    for seed in range(2):
        rows = with_shops(24_000, seed)
        rows = rows.imb.random_under("y", ratio=5, weights=True, seed=seed) if under_sampled else rows
        model = TunedClassifier(metric="recall", max_flag_rate=0.05, cv=3, random_state=seed).fit(rows, "y")
        scored = new.imb.with_predictions(model)
        figures = scored.imb.metrics("y", "imb_prediction", "imb_probability").row(0, named=True)
        found.append([scored["imb_prediction"].mean(), *(figures[name] for name in FIGURES[1:])])
        expected.append([model.expected_[name] for name in FIGURES])
    assert np.mean(found, axis=0)[0] == pytest.approx(0.05, rel=0.1)
    np.testing.assert_allclose(np.mean(expected, axis=0), np.mean(found, axis=0), rtol=0.12)


def test_no_limit_or_figure_rests_on_a_few_heavy_rows():
    rng = np.random.default_rng(0)
    y = np.arange(20_000) < 100
    rows = pl.DataFrame({"a": rng.normal(size=len(y)) + 2 * y, "y": y})
    balanced = rows.imb.random_under("y", weights=True, seed=0)
    for limit in ({"min_precision": 0.5}, {"max_flag_rate": 0.005}):
        with pytest.raises(ImbalanceError, match="too few negative rows were kept"):
            TunedClassifier(LINEAR, [], "recall", random_state=0, **limit).fit(balanced, "y")
    assert list(TunedClassifier(LINEAR, [], "f1", random_state=0).fit(balanced, "y").expected_) == ["recall"]
    expected = TunedClassifier(LINEAR, [], random_state=0).fit(balanced, "y").expected_
    assert list(expected) == ["balanced_accuracy", "recall", "precision", "flag_rate"]
    assert expected["precision"] == pytest.approx(0.005 * expected["recall"] / expected["flag_rate"])
