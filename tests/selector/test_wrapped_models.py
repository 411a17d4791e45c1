import numpy as np
import pytest
import sklearn
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evosift import GeneticSelector

SEARCH = GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=2)
WRAPPED = {
    "target": TransformedTargetRegressor(Ridge(), transformer=StandardScaler()),
    "default target": TransformedTargetRegressor(),
    "target around a pipeline": TransformedTargetRegressor(make_pipeline(StandardScaler(), Ridge())),
    "search": SEARCH,
    "search around a pipeline": GridSearchCV(
        make_pipeline(StandardScaler(), Ridge()), {"ridge__alpha": [1]}, cv=2
    ),
    "pipeline around a search": make_pipeline(StandardScaler(), SEARCH),
}


@pytest.mark.filterwarnings("ignore:The scoring")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", WRAPPED)
def test_weights_reach_a_wrapped_model(name, routing):
    """The light rows have the opposite slope, so a model fitted without the weights would choose column 1."""
    rng = np.random.default_rng(0)
    X, is_heavy = rng.normal(size=(200, 2)), np.arange(200) % 4 == 0
    y = np.where(is_heavy, 2, -2) * X[:, 0] + X[:, 1] / 2
    with sklearn.config_context(enable_metadata_routing=routing):
        selector = GeneticSelector(WRAPPED[name], max_features=1, cv=3, generations=2, random_state=0)
        selector.fit(X, y, sample_weight=np.where(is_heavy, 1, 1e-3))
    assert selector.get_support().tolist() == [True, False]
