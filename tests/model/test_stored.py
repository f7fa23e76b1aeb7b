"""What users stored with a release opens, whole, in this one."""

import io
import lzma
import pickle

import catboost
import joblib
import lightgbm
import numpy as np
import polars as pl
import polars.selectors as cs
import pytest
import sklearn
import skops.io
import xgboost
from polars.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import polars_imb
from polars_imb import ImbalanceError
from polars_imb.model import Sampler, TunedClassifier, stored
from tests.helpers import ROOT, assert_same, counts
from tests.model.models import CLASSIFIERS, LINEAR, shops

FOLDER = ROOT / "tests" / "stored"
STORED = pickle.loads((FOLDER / "version_1.pickle").read_bytes())
TRACED = pl.read_parquet(FOLDER / "version_1.parquet")
X, Y = TRACED[:60].select("a", "b"), TRACED[:60]["label"]
VERSION_2, VERSION_3 = (
    pickle.loads(lzma.decompress((FOLDER / f"version_{number}.pickle.xz").read_bytes())) for number in (2, 3)
)
PINS = (FOLDER / "requirements.txt").read_text().replace("-cpu", "").split()
ROWS = {number: pl.read_parquet(FOLDER / f"version_{number}.parquet") for number in (2, 3)}
CASES = {(2, name): case for name, case in VERSION_2["models"].items()}
CASES |= {(3, name): case for name, case in VERSION_3["models"].items()}

# `.ci/run` runs this file under the libraries in `stored/requirements.txt` too, where nothing may skip.
same_libraries = pytest.mark.skipif(
    not all(f"{library.__name__}=={library.__version__}" in PINS for library in (catboost, lightgbm, xgboost))
    or sklearn.__version__ != VERSION_2["scikit-learn"],
    reason="stored under other versions of the estimators' libraries",
)


@same_libraries
def test_version_1_predicts_the_same_and_fits_again():
    for model, probabilities in pickle.loads(STORED["models"]):
        np.testing.assert_allclose(model.predict_proba(X), probabilities, rtol=1e-12)
        assert clone(model).fit(X, Y).score(X, Y) > 0.9


@same_libraries
@pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")
@pytest.mark.parametrize(("version", "name"), CASES)
def test_a_stored_model_predicts_the_same_and_is_stored_and_fitted_again(version, name):
    case, rows = CASES[version, name], ROWS[version]
    x = getattr(rows[case["columns"]], {"polars": "clone", "pandas": "to_pandas", "numpy": "to_numpy"}[case["kind"]])()
    model = pickle.loads(case["model"])
    for loaded in (model, pickle.loads(pickle.dumps(model))):
        for method, expected in case["gives"].items():
            found = getattr(loaded, method)(x)
            if method == "predict":
                assert found.tolist() == expected
            else:
                np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)
    assert set(clone(model).fit(x, rows[case["target"]]).predict(x)) <= set(model.classes_)


@same_libraries
@pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")
@pytest.mark.parametrize(("version", "name"), CASES)
def test_a_stored_model_scores_frames_and_shows_drift_if_it_has_summaries(version, name):
    case, rows = CASES[version, name], ROWS[version]
    model, features = pickle.loads(case["model"]), case["columns"] if case["kind"] == "numpy" else None
    scored = rows.imb.with_predictions(model, features=features, positive=model.classes_[-1])
    assert scored["imb_prediction"].to_list() == case["gives"]["predict"]
    if isinstance(model, TunedClassifier):
        with pytest.raises(ImbalanceError, match=r"no typical row.*stored by an earlier release"):
            rows.imb.with_reasons(model, features=features)
    if "drift" in case:
        found = rows.imb.drift(model, features=features).head(-1)  # It stored no counts of its predictions.
        stored = pl.DataFrame(case["drift"], found.columns[:4], orient="row")
        assert_frame_equal(found["column", "null_rate", "unseen_rate"], stored.drop("psi"))
        for name, psi, stored_psi in zip(found["column"], found["psi"], stored["psi"], strict=True):
            # The rarer levels of a category are pooled now.
            assert psi >= 0 if name in model.input_spec_.levels else psi == pytest.approx(stored_psi, abs=0.01)
    elif isinstance(model, TunedClassifier):
        with pytest.raises(ImbalanceError, match="without the summaries that `drift` needs; fit it again"):
            rows.imb.drift(model, features=features)


@same_libraries
def test_version_2_opens_unfitted():
    sampler, *models = pickle.loads(VERSION_2["unfitted"])
    assert (repr(sampler), len(sampler.sample_indices_)) == ("Sampler('smote', k=2, features=['a'], seed=0)", 460)
    assert {type(clone(model)).__name__ for model in [sampler, *models]} == set(polars_imb.model.__all__)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_sampler_keeps_its_options():
    sampler = pickle.loads(STORED["sampler"])
    assert_same(sampler.fit_resample(X, Y)[0], TRACED[:60].imb.edited_nn("label", k=2, features="a").select("a", "b"))


def test_provenance_is_kept_up():
    result = TRACED.imb.random_over("label", seed=0)
    assert result.schema == TRACED.schema
    assert counts(result[72:], "imb_origin").keys() == {"copy", "synthetic"}
    assert set(result.select("a", "imb_row", "imb_neighbor").rows()) == set(
        TRACED.select("a", "imb_row", "imb_neighbor").rows()
    )


def fresh_model(wrap):
    frame = shops(200).with_columns(pl.col("shop").cast(pl.String), shop_id=pl.col("shop") % 3)
    frame = frame.with_columns(day=pl.date(2026, 1, pl.int_range(200) % 28 + 1), loss=pl.col("x").abs() + 1)
    model = CLASSIFIERS[wrap](make_pipeline(StandardScaler(), LogisticRegression()))
    if "costs" in model.get_params(deep=False):
        model.set_params(costs={(True, False): "loss", (False, True): 0.5})
    return model.fit(frame, "y"), frame


@pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")
@pytest.mark.parametrize("wrap", CLASSIFIERS)
def test_a_new_pickle_names_only_public_paths_and_nothing_of_polars(wrap):
    class Lister(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    named, (model, frame) = set(), fresh_model(wrap)
    model.predict(frame)  # which fills any caches
    Lister(io.BytesIO(pickle.dumps(model))).load()
    ours = {name for name in named if name.startswith("polars")}
    public = {f"{module.__name__}.{name}" for module in (polars_imb.model, stored) for name in module.__all__}
    assert "polars_imb.model.stored.InputSpec" in ours <= public


@pytest.mark.filterwarnings("ignore::polars_imb.ImbalanceWarning")
@pytest.mark.parametrize("wrap", CLASSIFIERS)
def test_pickle_joblib_and_skops_round_trip(wrap, tmp_path):
    model, frame = fresh_model(wrap)
    joblib.dump(model, tmp_path / "model")
    data = skops.io.dumps(model)
    through_skops = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    for loaded in (pickle.loads(pickle.dumps(model)), joblib.load(tmp_path / "model"), through_skops):
        np.testing.assert_array_equal(loaded.predict_proba(frame), model.predict_proba(frame))
        np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame))
        assert repr(loaded) == repr(model)


def test_expressions_that_the_user_gave_are_stored_and_shown():
    frame = shops(200)
    options = {"features": cs.float(), "costs": {(True, False): pl.col("x").abs() + 1}}
    model = TunedClassifier(LINEAR, [Sampler("smote", features=cs.float())], cv=2, **options).fit(frame, "y")
    data = skops.io.dumps(model)
    loaded = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    np.testing.assert_array_equal(loaded.predict(frame), model.predict(frame))
    for shown in (repr(model), model._repr_html_(), model._repr_mimebundle_()["text/html"]):
        assert all(part in shown for part in ("methods: ", "expect on new rows: cost_per_row", "shop (carried)"))
    assert (
        "cs.float()" in make_pipeline(clone(model))._repr_html_() + Sampler("smote", features=cs.float())._repr_html_()
    )


def test_a_model_from_a_later_release_is_refused():
    model = TunedClassifier()
    with pytest.raises(ImbalanceError, match="stored by a later release"):
        model.__setstate__(model.__getstate__() | {"format": 99})
