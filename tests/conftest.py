"""Fixtures for more than one file."""

from contextlib import nullcontext

import pytest

from tests.helpers import shrunk_thresholds


@pytest.fixture(params=["as shipped", "shrunk"])
def sizes_of_work(request):
    """Run a test twice: the second time with every size threshold shrunk, on the paths of a large input."""
    with shrunk_thresholds() if request.param == "shrunk" else nullcontext():
        yield
