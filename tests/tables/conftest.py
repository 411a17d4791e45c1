import pytest

from evosift.data import writing
from evosift.data.formats import delimited
from evosift.data.reading import read_table


@pytest.fixture(params=["plain", "arrow", "pieces"])
def engine(request, monkeypatch):
    """Each way through text: without Arrow, with it, and with both by turns over many small pieces."""
    for module in (delimited, writing):
        monkeypatch.setattr(module, "SMALL", 10**9 if request.param == "plain" else 0)
    if request.param == "pieces":
        monkeypatch.setattr(delimited, "PIECE", 640)


@pytest.fixture
def read(tmp_path, engine):
    """Save text or bytes as a file, and read it."""

    def run(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return run
