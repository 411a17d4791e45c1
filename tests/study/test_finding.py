import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import evosift
from evosift.estimators.rule_models import RuleClassifier
from evosift.io.genotypes import Genotypes
from evosift.outcomes.kinds import read_outcome
from evosift.scans import screening
from evosift.study.power import detectable_effects


def table(rows=400, columns=8, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(2, size=(rows, columns)), columns=list("abcdefghijkl"[:columns])), rng


def planted(rows=400, seed=0):
    X, rng = table(rows, seed=seed)
    return X, ((X["a"] != X["b"]) ^ (rng.random(rows) < 0.1)).map({True: "ill", False: "well"}).rename(
        "state"
    )


@pytest.fixture(scope="module")
def finding():
    X, y = planted()
    return evosift.find(X.assign(row=range(len(X))), y)


def test_a_planted_pair_is_found_and_holds_up(finding):
    held_out = finding.held_out
    assert sorted(finding.features) == ["a", "b"]
    assert held_out.chosen["a"] == held_out.chosen["b"] == 5
    assert held_out.model["accuracy"].low < 0.9 < held_out.model["accuracy"].high
    assert held_out.base_rate["auc"].value == 0.5
    assert held_out.all_columns["auc"].value > 0.7
    assert held_out.error_by_size[0] == pytest.approx(1 - held_out.base_rate["accuracy"].value)
    assert list(finding.left_out) == ["row"] and finding.columns == 8
    assert not finding.giveaways and not finding.partial


def test_the_cells_are_the_rates_in_the_rows(finding):
    X, y = planted()
    names = [axis.name for axis in finding.cells.axes]
    assert finding.cells.means == pytest.approx(
        (y == "well").groupby([X[name] for name in names]).mean().unstack().values
    )
    assert finding.cells.alone(0).rows.tolist() == X[names[0]].value_counts().sort_index().tolist()


def test_the_result_is_strict_json_and_the_same_on_any_number_of_workers(finding):
    X, y = planted()
    again = evosift.find(X.assign(row=range(len(X))), y.set_axis([0] * len(y)), n_jobs=3)
    assert json.dumps(again.to_dict(), allow_nan=False) == json.dumps(finding.to_dict())


def test_no_fit_in_a_fold_sees_its_held_out_rows_their_group_or_their_copies(monkeypatch):
    rng, seen, fit = np.random.default_rng(0), [], RuleClassifier._fit_dataset
    once = pd.DataFrame(rng.normal(size=(60, 6))).assign(key=np.arange(60) + 0.5)
    X, y = pd.concat([once, once]), np.tile(rng.integers(2, size=60), 2)
    monkeypatch.setattr(
        RuleClassifier,
        "_fit_dataset",
        lambda self, data, *rest, **more: (
            seen.append(set(data.table["key"])) or fit(self, data, *rest, **more)
        ),
    )
    finding = evosift.find(X, y, groups=np.arange(120) // 2)
    assert finding.held_out.folds.unit_count == 30 and finding.features == []
    for (_, test), trained_on in zip(finding.held_out.folds, seen[1:], strict=True):
        assert trained_on == set(once["key"]) - set(X["key"].iloc[test])


def test_nothing_found_says_what_could_have_been():
    X, rng = table()
    finding = evosift.find(X, rng.integers(2, size=len(X)))
    assert finding.features == [] and finding.cells is None and finding.fit.unproven
    assert finding.held_out.model["auc"].value == pytest.approx(0.5, abs=0.03)
    gaps = [effect.high - effect.low for effect in finding.detectable]
    assert 0.15 < gaps[0] < gaps[1] < gaps[2] < 0.45


def test_a_search_that_ran_out_of_time_claims_no_reach():
    X, rng = table()
    finding = evosift.find(X, rng.integers(2, size=len(X)), max_time=1e-6)
    assert finding.partial and not finding.interrupted and finding.held_out is not None
    assert finding.detectable == ()


def test_the_effect_said_to_be_detectable_usually_is_and_half_of_it_is_not():
    effect = detectable_effects(read_outcome([0, 1] * 200), 400, 8)[1]

    def times_found(gap):
        tables = (table(seed=seed) for seed in range(10))
        fits = (
            RuleClassifier(random_state=0).fit(X, rng.random(400) < 0.5 + gap * ((X["a"] != X["b"]) - 0.5))
            for X, rng in tables
        )
        return sum(bool(fit.features_) for fit in fits)

    assert times_found(effect.high - effect.low) >= 7
    assert times_found((effect.high - effect.low) / 2) <= 3


def test_a_giveaway_is_named_beside_the_model_without_it():
    X, y = planted()
    finding = evosift.find(X.assign(treated=np.where(y == "ill", "yes", "no"), copy=X["a"]), y)
    assert [giveaway.column for giveaway in finding.giveaways] == finding.features == ["treated"]
    second = finding.without_giveaways
    assert set(second.features) in ({"a", "b"}, {"copy", "b"})
    assert second.stand_ins in ({"a": {"copy": 1}}, {"copy": {"a": 1}})
    assert second.held_out.all_columns["auc"].value < 0.95


def test_a_number_is_predicted_beyond_its_covariates():
    X, rng = table()
    X["age"] = rng.uniform(20, 80, len(X))
    finding = evosift.find(
        X, X["age"] / 10 + 3 * (X["a"] != X["b"]) + rng.normal(size=len(X)), covariates="age"
    )
    held_out = finding.held_out
    assert sorted(finding.features) == ["a", "b"]
    assert held_out.base_rate["r2"].value <= 0 < held_out.covariates["r2"].high < held_out.model["r2"].low
    assert held_out.model["rmse"].value == pytest.approx(1, abs=0.15)


def test_weights_reach_the_held_out_figures():
    X, y = planted()
    is_true = ((X["a"] != X["b"]) == (y == "ill")).to_numpy()
    finding = evosift.find(X, y, sample_weight=np.where(is_true, 1, 0.1))
    assert finding.held_out.model["accuracy"].value > 0.98


@pytest.mark.parametrize("labels", [["x"] * 59 + ["lone"], ["x", "y"] * 29 + ["a lone one", None]])
def test_a_class_with_one_row_does_not_stop_the_folds(labels):
    finding = evosift.find(table(60)[0], labels)
    assert finding.held_out.predictions.sum(axis=1) == pytest.approx(1)
    assert finding.held_out.model["log_loss"].value < 1
    assert finding.rows == 60 - labels.count(None)


def test_genotypes_are_studied_without_a_forest():
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.binomial(2, 0.5, (500, 12))).add_prefix("rs")
    y = rng.random(500) < expit(np.where((counts["rs1"] == 1) != (counts["rs2"] == 1), 2, -2))
    finding = evosift.find(Genotypes.from_counts(counts.assign(twin=counts["rs1"])), y)
    [(chosen, others)] = finding.stand_ins.items()
    assert {chosen, *others} == {"rs1", "twin"} and set(finding.features) == {chosen, "rs2"}
    assert finding.held_out.all_columns is None and finding.held_out.model["auc"].low > 0.75


def test_an_interruption_in_the_folds_keeps_the_model(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("evosift.study.validation._run_fold", interrupt)
    finding = evosift.find(*planted())
    assert finding.interrupted and finding.to_dict()["partial"] and finding.held_out is None
    assert sorted(finding.features) == ["a", "b"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1] * 10}, "outcome must have one value for each of the 400 rows"),
        ({"covariates": ["A"]}, "did you mean 'a'"),
        ({"sample_weight": [-1] * 400}, "zero or more"),
        ({"X": np.ones((400, 2))}, "no column to search"),
        ({"random_state": None}, "seed must be"),
        ({"max_time": "soon"}, "max_time"),
    ],
)
def test_mistakes_are_named(change, message):
    X, y = planted()
    with pytest.raises(ValueError, match=message):
        evosift.find(**{"X": X, "y": y, **change})


def test_no_reach_is_claimed_for_sizes_that_were_not_scanned_in_full(monkeypatch):
    monkeypatch.setattr(screening, "WHOLE_CALLS", 0)
    monkeypatch.setattr(screening, "SHARE_FOR_TRIPLES", 0)
    rng, shares = np.random.default_rng(0), []
    genotypes = Genotypes.from_counts(rng.integers(3, size=(200, 160)))
    finding = evosift.find(
        genotypes, rng.integers(2, size=200), progress=lambda done, total: shares.append(done / total)
    )
    assert finding.features == [] and [effect.columns for effect in finding.detectable] == [1, 2]
    # The scan reports as well as the six fits.
    assert len(shares) > 6 and shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize("sites", [2, 3])
def test_a_few_unrelated_groups_leave_the_held_out_figures_alone(sites):
    X, y = planted()
    finding = evosift.find(X, y, groups=np.arange(len(y)) % sites)
    assert sorted(finding.features) == ["a", "b"]
    assert finding.held_out.model["auc"].value > 0.85
