import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics

from evosift.stats.folds import Folds
from evosift.stats.scores import auc, score_classes, score_numbers, share
from tests.study.folds import outer_folds


def one_fold(rows, units=None):
    return Folds(np.zeros(rows, int), np.arange(rows) if units is None else units)


def two_classes(rng, rows):
    chance = expit(np.round(rng.normal(size=rows), 1))
    return (rng.random(rows) < chance).astype(int), np.column_stack([1 - chance, chance])


@pytest.mark.parametrize("weighted", [False, True])
def test_values_agree_with_scikit_learn(weighted):
    rng = np.random.default_rng(0)
    weights = rng.random(300) if weighted else None
    y, p = two_classes(rng, 300)
    numbers = p[:, 1] + rng.normal(size=300) / 5
    scores = score_classes(y, p, one_fold(300), weights) | score_numbers(
        numbers, p[:, 1], one_fold(300), weights
    )
    assert {name: estimate.value for name, estimate in scores.items()} == pytest.approx(
        {
            "auc": metrics.roc_auc_score(y, p[:, 1], sample_weight=weights),
            "accuracy": metrics.accuracy_score(y, p.argmax(axis=1), sample_weight=weights),
            "log_loss": metrics.log_loss(y, p, sample_weight=weights),
            "r2": metrics.r2_score(numbers, p[:, 1], sample_weight=weights),
            "rmse": metrics.root_mean_squared_error(numbers, p[:, 1], sample_weight=weights),
        }
    )


def test_many_classes_are_each_set_against_the_rest():
    rng = np.random.default_rng(0)
    p = rng.dirichlet(np.ones(4), 200)
    y = rng.multinomial(1, p).argmax(axis=1)
    assert auc(y, p, one_fold(200)).value == pytest.approx(metrics.roc_auc_score(y, p, multi_class="ovr"))


def test_base_rates_that_differ_by_fold_score_one_half():
    y = np.array([1] * 7 + [0] * 26)
    folds = outer_folds(y)
    rate = np.array([y[train].mean() for train, _ in folds])[folds.of_row]
    assert metrics.roc_auc_score(y, rate) < 0.45
    assert auc(y, np.column_stack([1 - rate, rate]), folds).value == 0.5


@pytest.mark.parametrize("copies", [1, 4])
def test_intervals_cover_the_truth_19_times_in_20(copies):
    rng = np.random.default_rng(1)

    def scores(count):
        y, p = (np.repeat(part, copies, axis=0) for part in two_classes(rng, count))
        folds = outer_folds(y, np.repeat(np.arange(count), copies))
        return score_classes(y, p, folds) | score_numbers(y.astype(float), p[:, 1], folds)

    truth, trials = scores(100_000), [scores(150) for _ in range(300)]
    for name, true in truth.items():
        assert 0.91 < np.mean([trial[name].low <= true.value <= trial[name].high for trial in trials]) < 0.99


def test_a_perfect_score_on_few_rows_is_not_certain():
    estimate = share(np.ones(20, bool), one_fold(20))
    assert estimate.value == estimate.high == 1
    assert 0.8 < estimate.low < 0.85


def test_there_is_no_area_when_no_fold_holds_both_classes():
    y = np.array([0, 0, 1, 1])
    assert "auc" not in score_classes(y, np.full((4, 2), 0.5), outer_folds(y, y))
