"""Aligns two sequences in near-linear time. `SequenceMatcher` alone takes up to cubic time on repetitive code."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from compile_fix.deadline import raise_if_cancelled

MAX_MATCHER_PAIRS = 40_000  # the product of the lengths up to which `SequenceMatcher` is used

type IndexPair = tuple[int, int]


def align_sequences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[IndexPair]:
    """Return the index pairs of a common subsequence of `old` and `new`, in ascending order."""
    pairs: list[IndexPair] = []
    pending = [(range(len(old)), range(len(new)))]
    while pending:
        raise_if_cancelled()
        old_range, new_range = pending.pop()
        old_part, new_part = old[old_range.start : old_range.stop], new[new_range.start : new_range.stop]
        if len(old_part) * len(new_part) <= MAX_MATCHER_PAIRS:
            blocks = SequenceMatcher(None, old_part, new_part, autojunk=False).get_matching_blocks()
            pairs += [(old_range[i + n], new_range[j + n]) for i, j, size in blocks for n in range(size)]
        elif anchors := _match_ends(old_part, new_part) or _match_occurrences(old_part, new_part):
            pairs += [(old_range[i], new_range[j]) for i, j in anchors]
            pending += [(old_range[i], new_range[j]) for i, j in find_gaps(anchors, len(old_part), len(new_part))]
    return sorted(pairs)


def find_gaps(pairs: Sequence[IndexPair], old_length: int, new_length: int) -> Iterator[tuple[slice, slice]]:
    """Yield the slices of both sequences that lie between `pairs`. One slice of each result may be empty."""
    for (old_start, new_start), (old_end, new_end) in pairwise([(-1, -1), *pairs, (old_length, new_length)]):
        if old_end > old_start + 1 or new_end > new_start + 1:
            yield slice(old_start + 1, old_end), slice(new_start + 1, new_end)


def _match_ends(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[IndexPair]:
    """Return the pairs of the common prefix and the common suffix."""
    limit = min(len(old), len(new))
    prefix = next((n for n in range(limit) if old[n] != new[n]), limit)
    suffix = next((n for n in range(limit - prefix) if old[~n] != new[~n]), limit - prefix)
    return [*((n, n) for n in range(prefix)), *((len(old) - n, len(new) - n) for n in range(suffix, 0, -1))]


def _match_occurrences(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[IndexPair]:
    """Pair the n-th occurrences of items, preferring those that are unique, then those that are equally frequent."""
    old_counts, new_counts = Counter(old), Counter(new)
    balanced = {item for item, count in old_counts.items() if new_counts[item] == count}
    items = {item for item in balanced if old_counts[item] == 1} or balanced or old_counts.keys()
    new_indexes: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, item in enumerate(new):
        if item in items:
            new_indexes[item].append(index)
    pairs = [(index, new_indexes[item].popleft()) for index, item in enumerate(old) if new_indexes.get(item)]
    return _find_ascending_pairs(pairs)


def _find_ascending_pairs(pairs: list[IndexPair]) -> list[IndexPair]:
    """Return the longest subsequence of `pairs` in which the second index ascends."""
    tails: list[IndexPair] = []
    predecessors: dict[IndexPair, IndexPair | None] = {}
    for pair in pairs:
        length = bisect_left(tails, pair[1], key=lambda tail: tail[1])
        predecessors[pair] = tails[length - 1] if length else None
        tails[length : length + 1] = [pair]
    result = tails[-1:]
    while result and (predecessor := predecessors[result[-1]]):
        result.append(predecessor)
    return result[::-1]
