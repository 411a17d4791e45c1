"""scikit-learn's own checks."""

import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from evosift import GeneticSelector, GeneticWeighter
from evosift.papers.rotation import Rotation


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        GeneticSelector(),
        GeneticSelector(KNeighborsClassifier(3), cv=2),
        GeneticSelector(LinearRegression(), cv=2, max_features=2),
        GeneticWeighter(),
        Rotation("both"),
    ]
)
def test_contract(estimator, check):
    check(estimator)
