import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def write(content, name="predictions.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
