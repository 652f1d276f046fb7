import pytest
from hypothesis import HealthCheck, settings

from ipulab.runtime import progress

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_progress_bars(monkeypatch):
    """A busy machine must not change what a test sees on standard error."""
    monkeypatch.setattr(progress, "DELAY_SECONDS", 3600.0)
