"""Choosing a few yes/no lines, and whole points for them, on the likelihood's quadratic approximation."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from evosift.outcomes.base import Outcome
from evosift.search.baseline import fit_design

MOST_POINTS = 5
_RIDGE = 2.0
"""The prior precision of a line's coefficient, such as its log odds ratio."""
_MINUS_PRICE = 1.0
"""The nats that it is worth to have points that only add."""
_MOST_ROUNDS, _MULTIPLIERS, _LEAST_GAIN = 30, 40, 0.02
_POINTS = np.array([points for points in range(-MOST_POINTS, MOST_POINTS + 1) if points], float)[:, None]

Score = dict[int, float]
"""Each line's place among the candidates, and its points."""


@dataclass(frozen=True)
class Quadratic:
    """Near one fit, coefficients b gain `b . pull - b' gram b / 2` nats, the ridge included."""

    lines: np.ndarray
    curvatures: np.ndarray
    means: np.ndarray
    pull: np.ndarray
    diagonal: np.ndarray
    _rows: dict[int, np.ndarray] = field(default_factory=dict)

    def gram(self, chosen: list[int]) -> np.ndarray:
        """The chosen lines by all lines."""
        if new := [line for line in chosen if line not in self._rows]:
            centred = (self.lines[new] - self.means[new, None]) * self.curvatures
            rows = (centred.astype(np.float32) @ self.lines.T).astype(float)
            rows[np.arange(len(new)), new] = self.diagonal[new]
            self._rows.update(zip(new, rows, strict=True))
        return np.array([self._rows[line] for line in chosen]).reshape(len(chosen), len(self.pull))

    def with_each(self, kept: list[int]) -> np.ndarray:
        """The gain of the kept lines and each other one, at their best coefficients."""
        gram = self.gram(kept)
        solved = np.linalg.solve(gram[:, kept], gram)
        left = np.maximum(self.diagonal - (gram * solved).sum(axis=0), 1e-9)
        gain = self.pull[kept] @ np.linalg.solve(gram[:, kept], self.pull[kept])
        return (gain + (self.pull - self.pull[kept] @ solved) ** 2 / left) / 2

    def gain(self, score: Score) -> float:
        """At the best worth of a point."""
        kept, points = list(score), np.array(list(score.values()))
        return float(
            max(points @ self.pull[kept], 0) ** 2 / (2 * points @ self.gram(kept)[:, kept] @ points + 1e-12)
        )

    def with_each_whole(self, score: Score) -> np.ndarray:
        """The same, with one more line: points by lines."""
        kept, points = list(score), np.array(list(score.values()))
        cross = points @ self.gram(kept)
        spread = cross[kept] @ points + 2 * _POINTS * cross + _POINTS**2 * self.diagonal
        return np.maximum(points @ self.pull[kept] + _POINTS * self.pull, 0) ** 2 / (2 * spread.clip(1e-12))


@dataclass(frozen=True)
class ScoreSearch:
    lines: np.ndarray
    """Candidates by rows, as float32."""
    sizes: np.ndarray
    prices: np.ndarray
    """The nats that each line must gain."""
    is_one_sided: np.ndarray
    """Which lines cannot be turned round, and so would keep a minus sign."""
    required: list[np.ndarray]
    """Sets of lines, as masks, each of which must have a member in the score. These lead the score."""
    outcome: Outcome
    weights: np.ndarray
    most: int

    def scores(self) -> list[Score]:
        """The best score, then what is left as its weakest lines are dropped one by one."""
        chosen, quadratic = self._selected()
        score = self._polished(self._rounded(chosen, quadratic), quadratic) if chosen else {}
        scores = [score]
        while len(score) > len(self.required):
            rests = [_without(score, line) for line in list(score)[len(self.required) :]]
            score = max(rests, key=quadratic.gain)
            scores.append(score)
        return scores

    def _selected(self) -> tuple[list[int], Quadratic]:
        """Forward selection, with swaps and drops. A move is kept only if the refitted likelihood agrees."""
        chosen: list[int] = []
        lowest, quadratic = self._fitted(chosen)
        for mask in self.required:
            chosen.append(int(np.where(mask, quadratic.with_each(chosen), -np.inf).argmax()))
            lowest, quadratic = self._fitted(chosen)
        for _ in range(_MOST_ROUNDS + self.most):
            for trial in self._moves(chosen, quadratic):
                loss, nearer = self._fitted(trial)
                if loss < lowest - _LEAST_GAIN:
                    chosen, lowest, quadratic = trial, loss, nearer
                    break
            else:
                break
        return chosen, quadratic

    def _moves(self, chosen: list[int], quadratic: Quadratic) -> Iterator[list[int]]:
        """The best line to add; then, by falling promise, the best swaps and drops."""
        present = quadratic.with_each(chosen)
        base = present[chosen[0]] if chosen else 0.0
        worth = np.where(
            self._allowed(chosen, len(chosen)), (present - base - self.prices) / self.sizes, -np.inf
        )
        if worth.max() > 0:
            yield [*chosen, int(worth.argmax())]
        options = []
        for place, line in enumerate(chosen):
            kept = chosen[:place] + chosen[place + 1 :]
            gains = quadratic.with_each(kept) - base + self.prices[line]
            worth = np.where(self._allowed(kept, place), gains - self.prices, -np.inf)
            options.append((worth.max(), [*kept[:place], int(worth.argmax()), *kept[place:]]))
            if kept and place >= len(self.required):
                options.append((gains[kept[0]], kept))
        yield from (trial for promise, trial in sorted(options, reverse=True)[:3] if promise > _LEAST_GAIN)

    def _allowed(self, kept: list[int], place: int) -> np.ndarray:
        if place < len(self.required):
            return self.required[place] & ~np.isin(np.arange(len(self.sizes)), kept)
        allowed = self.sizes <= self.most - self.sizes[kept[len(self.required) :]].sum()
        allowed[kept] = False
        return allowed

    def _fitted(self, chosen: list[int]) -> tuple[float, Quadratic]:
        design, weight = np.vstack([np.ones(len(self.weights)), self.lines[chosen]]), self.weights.sum()
        fitted = fit_design(design, self.outcome, self.weights, _RIDGE)
        scale = self.outcome.dispersion(fitted.objective, weight)
        residuals, curvatures = (
            part[0] * self.weights / scale for part in self.outcome.derivatives(fitted.expected)
        )
        working = residuals + curvatures * (fitted.coefficients @ design)[0]
        working -= curvatures * working.sum() / curvatures.sum()
        pull, sums = (np.array([working, curvatures], np.float32) @ self.lines.T).astype(float)
        means = sums / curvatures.sum()
        quadratic = Quadratic(
            self.lines, curvatures, means, pull, (sums * (1 - means)).clip(0) + _RIDGE / scale
        )
        return float(self.outcome.nats(fitted.objective, weight) + self.prices[chosen].sum()), quadratic

    def _rounded(self, chosen: list[int], quadratic: Quadratic) -> Score:
        """The best rounding along the ray of the coefficients. No line rounds to nothing."""
        real = np.linalg.solve(quadratic.gram(chosen)[:, chosen], quadratic.pull[chosen])
        rays = (
            np.linspace(1, MOST_POINTS + 0.49, _MULTIPLIERS)[:, None]
            * np.abs(real)
            / (np.abs(real).max() or 1)
        )
        whole = np.where(real < 0, -1, 1) * np.maximum(rays.round(), 1)
        return max((dict(zip(chosen, points, strict=True)) for points in whole.tolist()), key=quadratic.gain)

    def _polished(self, score: Score, quadratic: Quadratic) -> Score:
        """Local search among whole scores: any line may give way to any other, or itself, with any points."""
        prices = self.prices + _MINUS_PRICE * (_POINTS < 0) * self.is_one_sided
        for _ in range(_MOST_ROUNDS):
            before = score
            for place in range(len(score)):
                entries, line = list(score.items()), list(score)[place]
                rest = _without(score, line)
                worth = quadratic.with_each_whole(rest) - prices
                worth[:, ~self._allowed(list(rest), place)] = -np.inf
                if (
                    worth.max()
                    > quadratic.gain(score) - prices[_POINTS[:, 0] == score[line], line] + _LEAST_GAIN
                ):
                    row, other = divmod(int(worth.argmax()), worth.shape[1])
                    entries[place] = other, _POINTS[row, 0]
                    score = dict(entries)
            if score is before:
                break
        return score


def _without(score: Score, line: int) -> Score:
    return {other: points for other, points in score.items() if other != line}
