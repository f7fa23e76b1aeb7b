"""How our estimators show themselves, in text and in a notebook."""

from __future__ import annotations

import copy
import html
from typing import Any

import polars as pl
from sklearn.base import BaseEstimator


class _Shown(str):
    """Stands in for an expression, which scikit-learn's display would compare with the default, and so evaluate."""

    __repr__ = str.__str__


class Displayed(BaseEstimator):  # type: ignore[misc]
    def _summary(self) -> list[str]:
        """Lines about the fitted state, to show below the parameters."""
        return []

    def __repr__(self, *arguments: Any, **options: Any) -> str:
        return "\n  ".join([super().__repr__(*arguments, **options), *self._summary()])

    @property
    def _repr_html_(self) -> Any:
        diagram = super()._repr_html_  # This is missing where the user has asked for text.
        return lambda: diagram() + self._summary_html()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        return {kind: text + self._summary_html() * (kind == "text/html") for kind, text in bundle.items()}

    def _summary_html(self) -> str:
        lines = "\n".join(self._summary())
        return f"<pre>{html.escape(lines)}</pre>" if lines else ""

    def _get_params_html(self, *arguments: Any, **options: Any) -> Any:
        shown = copy.copy(self)
        given = self.get_params(deep=False)
        shown.set_params(**{name: _Shown(value) for name, value in given.items() if _has_expression(value)})
        return super(Displayed, shown)._get_params_html(*arguments, **options)


def _has_expression(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, pl.Expr) for item in items)
