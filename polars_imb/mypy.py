"""A mypy plugin that types `.imb`. Turn it on with `plugins = ["polars_imb.mypy"]`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from mypy.nodes import MDEF, MypyFile, SymbolTableNode, TypeInfo, Var
from mypy.plugin import AttributeContext, ClassDefContext, Plugin
from mypy.types import AnyType, Instance, Type, TypeOfAny

_NAMESPACES = {
    "polars.dataframe.frame.DataFrame": "polars_imb._accessor.FrameNamespace",
    "polars.lazyframe.frame.LazyFrame": "polars_imb._accessor.FrameNamespace",
    "polars.expr.expr.Expr": "polars_imb._namespace.expr.ExprNamespace",
    "polars.series.series.Series": "polars_imb._namespace.series.SeriesNamespace",
}
_PRIORITY = 10  # that of a plain import


class ImbPlugin(Plugin):
    """Polars' classes are read before ours, so each gets an untyped `imb`, whose type is filled in where it is used."""

    def get_additional_deps(self, file: MypyFile) -> list[tuple[int, str, int]]:
        uses_polars = any(
            getattr(node, "id", None) == "polars" or "polars" in dict(getattr(node, "ids", ())) for node in file.imports
        )
        return [(_PRIORITY, "polars_imb", -1)] if uses_polars and not file.fullname.startswith("polars") else []

    def get_customize_class_mro_hook(self, fullname: str) -> Callable[[ClassDefContext], None] | None:
        return _add_attribute if fullname in _NAMESPACES else None

    def get_attribute_hook(self, fullname: str) -> Callable[[AttributeContext], Type] | None:
        owner, _, name = fullname.rpartition(".")
        return partial(self._namespace, owner) if name == "imb" and owner in _NAMESPACES else None

    def _namespace(self, owner: str, context: AttributeContext) -> Type:
        namespace, frame = (
            getattr(self.lookup_fully_qualified(name), "node", None) for name in (_NAMESPACES[owner], owner)
        )
        if not (isinstance(namespace, TypeInfo) and isinstance(frame, TypeInfo)):
            return context.default_attr_type
        return Instance(namespace, [Instance(frame, [])] if namespace.is_generic() else [])


def _add_attribute(context: ClassDefContext) -> None:
    attribute = Var("imb", AnyType(TypeOfAny.special_form))
    attribute.info, attribute._fullname = context.cls.info, f"{context.cls.fullname}.imb"
    context.cls.info.names["imb"] = SymbolTableNode(MDEF, attribute, plugin_generated=True)


def plugin(version: str) -> type[Plugin]:
    return ImbPlugin
