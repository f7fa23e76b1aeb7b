"""Settings for all tests, and the names that docstring examples may use."""

import gc

import polars as pl
import pytest
from hypothesis import HealthCheck, Phase, settings
from threadpoolctl import threadpool_limits

import polars_imb

settings.register_profile(
    "quick",
    max_examples=20,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],  # shrinking a failure can take minutes
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), max_examples=300, phases=list(Phase), derandomize=False
)
settings.register_profile("contract", settings.get_profile("quick"), max_examples=50)
settings.load_profile("quick")


def pytest_collection_finish():
    """The tests and their libraries are a great many objects, which the collector need not search again and again."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True, scope="module")
def _one_native_thread():
    """Small fits spend most of their time waiting for native threads, if other tests have the cores."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True, scope="session")
def _example_names(doctest_namespace):
    payments = pl.DataFrame(
        {
            "amount": [10, 12, 15, 20, 30, 52, 55, 70, 90],
            "shop": ["web", "web", "till", "web", "till", "web", "web", "till", "web"],
            "fraud": [False] * 6 + [True] * 3,
        }
    )
    scored = payments.with_columns(score=pl.Series([0.1, 0.2, 0.1, 0.4, 0.35, 0.6, 0.3, 0.7, 0.9]))
    claims = pl.DataFrame(
        {"age": [31, 45, 52, 38, 60, 27, 49, 55, 19, 22], "paid": [0, 0, 5, 10, 15, 20, 25, 40, 400, 900]}
    )
    topics = [["news"]] * 3 + [["news", "sport"]] * 2 + [["sport"], ["news", "chess"], ["chess", "sport"]]
    articles = pl.DataFrame({"words": [300, 450, 520, 380, 600, 270, 900, 1200], "topics": topics})
    doctest_namespace.update(claims=claims, articles=articles)
    doctest_namespace.update(pl=pl, polars_imb=polars_imb, payments=payments, scored=scored)
