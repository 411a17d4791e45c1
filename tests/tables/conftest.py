import pytest

from evosift.io.formats import delimited
from evosift.io.reading import read_table


@pytest.fixture(params=["records", "arrow", "pieces"])
def engine(request, monkeypatch):
    """Each way to split text: record by record, with Arrow, and with both by turns over small pieces."""
    if request.param == "records":
        monkeypatch.setattr(delimited, "parse", lambda *_: None)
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
