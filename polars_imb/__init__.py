"""Learning from imbalanced data in Polars. Importing this adds `.imb` to frames, expressions and Series."""

from polars_imb import _accessor
from polars_imb._accessor import FrameNamespace, imb
from polars_imb._namespace.expr import ExprNamespace
from polars_imb._namespace.series import SeriesNamespace
from polars_imb._utils.config import Config
from polars_imb._utils.errors import ImbalanceError, ImbalanceWarning

__version__ = "0.4.0"

__all__ = ["Config", "ExprNamespace", "FrameNamespace", "ImbalanceError", "ImbalanceWarning", "SeriesNamespace", "imb"]

_accessor.register()


def __getattr__(name: str) -> object:
    """Import the subpackages on first use, as they bring in large packages."""
    if name in ("distributed", "model", "plot", "testing"):
        from importlib import import_module

        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
