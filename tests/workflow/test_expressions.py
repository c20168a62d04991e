import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.workflow.expressions import ExpressionScope
from compile_fix.workflow.functions import ExpressionError

SCOPE = ExpressionScope({"matrix": {"cc": "gcc", "flags": ["-O2", "-g"], "std": 17.0}, "env": {}})


def passes_vector(vector):
    try:
        value = ExpressionScope(vector.get("contexts", {})).evaluate_expression(vector["expr"])
    except ExpressionError:
        return "err" in vector
    expected = vector.get("result", {}).get("value")
    return "result" in vector and value == expected and isinstance(value, bool) == isinstance(expected, bool)


def test_official_test_vectors(shared):
    files = sorted((shared / "data/github/expressions").glob("*.json"))
    vectors = [vector for file in files for group in json.loads(file.read_bytes()).values() for vector in group]
    assert len(vectors) == 1020
    assert [vector["expr"] for vector in vectors if not passes_vector(vector)] == []


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("${{ matrix.flags }}", ["-O2", "-g"]),
        ("${{ matrix.cc }} -std=c${{matrix.std}}${{ matrix.absent }}", "gcc -std=c17"),
        ("${{ matrix.cc }}-${{ matrix.cc }}", "gcc-gcc"),
        ("${{ format('{{{0}}}', 'it''s') }} ${HOME}", "{it's} ${HOME}"),
        (["-Wall", "${{ matrix.flags }}", ["kept"]], ["-Wall", "-O2", "-g", ["kept"]]),
        ({"${{ matrix.cc }}": "${{ matrix.cc == 'GCC' && 'yes' || 'no' }}"}, {"gcc": "yes"}),
    ],
)
def test_expansion(value, expected):
    assert SCOPE.expand_value(value) == expected


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (None, True),
        (False, False),
        ("matrix.cc == 'clang'", False),
        ("${{ matrix.cc == 'clang' }}", False),
        ("${{ matrix.cc }} == 'clang'", True),  # text around the braces makes a string, as on GitHub
        ("always() && !cancelled()", True),
        ("failure()", False),
    ],
)
def test_conditions(condition, expected):
    assert SCOPE.evaluate_condition(condition) is expected


@given(st.text())
def test_string_literal_round_trips(text):
    assert SCOPE.expand_value("${{ '" + text.replace("'", "''") + "' }}") == text


@given(
    st.lists(st.sampled_from([*"()[].,*!<'", "==", "&&", "||", "1", "matrix", "join", "format", "fromJSON", "'{0}'"]))
)
def test_any_input_gives_a_value_or_an_expression_error(tokens):
    try:
        value = SCOPE.evaluate_expression(" ".join(tokens))
    except ExpressionError as error:
        assert str(error).endswith(".")
    else:
        assert isinstance(value, str | float | bool | list | dict | None)
