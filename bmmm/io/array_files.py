"""Read and write .npz files whose arrays are grouped by keys of the form "group/name"."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bmmm._util.arrays import Array
from bmmm.io.input_files import PathLike
from bmmm.io.output_files import open_atomic_output


def write_array_groups(
    path: PathLike, groups: Mapping[str, Mapping[str, Any]], **ungrouped: Any
) -> None:
    """Write the arrays of `groups`, then the `ungrouped` ones, to `path` atomically."""
    arrays: dict[str, Any] = {
        f"{group_name}/{name}": values
        for group_name, group in groups.items()
        for name, values in group.items()
    }
    with open_atomic_output(path) as file:
        np.savez_compressed(file, **arrays, **ungrouped)


def read_array_groups(path: PathLike) -> tuple[dict[str, dict[str, Array]], dict[str, Array]]:
    """Return the groups and the ungrouped arrays that `write_array_groups` wrote to `path`."""
    groups: dict[str, dict[str, Array]] = {}
    ungrouped: dict[str, Array] = {}
    with np.load(path) as arrays:
        for key in arrays:
            group_name, separator, name = key.partition("/")
            if separator:
                groups.setdefault(group_name, {})[name] = arrays[key]
            else:
                ungrouped[key] = arrays[key]
    return groups, ungrouped
