import pytest

import rankopt


@pytest.fixture
def read(tmp_path):
    """Save text or bytes under a name, and read the file."""

    def read(content, name="v.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return rankopt.read(tmp_path / name, **options)

    return read
