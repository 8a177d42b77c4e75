import pytest

import rig


@pytest.fixture(scope="session")
def upstream():
    with rig.scripted_upstream() as upstream:
        yield upstream
