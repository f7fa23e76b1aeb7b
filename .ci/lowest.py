"""Print the lowest declared version of each dependency, as pip constraints."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
for requirement in project["dependencies"]:
    print(re.sub(r">=([\d.]+).*", r"==\1", requirement))

# The newest pandas needs a later SciPy and PyArrow, and the newest pytest a later scikit-learn.
for requirement in project["optional-dependencies"]["test"]:
    if requirement.startswith(("pandas>=", "pytest>=")):
        print(requirement.replace(">=", "==") + ".*")
