import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from evosift.errors import InputError
from evosift.study.intake import study_dataset

ROWS = 600


def check(columns, y, groups=None, covariates=()):
    noise = np.random.default_rng(9).normal(size=len(y))
    return study_dataset(pd.DataFrame({**columns, "noise": noise}), y, groups, None, covariates, "auto")


def following(keys, rng):
    codes = pd.factorize(keys)[0]
    return rng.random(len(keys)) < expit(3 * rng.normal(size=codes.max() + 1))[codes]


@pytest.mark.parametrize(
    ("name", "is_text", "is_even", "is_shuffled"),
    [
        ("subject", False, True, False),
        ("Patient ID", True, False, True),
        ("householdId", False, False, True),
        ("v1", False, True, True),
        ("v1", True, False, False),
    ],
)
def test_a_repeated_identifier_that_the_outcome_follows_stops_the_run(name, is_text, is_even, is_shuffled):
    rng = np.random.default_rng(0)
    keys = np.repeat(np.arange(120), 5 if is_even else rng.integers(1, 10, 120))
    keys = rng.permutation(keys) if is_shuffled else keys
    column, y = {name: np.char.add("P", keys.astype(str)) if is_text else keys}, following(keys, rng)
    with pytest.raises(InputError, match=f"'{name}' looks like an identifier.*`groups=`.*drop the column"):
        check(column, y)
    assert check({}, y, groups=keys).units.max() == 119
    assert check(column, y, covariates=[name]).units is None
    assert check(column, rng.permutation(y)).units is None


def test_an_identifier_numbered_by_outcome_is_known_by_what_it_carries():
    rng = np.random.default_rng(0)
    keys = np.repeat(np.arange(100), 4)
    with pytest.raises(InputError, match="'v1'"):
        check(
            {"v1": keys, "height": rng.normal(size=100)[keys], "weight": rng.normal(size=100)[keys]},
            keys < 50,
        )


@pytest.mark.parametrize("seed", range(5))
def test_ordinary_columns_that_the_outcome_follows_do_not(seed):
    rng = np.random.default_rng(seed)
    age, region = np.sort(rng.integers(18, 90, ROWS)), rng.integers(150, size=ROWS)
    year = np.repeat(np.arange(1960, 2020), 10)
    for column, y in [
        ({"patient_age": age, "decade": age // 10, "born": 2020 - age}, age > 50),
        ({"age": age}, rng.random(ROWS) < expit((age - 50) / 8)),
        ({"year": year}, year * 0.37 + rng.normal(size=ROWS) / 100),
        ({"postcode": np.char.add("Z", region.astype(str))}, following(region, rng)),
        ({"ward_id": region % 25}, following(region % 25, rng)),
    ]:
        assert set(column) <= set(check(column, y).frame.columns)


def test_a_table_pasted_in_twice_is_grouped_rather_than_stopped():
    rng = np.random.default_rng(0)
    once = pd.DataFrame(rng.normal(size=(100, 5))).assign(id=np.arange(100))
    cohort = study_dataset(pd.concat([once, once]), np.tile(rng.random(100) < 0.5, 2), None, None, [], "auto")
    assert (cohort.units[:100] == cohort.units[100:]).all()
