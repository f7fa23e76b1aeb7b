"""Samplers that are applied one after another, and their names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone

from polars_imb._namespace.samplers import ALL_SAMPLERS, SAMPLERS
from polars_imb._utils.errors import ImbalanceError
from polars_imb._utils.estimators import seeded
from polars_imb.model._balancing.sampler import Sampler

Chain: TypeAlias = str | Sampler | Sequence[str | Sampler]  # Any other object with `fit_resample` serves too.
Methods: TypeAlias = str | Sequence[Chain] | Mapping[str, Chain]


def links(chain: Chain) -> list[Any]:
    """The samplers of a chain, with names turned into `Sampler` objects."""
    given = chain if isinstance(chain, list | tuple) else [chain]
    return [Sampler(link) if isinstance(link, str) else link for link in given]


def seeded_links(chain: Chain, rng: np.random.Generator) -> list[Any]:
    """Fresh copies of a chain's samplers, with a seed wherever one is lacking."""
    copies = [clone(link) for link in links(chain)]
    for place, link in enumerate(copies):
        if not isinstance(link, Sampler):
            copies[place] = seeded(link, rng)
        elif link.method in ALL_SAMPLERS and link.method not in SAMPLERS:
            raise ImbalanceError(
                f"`{link.method}` is for a target that is not one class to a row, so it cannot go here"
            )
        elif link.get_params().get("seed", 0) is None and link.get_params()["random_state"] is None:
            link.set_params(seed=int(rng.integers(2**63)))
    return copies


def with_defaults(chain: Sequence[Sampler], **options: Any) -> list[Sampler]:
    """Some samplers, with these options on a copy wherever one takes them and has none of its own."""
    copies = []
    for link in chain:
        known = link.get_params() if isinstance(link, Sampler) else {}
        unset = {name: value for name, value in options.items() if known.get(name, False) is None}
        copies.append(clone(link).set_params(**unset) if unset else link)
    return copies


def adds_rows(link: Any) -> bool:
    """Another library's sampler is taken to, unless it says that it only removes rows."""
    if isinstance(link, Sampler):
        return SAMPLERS.get(link.method) == "over" or bool(link.get_params().get("with_replacement"))
    return getattr(link, "_sampling_type", None) not in ("under-sampling", "clean-sampling")


def named(methods: Methods, taken: Sequence[str] = (), skipped: Sequence[str] = ()) -> dict[str, Any]:
    """Methods by the names given, or else by names made from them. Those `skipped` are there already."""
    if isinstance(methods, Mapping):
        pairs = list(methods.items())
    else:
        listed: list[Any] = [methods] if isinstance(methods, str) or hasattr(methods, "fit") else list(methods)
        listed = [method for method in listed if not (isinstance(method, str) and method in skipped)]
        pairs = [(" + ".join(map(_title, links(method))), method) for method in listed]
    names = [*taken, *skipped, *(name for name, _ in pairs)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ImbalanceError(f"two methods are called {repeated[0]!r}; give `methods` as a dict, with a name for each")
    return dict(pairs)


def checked_links(chain: Chain) -> list[Any]:
    for link in links(chain):
        if isinstance(link, Sampler):
            link.check()
        elif not hasattr(link, "fit_resample"):
            raise TypeError(f"a method must be a name, a sampler or a classifier, got {link!r}")
    return links(chain)


def _title(link: Any) -> str:
    if not isinstance(link, Sampler):
        return type(link).__name__
    options = ", ".join(
        f"{name}={value!r}" for name, value in link.get_params(deep=False).items() if name not in ("method", "seed")
    )
    return f"{link.method}({options})" if options else link.method
