"""What is declared is what is imported, and the core works without the extras."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import evosift

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = ["stats", "genetics", "imaging", "dask"]
# pydicom loads its decoder, and `distributed` its scheduler's library.
INDIRECT = {"python-gdcm", "dask"}
# Pillow also comes with Matplotlib, so it is never absent.
OPTIONAL_MODULES = ["pyreadstat", "cyvcf2", "pgenlib", "pydicom", "gdcm", "skimage", "dask", "distributed"]
WITHOUT_EXTRAS = f"""
import sys
from importlib.machinery import PathFinder
find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in {OPTIONAL_MODULES} else find_spec(name, *rest)
from evosift.__main__ import run
run()
"""


def distribution(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def without_extras(folder, *arguments):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_declared_dependencies_are_the_imported_ones():
    source = "\n".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    statements = r"^\s*(?:import (\w+)[\w.]*(?: as \w+)?$|from (\w+)[\w.]* import )|import_extra\(\"(\w+)"
    modules = {"".join(groups) for groups in re.findall(statements, source, re.MULTILINE)}
    providers = packages_distributions()
    imported = {distribution(providers[name][0]) for name in modules - {"evosift", *sys.stdlib_module_names}}
    optional = [requirement for extra in EXTRAS for requirement in PROJECT["optional-dependencies"][extra]]
    assert imported == set(map(distribution, PROJECT["dependencies"] + optional)) - INDIRECT


def test_the_package_says_that_it_is_typed():
    assert Path(evosift.__file__).with_name("py.typed").exists()


def test_the_main_job_needs_no_extra(tmp_path):
    assert without_extras(tmp_path, "simulate", "--out", "rows.csv", "--rows", "300").returncode == 0
    run = without_extras(tmp_path, "find", "rows.csv", "--target", "class")
    assert run.returncode == 0 and "3 of 110 columns" in run.stdout, run.stderr
    assert (tmp_path / "evosift-results/report.html").exists()


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("stats", "scan a.sav --target y"),
        ("genetics", "scan a.vcf --pheno a.csv --target y"),
        ("imaging", "texture ."),
        ("dask", "scan a.csv --target y --scheduler unused"),
    ],
)
def test_a_missing_extra_is_named(tmp_path, extra, command):
    for name in ("a.sav", "a.vcf", "a.csv"):
        (tmp_path / name).write_text("IID,y\np1,1\np2,0\n")
    run = without_extras(tmp_path, *command.split())
    assert run.returncode == 2 and f"'{extra}' extra" in run.stderr and run.stderr.count("\n") == 1


def test_help_loads_no_numerical_library():
    code = "import sys; from evosift.cli.app import main; main(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_no_two_public_classes_share_a_name():
    source = "\n".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    names = re.findall(r"^class ([A-Z]\w*)", source, re.MULTILINE)
    assert {name for name in names if names.count(name) > 1} == set()


def test_only_the_command_line_spells_its_flags():
    paths = [path for path in (ROOT / "src").rglob("*.py") if "cli" not in path.parts]
    lines = [line for path in paths for line in path.read_text("utf-8").splitlines()]
    assert [line for line in lines if re.search(r"\s--[a-z]", line) and "plink" not in line] == []


def test_predict_loads_nothing_that_only_a_search_needs(tmp_path):
    problem = evosift.simulate.make_problem(rows=300, random_state=0)
    evosift.RuleClassifier(random_state=0).fit(problem.X, problem.y).save(tmp_path / "model.json")
    problem.X.to_csv(tmp_path / "new.csv", index=False)
    code = (
        "import sys; from evosift.cli.app import main; main(['predict', 'model.json', 'new.csv']); "
        "sys.exit({'numba', 'sklearn', 'scipy.special', 'matplotlib', 'joblib'} & set(sys.modules) or 0)"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
