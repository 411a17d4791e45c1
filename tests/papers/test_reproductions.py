import re
from importlib import import_module

import numpy as np
import pytest

from benchmarks.common import DOCS
from benchmarks.papers.dehaas_runs import best_of
from benchmarks.papers.page import run
from evosift import presets
from evosift.search.bitstrings import one_point
from evosift.simulate import make_patients


@pytest.mark.parametrize("name", ["dehaas", "huang", "sivakumar"])
def test_a_quick_run_has_something_for_every_place_on_the_page(name, capsys):
    path = DOCS / "papers" / f"{name}.md"
    page = path.read_text(encoding="utf-8")
    run(name, import_module(f"benchmarks.papers.{name}").PARTS, ["--quick", "--jobs", "1"])
    printed = [block.split("\n", 1)[0] for block in capsys.readouterr().out.strip().split("\n\n")]
    assert sorted(printed) == sorted(re.findall(r"<!-- /(.+) -->", page))
    assert path.read_text(encoding="utf-8") == page


def test_a_repetition_is_chosen_on_training_data_alone():
    runs = [
        {"training": 0.098, "size": 9, "error": 0.0},
        {"training": 0.101, "size": 3, "error": 0.5},
        {"training": 0.300, "size": 1, "error": 0.0},
    ]
    assert best_of(runs, 1000) is runs[1]


@pytest.fixture(scope="module")
def patients():
    """Training and validation rows of a rule whose three columns matter only together."""
    X = make_patients(2000, np.random.default_rng(0))
    y = (X["sleep"] > X["anxiety"]) == X["smokes"]
    return (X[:1000], y[:1000]), (X[1000:], y[1000:])


@pytest.mark.parametrize("preset", [presets.dehaas, presets.dehaas_network])
def test_dehaas_learns_a_rule_without_noise(patients, preset):
    training, validation = patients
    assert max(preset(random_state=seed).fit(*training).score(*validation) for seed in range(3)) > 0.99


def test_only_intersections_shrink_the_subsets(patients):
    intersected, crossed = (
        presets.dehaas_selector(crossover=crossover, random_state=0).fit(*patients[0])
        for crossover in (None, one_point)
    )
    assert {"sleep", "anxiety", "smokes"} <= set(intersected.get_feature_names_out())
    assert intersected.support_.sum() < 8
    assert crossed.support_.sum() > 25
