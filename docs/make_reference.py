"""Write reference.md from the docstrings: `python docs/make_reference.py`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars_imb
from polars_imb import ExprNamespace, FrameNamespace, SeriesNamespace, distributed, model, plot, testing

PAGE = Path(__file__).with_name("reference.md")


def reference() -> str:
    parts = [
        "# Reference",
        "Made from the docstrings by `python docs/make_reference.py`. `help()` adds an example to each.",
    ]
    for title, prefix, members in sections():
        parts += [f"## {title}", *(entry(prefix, name, member) for name, member in members)]
    return "\n\n".join(parts) + "\n"


def sections() -> Iterator[tuple[str, str, list[tuple[str, Any]]]]:
    yield (
        "Frames",
        "frame.imb.",
        [pair for kind in [*FrameNamespace.__mro__[1:], FrameNamespace] for pair in methods(kind)],
    )
    yield "Expressions", "expr.imb.", methods(ExprNamespace)
    yield "Series", "series.imb.", methods(SeriesNamespace)
    for module in (polars_imb, distributed, model, plot, testing):
        members = [(name, getattr(module, name)) for name in module.__all__ if not name.endswith("Namespace")]
        yield module.__name__, "", [(name, member) for name, member in members if callable(member)]
        if module is distributed:
            yield "Partitioned frames", "partitioned.", methods(distributed.PartitionedFrame)


def methods(kind: type) -> list[tuple[str, Any]]:
    return [(name, member) for name, member in vars(kind).items() if inspect.isfunction(member) and name[0] != "_"]


def entry(prefix: str, name: str, member: Any) -> str:
    text = inspect.cleandoc(member.__doc__).partition("\n\nExamples\n")[0]
    text = re.sub(r"^(\w+)\n-+$", r"\1:\n", text, flags=re.MULTILINE)
    text = re.sub(r"^([\w*]+)\n    ", r"- `\1`: ", text, flags=re.MULTILINE).replace("\n    ", "\n  ")
    return f"### {prefix}{name}\n\n```text\n{name}{signature(member)}\n```\n\n{text}"


def signature(member: Any) -> str:
    if isinstance(member, type) and issubclass(member, BaseException):
        return f"({member.__base__.__name__})"
    public = [p for p in inspect.signature(member).parameters.values() if p.name != "self" and p.name[0] != "_"]
    parameters = [p.replace(annotation=p.empty) for p in public]
    return str(inspect.Signature(parameters))


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
