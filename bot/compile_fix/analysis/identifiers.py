"""Operations on names."""

import re
from collections.abc import Sequence


def get_unqualified_name(symbol: str) -> str:
    """Return `symbol` without its type, scope, directory and parameters, which tools print differently."""
    names = re.findall(r"[\w.+~-]+", re.split(r"[(<\[]", symbol, maxsplit=1)[0])
    return names[-1] if names else symbol


def count_common_prefix[T](first: Sequence[T], second: Sequence[T]) -> int:
    """Return the number of leading items that `first` and `second` share."""
    mismatches = (index for index, (left, right) in enumerate(zip(first, second, strict=False)) if left != right)
    return next(mismatches, min(len(first), len(second)))


def get_last_component(name: str) -> str:
    """Return the last component of the package name or import path `name` that is not a major version."""
    return re.split("[:/]", re.sub(r"/v\d+$", "", name))[-1]


def get_import_stem(module: str) -> str:
    """Return the longest word in the last component of the import path `module`."""
    return max(re.findall(r"[A-Za-z_]\w{2,}", get_last_component(module)), key=len, default=module)
