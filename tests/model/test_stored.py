"""What users stored with a release opens, whole, in this one."""

import lzma
import pickle

import lightgbm
import numpy as np
import polars as pl
import pytest
import sklearn
import xgboost
from sklearn.base import clone

import polars_imb
from tests.helpers import ROOT, assert_same, counts

FOLDER = ROOT / "tests" / "stored"
STORED = pickle.loads((FOLDER / "version_1.pickle").read_bytes())
TRACED = pl.read_parquet(FOLDER / "version_1.parquet")
X, Y = TRACED[:60].select("a", "b"), TRACED[:60]["label"]
VERSION_2 = pickle.loads(lzma.decompress((FOLDER / "version_2.pickle.xz").read_bytes()))
PINS = (FOLDER / "requirements.txt").read_text().replace("-cpu", "").split()
ROWS = pl.read_parquet(FOLDER / "version_2.parquet")

# `.ci/run` runs this file under the libraries in `stored/requirements.txt` too, where nothing may skip.
same_libraries = pytest.mark.skipif(
    not all(f"{library.__name__}=={library.__version__}" in PINS for library in (lightgbm, xgboost))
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
@pytest.mark.parametrize("name", VERSION_2["models"])
def test_version_2_predicts_the_same_and_is_stored_and_fitted_again(name):
    case = VERSION_2["models"][name]
    x = getattr(ROWS[case["columns"]], {"polars": "clone", "pandas": "to_pandas", "numpy": "to_numpy"}[case["kind"]])()
    model = pickle.loads(case["model"])
    for loaded in (model, pickle.loads(pickle.dumps(model))):
        for method, expected in case["gives"].items():
            found = getattr(loaded, method)(x)
            if method == "predict":
                assert found.tolist() == expected
            else:
                np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)
    assert set(clone(model).fit(x, ROWS[case["target"]]).predict(x)) <= set(model.classes_)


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
