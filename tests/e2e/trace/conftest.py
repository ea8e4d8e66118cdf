import pytest
from support.traced_programs import TracedPrograms


@pytest.fixture(scope="session")
def traced(tmp_path_factory):
    return TracedPrograms(tmp_path_factory.mktemp("traced"))
