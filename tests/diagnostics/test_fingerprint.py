import pytest

from compile_fix.diagnostics import compute_failure_key, parse_log


@pytest.mark.parametrize(
    ("log", "fingerprint", "failure_key"),
    [
        ("a.c:4:5: error: 'count' undeclared", "6eb4010e71d8", "292a64932da7"),
        ("a.c:4:5: error: expected expression", "a34925bdbe76", "ee819fb73949"),
        ("ld: a.o: undefined reference to 'run'", "1cc659d3fcbf", "acba25512100"),
        ("make: *** No rule to make target 'a.o'.  Stop.", "19ac456e9a8e", "19ac456e9a8e"),
    ],
)
def test_persisted_values_do_not_change(log, fingerprint, failure_key):
    errors = parse_log(log)
    assert (errors[0].fingerprint, compute_failure_key(errors)) == (fingerprint, failure_key)
