from dataclasses import dataclass

import pytest
from hypothesis import settings

from evosift.cli.app import main

# First calls compile, so examples have no deadline.
settings.register_profile("evosift", deadline=None, derandomize=True, max_examples=40, database=None)
settings.load_profile("evosift")


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `cli("find", path, "--target", "y")`."""

    def run(*arguments):
        status = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run
