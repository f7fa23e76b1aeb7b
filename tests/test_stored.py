"""What users stored with a release opens, whole, in this one."""

import pickle

import numpy as np
import polars as pl
import pytest
import sklearn
from sklearn.base import clone

from tests.helpers import ROOT, assert_same, counts

STORED = pickle.loads((ROOT / "tests" / "stored" / "version_1.pickle").read_bytes())
TRACED = pl.read_parquet(ROOT / "tests" / "stored" / "version_1.parquet")
X, Y = TRACED[:60].select("a", "b"), TRACED[:60]["label"]


@pytest.mark.skipif(sklearn.__version__ != STORED["scikit-learn"], reason="stored under another scikit-learn")
def test_classifiers_predict_the_same_and_fit_again():
    for model, probabilities in pickle.loads(STORED["models"]):
        np.testing.assert_allclose(model.predict_proba(X), probabilities, rtol=1e-12)
        assert clone(model).fit(X, Y).score(X, Y) > 0.9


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
