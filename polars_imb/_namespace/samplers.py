"""All the samplers together, and the table that lists them."""

from __future__ import annotations

from polars_imb._namespace.base import FrameT
from polars_imb._namespace.cleaning import Cleaners
from polars_imb._namespace.over import OverSamplers
from polars_imb._namespace.under import UnderSamplers


class Samplers(OverSamplers[FrameT], UnderSamplers[FrameT], Cleaners[FrameT]):
    pass


# Any public method of the three classes is a sampler. The model tools, charts and contract tests read this.
SAMPLERS = {
    name: kind
    for kind, methods in {"over": OverSamplers, "under": UnderSamplers, "clean": Cleaners}.items()
    for name in vars(methods)
    if not name.startswith("_")
}
