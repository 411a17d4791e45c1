"""Plots of a fitted selector or weighter."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted


def plot_history(search: Any, ax: Axes | None = None) -> Axes:
    """The best score so far, and the population's mean, at each generation."""
    check_is_fitted(search)
    ax, history = _axes(ax, "generation"), search.history_
    ax.plot(history["generation"], history["best_score"], marker=".", label="best so far")
    ax.plot(history["generation"], history["mean_score"], marker=".", linestyle="--", label="mean")
    ax.legend()
    return ax


def plot_front(selector: Any, ax: Axes | None = None) -> Axes:
    """The best score at each size, with its standard error across folds."""
    check_is_fitted(selector)
    ax, front = _axes(ax, "columns"), selector.pareto_front_
    ax.errorbar(front["size"], front["score"], front["standard_error"], marker=".", label="best of its size")
    chosen = front[front["size"] == selector.support_.sum()]
    ax.plot(chosen["size"], chosen["score"], "o", markersize=12, fillstyle="none", label="chosen")
    ax.legend()
    return ax


def _axes(ax: Axes | None, counted: str) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots()[1]
    ax.set(xlabel=counted, ylabel="score in the search")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ax
