"""Fixtures for more than one file."""

import math
from contextlib import nullcontext
from unittest import mock

import pytest

from polars_imb._neighbors import backends
from tests.helpers import shrunk_thresholds


@pytest.fixture(params=["as shipped", "shrunk"])
def sizes_of_work(request):
    """Run a test twice: the second time with every size threshold shrunk, on the paths of a large input."""
    with shrunk_thresholds() if request.param == "shrunk" else nullcontext():
        yield


@pytest.fixture(params=[None, *backends.BACKENDS], ids=lambda kind: kind.__name__ if kind else "as shipped")
def every_backend(request):
    """Run a test as shipped, and then with the thresholds shrunk and each backend forced wherever it can serve."""
    if request.param is None:
        yield
        return

    class Forced(request.param):
        def cost(self, queries, k, *, to_beat, rivals):
            return math.inf if super().cost(queries, k, to_beat=1e30, rivals=rivals) == math.inf else -math.inf

    with shrunk_thresholds(), mock.patch.object(backends, "BACKENDS", [backends.ExhaustiveSearch, Forced]):
        yield
