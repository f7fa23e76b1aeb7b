"""Has the reference show what `documented` adds to a docstring when its module is imported, with links."""

import re

import griffe


class SharedOptions(griffe.Extension):
    def on_function(self, *, func: griffe.Function, **_: object) -> None:
        if func.docstring and any(str(decorator.value) == "documented" for decorator in func.decorators):
            text = griffe.dynamic_import(func.path).__doc__
            func.docstring.value = re.sub(r"(?m)^The frame's `.*", _linked, text)


def _linked(line: re.Match[str]) -> str:
    return re.sub(r"`(\w+)`", r"[`\1`][polars_imb.FrameNamespace.\1]", line[0])
