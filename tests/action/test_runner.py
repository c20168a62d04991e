from compile_fix.action.runner import ActionsRunner
from compile_fix.settings import _CLOUD_SECRET_NAMES


def test_summary_redacts_every_cloud_secret(tmp_path):
    secrets = {name: f"value-of-{name}" for name in _CLOUD_SECRET_NAMES}
    ActionsRunner(secrets | {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}).write_summary(
        " ".join(secrets.values())
    )
    assert (tmp_path / "summary").read_text().split() == ["[REDACTED]"] * len(secrets)
