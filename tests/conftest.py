import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference answers, which the project does not hold."""
    folder = os.environ.get("RANKOPT_SHARED")
    if not folder or not Path(folder).is_dir():
        pytest.skip("RANKOPT_SHARED does not name the folder of public data and reference answers")
    return Path(folder).resolve()
