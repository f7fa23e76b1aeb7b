"""The memory that this process may still take."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For cgroups v2 and v1: the controller, the files of the limit and the usage, and the entry for reclaimable cache.
_VERSIONS = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def free_bytes() -> int:
    """The host's free memory, or less under a container's limit."""
    import psutil

    return min([int(psutil.virtual_memory().available), *_room_in_cgroups()])


def _room_in_cgroups() -> Iterator[int]:
    """A limit may stand on the process's own group, or on any above it."""
    memberships = _MEMBERSHIPS.read_text().splitlines() if _MEMBERSHIPS.exists() else []
    for _, controller, group in (line.split(":", 2) for line in memberships):
        if controller not in _VERSIONS:
            continue
        limit, usage, cache = _VERSIONS[controller]
        for level in (PurePosixPath(group), *PurePosixPath(group).parents):
            folder = _CGROUPS / controller / level.relative_to("/")
            with suppress(OSError, ValueError):  # the level is hidden, or its limit is "max"
                statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                used = int((folder / usage).read_text()) - int(statistics.get(cache, 0))
                yield max(0, int((folder / limit).read_text()) - used)
