import pytest

from support.toy_profiles import Library


@pytest.fixture
def library(tmp_path):
    return Library(tmp_path / "libtoy.so", ["main", "lock", "unlock", "read", "work"])
