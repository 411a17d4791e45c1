"""The three papers' methods, as settings of the parts that the default search uses."""

from functools import partial
from math import ceil
from typing import Any

from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from evosift.errors import InputError
from evosift.estimators.counter_propagation import CounterPropagationClassifier
from evosift.estimators.encoding import Encoder
from evosift.estimators.rule_models import RuleClassifier
from evosift.estimators.selector import GeneticSelector
from evosift.estimators.transformed import TransformedClassifier
from evosift.estimators.weighter import GeneticWeighter
from evosift.search.bitstrings import flip_bits, intersect_or_unite, one_point
from evosift.search.loop import Crossover, Strategy
from evosift.search.recipe import Recipe
from evosift.search.selection import elitist, roulette, tournament
from evosift.search.trees.settings import TreeSettings

__all__ = ["dehaas", "dehaas_network", "dehaas_selector", "huang", "sivakumar"]

TRANSFORMS = ("none", "pca", "lda", "both")
MOST_INDIVIDUALS = 100_000
_LUCKY_SUBSETS = 15
"""DeHaas et al. size the population so that this many first subsets hold all the true columns."""

# Table 4. Its limit of 20 s is a number of generations here, so that a seed gives one result on any machine.
_DEHAAS_GP = TreeSettings(
    population=800,
    generations=100,
    patience=None,
    tournament=2,
    crossover_rate=0.67,
    internal_rate=0.9,
    initial_height=4,
    max_height=17,
    max_nodes=128,
    constants="1,2,3",
    fitness="error",
    survival="better_or_equal",
)


def dehaas(*, random_state: Any = None, **options: Any) -> RuleClassifier:
    """DeHaas et al.: select columns by the network's error, then evolve one rule over them.

    `options` go to `dehaas_selector`. As in the paper, there is a rule even where the labels are noise.
    """
    return RuleClassifier(selector=dehaas_selector(**options), gp=_DEHAAS_GP, random_state=random_state)


def dehaas_network(*, random_state: Any = None, **options: Any) -> Pipeline:
    """DeHaas et al.'s comparison: select columns as `dehaas` does, then retrain the network on them."""
    selector = dehaas_selector(random_state=random_state, **options)
    network = CounterPropagationClassifier(max_iter=100, random_state=random_state)
    return Pipeline([("select", selector), ("encode", Encoder()), ("network", network)])


def dehaas_selector(
    *,
    true_features: int = 3,
    density: float = 0.5,
    fitness: Any = "counter_propagation",
    tournament_size: int = 8,
    intersection_rate: float = 0.95,
    crossover: Crossover | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> GeneticSelector:
    """The genetic algorithm of DeHaas et al., with the settings of their Table 3.

    Parameters
    ----------
    true_features : int
        The most columns thought to act together. With `density` it sets the population's size, so that
        about 15 of the first subsets hold them all (equation 5).
    density : float
        The share of the columns in each of the first subsets.
    fitness, n_jobs, random_state
        As in `GeneticSelector`.
    tournament_size : int
    intersection_rate : float
        How often a child is its parents' intersection rather than their union.
    crossover : callable, optional
        Another recombination, such as `evosift.search.bitstrings.one_point`.
    """
    if not (0 < density <= 1 and 0 <= intersection_rate <= 1 and min(true_features, tournament_size) >= 1):
        raise InputError(
            "density and intersection_rate are shares of 1, and true_features and tournament_size at least 1"
        )
    if MOST_INDIVIDUALS * density**true_features < _LUCKY_SUBSETS:
        raise InputError(f"this needs a population above {MOST_INDIVIDUALS:,}; raise density")
    strategy = Strategy(
        select=partial(tournament, size=tournament_size),
        crossover=crossover or partial(intersect_or_unite, intersection_rate=intersection_rate),
        mutate=partial(flip_bits, rate=0.05),
        survive=partial(elitist, elite=1),
        crossover_rate=0.8,
    )
    return GeneticSelector(
        fitness=fitness,
        strategy=Recipe(strategy, density=density),
        population_size=ceil(_LUCKY_SUBSETS / density**true_features),
        generations=20,
        n_jobs=n_jobs,
        random_state=random_state,
    )


def huang(
    classifier: str = "knn", transform: str | None = "both", *, generations: int = 200, **options: Any
) -> TransformedClassifier:
    """Huang et al.: weights for 5-NN, or selection for the Bayes or the linear regression classifier.

    Parameters
    ----------
    classifier : {"knn", "bayes", "linear"}
    transform : {"none", "pca", "lda", "both"}
    generations : int
        The search ends sooner after 100 with no gain.
    **options
        `random_state`, and what the paper lacks: `standardise`, `ridge`, `margin` and `products`.
        See `TransformedClassifier`, whose `weights_` and `features_` hold the result.
    """
    if transform is not None and transform not in TRANSFORMS:
        raise InputError(f"transform must be one of {', '.join(TRANSFORMS)}, not {transform!r}")
    kind, size = (GeneticWeighter, 80) if classifier == "knn" else (GeneticSelector, 50)
    search = kind(
        strategy=_simple_recipe(crossover_rate=0.3, mutation_rate=0.03, elite=1),
        population_size=size,
        generations=generations,
        patience=100,
    )
    return TransformedClassifier(
        classifier, search, rotation=None if transform == "none" else transform, **options
    )


def sivakumar(*, generations: int = 300, n_jobs: int | None = None, random_state: Any = None) -> Pipeline:
    """Sivakumar and Chandrasekar: selection by joint mutual information, as in their Table 1, then 5-NN.

    The fitted pipeline's `["select"].get_feature_names_out()` names the chosen columns.
    """
    selector = GeneticSelector(
        fitness="mutual_information",
        strategy=_simple_recipe(crossover_rate=0.95, mutation_rate=0.01, elite=2),
        population_size=100,
        generations=generations,
        n_jobs=n_jobs,
        random_state=random_state,
    )
    return Pipeline(
        [
            ("select", selector),
            ("encode", Encoder()),
            ("scale", StandardScaler()),
            ("knn", KNeighborsClassifier(5)),
        ]
    )


def _simple_recipe(crossover_rate: float, mutation_rate: float, elite: int) -> Recipe:
    """Holland's algorithm: roulette selection, one-point crossover, and every child mutated."""
    return Recipe(
        Strategy(
            select=roulette,
            crossover=one_point,
            mutate=partial(flip_bits, rate=mutation_rate),
            survive=partial(elitist, elite=elite),
            crossover_rate=crossover_rate,
            mutate_crossed=True,
        )
    )
