"""The manual's examples run, and its reference is complete."""

import inspect
import re
import shlex
import tomllib
from pathlib import Path

import pytest
from matplotlib import pyplot

import evosift
from evosift import imaging, presets
from evosift.cli.app import build_app

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
COMMANDS = [name for name in build_app() if not name.startswith("-")]


def examples(page):
    """Blocks marked `py` or `sh` need the reader's own files, and are not run."""
    return re.findall(r"^```(python|bash)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def evosift_commands(script):
    lines = script.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("evosift ")]


@pytest.mark.parametrize(
    "page",
    [page for page in [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))] if examples(page)],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_the_examples_of_a_page_run_in_order(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for number, (language, code) in enumerate(examples(page), start=1):
        if language == "python":
            exec(compile(code, f"{page.name}, example {number}", "exec"), names)
        else:
            for arguments in evosift_commands(code):
                run = cli(*arguments)
                assert run.status == 0, (arguments, run.err)
    pyplot.close("all")


def test_every_public_name_is_in_the_api_page():
    functions = inspect.getmembers(presets, inspect.isfunction)
    own = [name for name, function in functions if function.__module__ == presets.__name__ and name[0] != "_"]
    listed = set(re.findall(r"`(\w+)[`(]", (DOCS / "api.md").read_text("utf-8")))
    assert own and {*evosift.__all__, *imaging.__all__, *own} <= listed


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_s_section_has_its_options_and_no_others(command):
    parts = re.split(r"^## (.*)\n", (DOCS / "commands.md").read_text("utf-8"), flags=re.MULTILINE)
    sections = {
        title.lower().replace(" ", "-"): text for title, text in zip(parts[1::2], parts[2::2], strict=True)
    }
    text = sections[command]
    for link in re.findall(r"\]\(#([\w-]+)\)", text):
        lines = sections[link].splitlines()
        text += "".join(
            line for line in lines if link != "shared-options" or command in line.split("|")[-2:][0]
        )
    app = build_app()
    arguments = app[command].assemble_argument_collection(default_parameter=app.default_parameter)
    options = {name for argument in arguments if argument.show for name in argument.names if name[:2] == "--"}
    assert set(re.findall(r"--[a-z][a-z-]+", text)) == options


def test_every_extra_is_in_the_install_page():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    assert set(extras) <= set(re.findall(r"`(\w+)`", (DOCS / "install.md").read_text("utf-8")))
