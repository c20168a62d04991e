from itertools import pairwise
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from compile_fix.analysis import alignment

SEQUENCES = st.lists(st.integers(0, 6), max_size=40)


@given(SEQUENCES, SEQUENCES, st.sampled_from([0, 20, alignment.MAX_MATCHER_PAIRS]))
def test_pairs_are_equal_and_ascending_and_gaps_rebuild_the_new_sequence(old, new, limit):
    with patch.object(alignment, "MAX_MATCHER_PAIRS", limit):
        pairs = alignment.align_sequences(old, new)
    assert all(old[i] == new[j] for i, j in pairs)
    assert all(left[0] < right[0] and left[1] < right[1] for left, right in pairwise(pairs))
    result = list(old)
    for old_slice, new_slice in reversed(list(alignment.find_gaps(pairs, len(old), len(new)))):
        result[old_slice] = new[new_slice]
    assert result == new


def test_a_rename_in_repetitive_code_matches_everything_else():
    old, new = (["x", "=", name, "(", "x", ")", ";"] * 1000 for name in ("old", "new"))
    assert alignment.align_sequences(old, new) == [(n, n) for n in range(7000) if n % 7 != 2]
