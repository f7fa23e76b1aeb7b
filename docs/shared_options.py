"""Has the reference show the options that `documented` adds to a docstring when its module is imported."""

import griffe


class SharedOptions(griffe.Extension):
    def on_function(self, *, func: griffe.Function, **_: object) -> None:
        if func.docstring and any(str(decorator.value) == "documented" for decorator in func.decorators):
            func.docstring.value = griffe.dynamic_import(func.path).__doc__
