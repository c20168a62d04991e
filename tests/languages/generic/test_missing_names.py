import pytest

from tests.support.guard_cases import check_patch, create_error, get_label

SLUG = "def slugify(title):\n    return title.lower()\n"


@pytest.mark.parametrize(
    ("source", "is_rejected"),
    [
        ("from text.slugs import slugify\npath = slugify(title)\n", False),
        ("from text import slugify\npath = slugify(title)\n", False),
        ("from legacy import slugify\npath = slugify(title)\n", True),
        ("path = title.lower()\n", True),
    ],
)
def test_a_moved_symbol_must_stay_in_use(tmp_path, source, is_rejected):
    files = {
        "slug.py": SLUG,
        "legacy.py": "def slugify(x): ...\n",
        "app.py": "from slug import slugify\npath = slugify(title)\n",
    }
    commit, errors = {"slug.py": None, "text/slugs.py": SLUG}, [create_error("app.py", "unresolved_import", "slug")]
    findings = check_patch(tmp_path, files, {"app.py": source}, errors, commit)
    assert ("dropped_uses" in get_label(findings)) == is_rejected


@pytest.mark.parametrize(("expression", "is_rejected"), [("BASE + parcel.grams", False), ("BASE", True)])
def test_a_renamed_symbol_must_stay_in_use(tmp_path, expression, is_rejected):
    source = "fun getPostage(parcel: Parcel) = {}\n"
    files = {"parcel.kt": "class Parcel(val weight: Int)\n", "app.kt": source.format("BASE + parcel.weight")}
    commit, errors = (
        {"parcel.kt": "class Parcel(val grams: Int)\n"},
        [create_error("app.kt", "unresolved_name", "weight")],
    )
    findings = check_patch(tmp_path, files, {"app.kt": source.format(expression)}, errors, commit)
    assert ("dropped_uses" in get_label(findings)) == is_rejected


def test_removing_a_new_dependency_does_not_repair_a_stale_lockfile(tmp_path):
    files = {"Cargo.toml": "[dependencies]\n", "lib.rs": "fn run() { print(title) }\n"}
    commit = {"Cargo.toml": '[dependencies]\nslug = "1"\n', "lib.rs": "fn run() { print(slug::create(title)) }\n"}
    patch = files | {"lib.rs": "fn run() { print(title.to_lowercase()) }\n"}
    errors = [create_error("Cargo.lock", "stale_lockfile", tool="cargo")]
    assert "dropped_uses" in get_label(check_patch(tmp_path, files, patch, errors, commit))
