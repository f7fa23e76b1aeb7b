"""Comparing methods without leaks."""

import re
from typing import ClassVar
from unittest import mock

import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
from joblib import parallel_config
from lightgbm import LGBMClassifier
from polars.testing import assert_frame_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score, matthews_corrcoef
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    PredefinedSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from polars_imb import Config, ImbalanceError
from polars_imb._utils import constants, progress
from polars_imb.model import Sampler, WeightedClassifier
from tests.helpers import assert_same, blobs, frame_of, real_data

pytestmark = pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")

FRAME = frame_of(*blobs([400, 40], apart=1.5))
TIMED = FRAME.with_columns(t=pl.int_range(440))


class Recorder(LogisticRegression):
    """Notes the rows that it was fitted to, whenever it scores others."""

    calls: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.train_ = X
        return super().fit(X, y, sample_weight)

    def predict_proba(self, X):
        self.calls.append((self.train_, X, p := super().predict_proba(X)))
        return p


def by_method(table):
    return {row["method"]: row for row in table.iter_rows(named=True)}


def test_the_usual_comparison():
    table = FRAME.imb.compare("label", make_pipeline(StandardScaler(), LogisticRegression()), cv=4, seed=0)
    rows = by_method(table)
    assert list(rows)[:3] == ["none", "class_weights", "threshold"]
    assert table.columns[:2] == ["method", "recommended"]
    assert all(row["error"] is None and row["seconds"] > 0 for row in rows.values())
    assert rows["threshold"]["balanced_accuracy_diff"] == rows["threshold"]["brier_diff_std"] == 0
    assert rows["threshold"]["average_precision"] == rows["none"]["average_precision"]
    assert rows["none"]["balanced_accuracy_diff"] < -0.05
    assert rows["smote"]["brier_diff"] == pytest.approx(rows["smote"]["brier"] - rows["threshold"]["brier"])
    beaten = table.filter(pl.col("balanced_accuracy_diff") > pl.col("balanced_accuracy_diff_std") / 4**0.5)
    expected = beaten.sort("balanced_accuracy")["method"][-1] if beaten.height else "threshold"
    assert table.filter("recommended")["method"].to_list() == [expected]


KEPT_APART = {
    "rows": {},
    "groups": {"groups": "customer"},
    "time": {"time": "day", "gap": 3},
    "time and groups": {"time": "day", "groups": "customer"},
    "a group splitter": {"groups": "customer", "cv": GroupKFold(3)},
    "a time splitter": {"cv": TimeSeriesSplit(3, gap=8)},
}


@pytest.mark.parametrize("name", KEPT_APART)
def test_no_fit_sees_rows_that_score_it(name):
    place, options, Recorder.calls = pl.int_range(440), {"cv": 3, **KEPT_APART[name]}, []
    frame = frame_of(*blobs([330, 110])).with_columns(customer=place // 7, day=place // 4)
    frame = frame if name == "a time splitter" else frame.sample(fraction=1, shuffle=True, seed=0)
    table = frame.imb.compare("label", Recorder(), methods="random_over", features=["x0", "x1"], seed=0, **options)

    def of(rows, column):
        return set(frame.join(rows, on="x0", how="semi")[column])

    tuning = "time" in name  # the first fold has no earlier one to set its threshold by
    assert (len(Recorder.calls), table["error"].null_count()) == (3 * (3 + tuning), 4)
    for train, scored, _ in Recorder.calls:
        assert not of(train, "x0") & of(scored, "x0")
        assert "groups" not in options or not of(train, "customer") & of(scored, "customer")
        assert "time" not in name or max(of(train, "day")) < min(of(scored, "day")) - options.get("gap", 0)


@pytest.mark.parametrize("options", [{}, {"time": "t"}], ids=str)
def test_a_folds_threshold_never_sees_its_labels_or_later_ones(options):
    """The estimator is frozen, so a changed label can reach a decision only through a threshold."""
    frozen = FrozenEstimator(LogisticRegression().fit(FRAME.drop("label"), FRAME["label"]))
    folds = options or {"cv": KFold(5)}

    def flag_rates(frame):
        table = frame.imb.compare("label", frozen, metric="precision", min_recall=0.8, per_fold=True, **folds)
        return table.filter(method="threshold")["flag_rate"].to_list()

    before = flag_rates(TIMED)
    after = flag_rates(TIMED.with_columns(label=pl.when(pl.col("t") >= 380).then(pl.col("x0") < 0).otherwise("label")))
    assert after == before if options else after[-1] == before[-1] and after[0] != before[0]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("metric", "scorer"), [("f1", f1_score), ("mcc", matthews_corrcoef), ("balanced_accuracy", balanced_accuracy_score)]
)
def test_the_row_for_none_is_scikit_learns_cross_validation(metric, scorer, weighted):
    x, y = FRAME.drop("label").to_numpy(), FRAME["label"].to_numpy()
    weights = np.abs(x[:, 2]) if weighted else np.ones(len(y))
    folds, expected = list(KFold(3).split(x)), []
    for train, test in folds:
        predicted = LogisticRegression().fit(x[train], y[train], weights[train]).predict(x[test])
        expected.append(scorer(y[test], predicted, sample_weight=weights[test]))
    frame, options = (FRAME.with_columns(w=weights), {"weight": "w"}) if weighted else (FRAME, {})
    table = frame.imb.compare("label", LogisticRegression(), methods=[], metric=metric, cv=folds, **options)
    assert table[metric][0] == pytest.approx(np.mean(expected))


def test_a_method_that_is_clearly_better_is_recommended():
    x, y = blobs([1000, 30], apart=3)
    blind = DecisionTreeClassifier(min_weight_fraction_leaf=0.3)  # its leaves are too large for the rare rows
    table = frame_of(x, y).imb.compare("label", blind, methods=[], metric="f1", seed=0)
    assert table.filter("recommended")["method"].item() == "class_weights"


def test_the_threshold_alone_is_recommended_on_hypothyroid():
    frame = real_data("hypothyroid")
    model = make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())
    table = frame.imb.compare(frame.columns[0], model, methods="smote", metric="f1", features=cs.numeric(), seed=0)
    assert by_method(table)["smote"]["f1_diff"] < 0.02
    assert not by_method(table)["smote"]["recommended"]


def test_folds_in_time_are_not_flattered_by_what_a_day_has_in_common():
    rng, day = np.random.default_rng(0), np.arange(3000) // 50
    frame = pl.DataFrame(
        {"day": day, "weather": rng.random(60)[day], "late": rng.random(3000) < rng.beta(0.2, 2, 60)[day]}
    )
    shuffled, in_time = (
        frame.imb.compare("late", DecisionTreeClassifier(), methods=[], cv=3, seed=0, **options)["average_precision"][0]
        for options in ({}, {"time": "day"})
    )
    assert in_time < 0.2 < 0.35 < shuffled


def test_jobs_change_nothing():
    with parallel_config("threading"):
        tables = [
            FRAME.imb.compare("label", LogisticRegression(), methods="smote", cv=2, seed=0, n_jobs=n) for n in (1, 2)
        ]
    assert_same(*(table.drop("seconds") for table in tables))


def test_the_estimators_refusal_is_a_cell_and_our_own_fault_is_not():
    options = {"methods": "random_under", "cv": 2, "seed": 0}
    table = FRAME.imb.compare("label", KNeighborsClassifier(60), **options)
    assert "n_neighbors <= n_samples_fit" in table["error"][-1]
    with (
        mock.patch.object(Sampler, "fit_resample", side_effect=ValueError("a bug")),
        pytest.raises(ValueError, match="a bug"),
    ):
        FRAME.imb.compare("label", LogisticRegression(), **options)


def test_an_estimator_that_only_decides():
    table = FRAME.imb.compare(
        "label", OutputCodeClassifier(LogisticRegression(), code_size=9), methods="smote", cv=2, seed=0
    )
    assert table["average_precision"].is_null().all()
    assert table["balanced_accuracy"][-1] > table["balanced_accuracy"][0]


@pytest.mark.parametrize("sizes", [[200, 40], [200, 40, 30]])
def test_costs_that_differ_by_row(sizes):
    frame = frame_of(*blobs(sizes, apart=1.5)).with_columns(loss=pl.when(pl.col("label") == 1).then(9.0))
    by_row, fixed = (
        frame.imb.compare(
            "label", LogisticRegression(), methods=[], features=cs.starts_with("x"), cv=2, seed=0, costs=costs
        )
        for costs in ({(1, 0): pl.col("loss").fill_null(9.0) if len(sizes) > 2 else pl.col("loss")}, {(1, 0): 9})
    )
    assert_frame_equal(by_row.drop("seconds"), fixed.drop("seconds"))


def test_limits_rule_out_the_estimators_own_decisions():
    rows = by_method(
        FRAME.imb.compare("label", LogisticRegression(), methods=[], metric="precision", min_recall=0.9, seed=0)
    )
    assert rows["none"]["precision"] > rows["threshold"]["precision"]
    assert rows["threshold"]["recall"] > 0.8
    assert not rows["none"]["recommended"]
    assert (rows["none"]["note"], rows["threshold"]["note"]) == ("ignores min_recall=0.9", None)
    assert rows["none"]["flag_rate"] < 0.1 < 0.3 < rows["threshold"]["flag_rate"]


def test_progress_is_shown(capsys):
    with Config(progress=True), mock.patch.object(progress, "QUIET_SECONDS", 0):
        FRAME.imb.compare("label", LogisticRegression(), methods=[], cv=2)
    assert re.search(r"compare: fitting.*/4", capsys.readouterr().err)


def test_features_may_be_any_iterable():
    names = FRAME.drop("label").columns
    listed, iterated = (
        FRAME.imb.compare("label", LogisticRegression(), methods=[], features=features, seed=0).drop("seconds")
        for features in (names, iter(names))
    )
    assert_same(iterated, listed)


class WeightedByClass(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X, y)


def test_class_weights_reach_an_estimator_that_takes_no_row_weights():
    by_row, by_class = (
        FRAME.imb.compare("label", model, methods=[], seed=0).select("method", "balanced_accuracy", "brier", "error")
        for model in (LogisticRegression(), WeightedByClass())
    )
    assert_frame_equal(by_class, by_row)


def test_noise_scores_as_noise():
    frame = frame_of(*blobs([500, 50], width=10, apart=0))
    table = frame.imb.compare("label", KNeighborsClassifier(1), methods=["random_over", "smote"], seed=0)
    assert table["balanced_accuracy"].max() < 0.6


def test_a_method_that_cannot_run_is_reported_and_the_rest_still_run():
    methods = {"too few": Sampler("smote", counts={0: 1}), "chain": ["smote", "tomek_links"]}
    rows = by_method(FRAME.imb.compare("label", KNeighborsClassifier(), methods=methods, cv=2, seed=0))
    assert "neither `sample_weight` nor `class_weight`" in rows["class_weights"]["error"]
    assert "`counts` asks for 1" in rows["too few"]["error"]
    assert rows["too few"]["balanced_accuracy"] is None
    alone = FRAME.imb.compare("label", KNeighborsClassifier(), methods=[methods["chain"]], cv=2, seed=0)
    assert rows["chain"]["balanced_accuracy"] == alone["balanced_accuracy"][-1] > 0.5


def test_an_estimator_without_probabilities():
    table = FRAME.imb.compare("label", LinearSVC(), methods=[Sampler("smote", k=2), "none"], cv=2, seed=0)
    assert table["method"].to_list() == ["none", "class_weights", "threshold", "smote(k=2)"]
    assert (table["brier"] < 1 / 11 * 10 / 11).all()  # better than the prevalence, once calibrated
    assert (table["average_precision"] > 0.3).all()


def test_costs_and_text_labels_eager_and_lazy():
    frame = FRAME.with_columns(pl.col("label").replace_strict({0: "ok", 1: "bad"}))
    options = {"methods": [], "costs": {("bad", "ok"): 20}, "cv": 4, "seed": 0}
    table = frame.imb.compare("label", LogisticRegression(), **options)
    assert_same(
        frame.lazy().imb.compare("label", LogisticRegression(), **options).drop("seconds").collect(),
        table.drop("seconds"),
    )
    assert table["cost"][0] == round(table["cost"][0]) > 1.5 * table["cost"][2]
    assert table["average_precision"][0] < 0.8  # that of the smaller class


def test_many_classes_some_smaller_than_the_folds():
    frame = real_data("ecoli").drop("sequence_name")
    table = frame.imb.compare("site", make_pipeline(StandardScaler(), LogisticRegression()), methods="smote", seed=0)
    assert table["error"].is_null().all()
    assert (table["balanced_accuracy"] > 0.6).all()
    assert (table["average_precision"] > 0.65).all()  # every class counts in every fold, the two of two rows too


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (FRAME, {"methods": ["smoke"]}, "`method` must be one of"),
        (FRAME, {"methods": ["smote", "smote"]}, "two methods are called 'smote'"),
        (FRAME, {"features": ["x0", "label"]}, "'label' cannot be a feature: it is the target"),
        (FRAME, {"costs": {(2, 0): 3}}, "no class 2"),
        (FRAME.with_columns(g=0), {"groups": "g"}, "'g' forms 1 group"),
        (frame_of(*blobs([30, 1])), {}, "class 1 of 'label' has 1 row"),
        (TIMED.with_columns(pl.col("t").replace(5, None)), {"time": "t"}, "'t' has null times"),
        (TIMED, {"time": "t", "gap": 500}, "5 of 5 folds have no rows to train on, with gap=500"),
        (TIMED.with_columns(label=pl.col("t") > 400), {"time": "t"}, "no rows of class True of 'label' to train on"),
        (TIMED.with_columns(t=1), {"time": "t"}, "the same time"),
        (TIMED, {"time": "t", "cv": KFold()}, "`cv` must be their number"),
        (TIMED, {"gap": 3}, "needs `time`"),
        (TIMED.with_columns(pl.col("t") % 9), {"groups": "t", "cv": KFold()}, "KFold puts a group on both sides"),
        (TIMED, {"costs": {(1, 0): pl.lit(None)}}, "`costs` is null, NaN or infinite in 40 rows"),
        (TIMED, {"weight": "x0"}, "null, infinite or negative"),
        (
            FRAME,
            {"min_recall": 1, "max_flag_rate": 0.01, "methods": []},
            "no threshold meets min_recall=1 and max_flag",
        ),
        (FRAME, {"metric": "recall"}, "every row is flagged; add a limit"),
        (FRAME, {"metric": "precision"}, "hardly any is flagged; add a limit"),
        (FRAME, {"metric": "f1", "costs": {(1, 0): 5}}, "cannot go with metric='f1'"),
        (frame_of(*blobs([30, 9, 9])), {"max_fpr": 0.1}, "max_fpr=0.1 needs two classes"),
    ],
)
def test_errors(frame, options, message):
    with pytest.raises(ImbalanceError, match=message):
        frame.imb.compare("label", LogisticRegression(), **options)


def test_identifiers_and_row_counters_are_left_out_unless_named():
    glass, forest = real_data("glass"), RandomForestClassifier(10)
    folds = PredefinedSplit(np.arange(glass.height) % 3)

    def score(frame, **options):
        return frame.imb.compare("type", forest, methods=[], cv=folds, seed=0, **options)["balanced_accuracy"][0]

    assert score(glass) == score(glass.drop("id")) == score(glass.rename({"id": "No"})) < 0.8
    assert score(glass, features=glass.columns[:-1]) > 0.8
    assert score(glass.select("type", No="id")) > 0.9


@pytest.mark.parametrize("rare", [[3], [3, 2]])
def test_folds_without_a_rare_row_do_not_move_a_constant_guess(rare):
    frame = frame_of(np.arange(100.0), np.repeat(range(len(rare) + 1), [100 - sum(rare), *rare]))
    table = frame.imb.compare("label", DummyClassifier(), methods=["random_under", "smote"], seed=0)
    assert table["balanced_accuracy"][0] == pytest.approx(1 / (len(rare) + 1))
    assert len(rare) > 1 or set(table["balanced_accuracy"]) == {0.5}


def test_rows_with_a_null_group_key_are_shared_among_the_folds():
    frame, Recorder.calls = FRAME.with_columns(g=pl.when(pl.col("label") == 0).then(pl.int_range(440))), []
    frame.imb.compare("label", Recorder(), methods=[], groups="g", cv=2, seed=0)
    assert Recorder.calls[0][1]["x0"].is_in(FRAME.filter(label=1)["x0"].implode()).sum() == 20


@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(n_estimators=10, min_child_samples=5, verbose=-1, n_jobs=1),
        XGBClassifier(n_estimators=10, n_jobs=1),
        make_pipeline(XGBClassifier(n_estimators=10, n_jobs=1)),
        HistGradientBoostingClassifier(max_iter=20),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_boosted_models_take_any_labels_and_columns(model, dtype):
    frame = FRAME.select(
        pl.when(pl.col("label") == 1).then(pl.lit("web")).cast(dtype).alias('shop ["a"]'),
        day=pl.int_range(440).cast(pl.Date),
        price=pl.col("x0").cast(pl.Decimal(9, 2)),
        embedding=pl.concat_arr("x1", "x2"),
        label=pl.col("label").replace_strict({0: "ok", 1: "fraud"}),
    )
    table = frame.imb.compare("label", model, methods=[Sampler("smote", counts={"fraud": 100})], cv=2, seed=0)
    assert table["error"].is_null().all()
    assert (table["average_precision"] > 0.95).all()


def test_an_embedding_is_its_columns():
    embedded, options = FRAME.select("label", e=pl.concat_arr("x0", "x1", "x2")), {"methods": "smote", "seed": 0}
    model = make_pipeline(StandardScaler(), LogisticRegression())
    assert_same(*(frame.imb.compare("label", model, **options).drop("seconds") for frame in (embedded, FRAME)))


def test_a_lazy_comparison_runs_under_the_callers_scikit_learn_settings():
    frame = frame_of(*blobs([60, 20]))
    by_name = make_column_transformer(("passthrough", ["x0", "x1"]))
    model = make_pipeline(StandardScaler(), by_name, LogisticRegression())
    with config_context(transform_output="polars"):
        eager, lazy = (rows.imb.compare("label", model, methods=[], seed=0) for rows in (frame, frame.lazy()))
        assert_same(lazy.collect().drop("seconds"), eager.drop("seconds"))


@pytest.mark.parametrize("options", [{}, {"groups": "g"}], ids=str)
def test_the_folds_are_those_of_with_folds_and_each_has_a_row(options):
    frame = FRAME.with_columns(g=pl.int_range(440) // 4 % 50)
    folds = PredefinedSplit(frame.imb.with_folds("label", 4, seed=3, **options)["imb_fold"])
    common = {"methods": [], "metric": "roc_auc", "features": cs.float(), "seed": 3, **options}
    table, given = (frame.imb.compare("label", LogisticRegression(), cv=cv, **common) for cv in (4, folds))
    assert_same(table.drop("seconds"), given.drop("seconds"))
    each = frame.lazy().imb.compare("label", LogisticRegression(), cv=4, per_fold=True, **common).collect()
    assert each["fold"].to_list() == [0, 1, 2, 3] * 3
    assert_frame_equal(each.group_by("method", maintain_order=True).agg(pl.mean("roc_auc")), table["method", "roc_auc"])


@pytest.mark.parametrize(("metric", "scorer"), [("roc_auc", "roc_auc"), ("average_precision", "average_precision")])
def test_metrics_of_the_scores_are_scikit_learns(metric, scorer):
    expected = cross_val_score(LogisticRegression(), FRAME.drop("label"), FRAME["label"], cv=KFold(3), scoring=scorer)
    table = FRAME.imb.compare("label", LogisticRegression(), methods=[], metric=metric, cv=KFold(3))
    assert by_method(table)["threshold"][metric] == pytest.approx(expected.mean())


def test_probabilities_are_judged_after_calibration():
    rows = by_method(FRAME.imb.compare("label", LogisticRegression(), methods="smote", metric="log_loss", seed=0))
    for metric in ("brier", "log_loss"):
        assert rows["smote"][metric] == pytest.approx(rows["threshold"][metric], rel=0.05)


def test_leave_one_out_gives_figures_from_the_pooled_rows():
    frame = frame_of(*blobs([30, 10], apart=3))
    table = frame.imb.compare("label", LogisticRegression(), methods=[], cv=LeaveOneOut())
    predicted = cross_val_predict(LogisticRegression(), frame.drop("label"), frame["label"], cv=LeaveOneOut())
    assert table["balanced_accuracy"][0] == pytest.approx(balanced_accuracy_score(frame["label"], predicted))
    assert table["average_precision", "brier"].null_count().row(0) == (0, 0)


def test_a_weighted_classifier_among_the_methods_keeps_its_costs():
    frame = FRAME.with_columns(loss=pl.col("x0").abs() * 30)
    methods = {"mine": WeightedClassifier(Recorder(), costs={(1, 0): "loss"})}
    with mock.patch.object(LogisticRegression, "fit", autospec=True, side_effect=LogisticRegression.fit) as fit:
        frame.imb.compare("label", DummyClassifier(), methods=methods, costs={(1, 0): 2}, features="x0", cv=2)
    _, x, y, weights = fit.call_args.args
    np.testing.assert_allclose(weights[y == 1] / weights[y == 0][0], x["x0"].abs().filter(y == 1) * 30)


def test_on_large_data_a_default_method_that_clearly_loses_is_dropped():
    frame = frame_of(*blobs([3000, 80], apart=3))
    with mock.patch.object(constants, "LARGE_ROWS", 1000):
        rows = by_method(frame.imb.compare("label", KNeighborsClassifier(250), metric="f1", seed=0))
    assert list(rows)[3:] == [f"random_under(ratio={ratio})" for ratio in (3, 10, 30)]
    assert rows["random_under(ratio=3)"]["note"] == "dropped after 2 folds, as it was clearly behind"
    assert rows["random_under(ratio=3)"]["brier"] > rows["threshold"]["brier"]
    assert not rows["random_under(ratio=3)"]["recommended"]
