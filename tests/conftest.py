import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data beside the checkout."""
    if not SHARED_DATA.is_dir():
        give_up = pytest.fail if os.environ.get("PROXKIT_REQUIRE_DATA") else pytest.skip
        give_up("the public data is not in ../shared/data")
    return SHARED_DATA
