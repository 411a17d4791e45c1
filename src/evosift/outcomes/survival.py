"""The time to an event: Cox's model. The one channel is the log of the hazard ratio.

`values` are log-rank scores, which serve whatever needs one number a row. A prediction is the total, then
the chance of no event by each of the link's `marks`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator

from evosift.errors import InputError
from evosift.outcomes.base import Label, Link, Outcome, mean_pin
from evosift.outcomes.binary import BinaryOutcome
from evosift.outcomes.classes import ranked_codes
from evosift.outcomes.follow_up import FollowUp
from evosift.outcomes.numeric import NumericOutcome
from evosift.stats.censored import Censored
from evosift.stats.cox import Cox, RiskSets
from evosift.stats.curves import calibration_bins
from evosift.stats.departures import departing_terms
from evosift.stats.folds import Folds
from evosift.stats.saddlepoint import ResidualLaw
from evosift.stats.scores import Scores, mean_loss
from evosift.wording import counted, joined

_MOST_HAZARD = 5.0
"""Tests stop following a row at this cumulative hazard, so that no lone survivor can carry one."""
_BRIER_TIMES, _MOST_STEPS = 20, 500
_STRATA = 5


@dataclass(frozen=True, eq=False, kw_only=True)
class SurvivalOutcome(Outcome):
    link: Link
    rows: Censored
    sets: RiskSets
    censored_as: tuple[str, ...] = ()

    task = "survival"
    has_link = True
    is_categorical = False
    model_name = "Cox proportional hazards model, with Efron's ties,"
    error_name = "Brier score"
    guess_name = "Kaplan-Meier curve"
    measure = "hazard ratio"

    @classmethod
    def read(cls, cells: pd.Series) -> Self:
        if not all(isinstance(cell, FollowUp) for cell in cells):
            raise InputError("a time to an event needs two columns as its outcome: the event, then the time")
        times = np.array([cell.time for cell in cells], float)
        events = np.array([cell.is_event for cell in cells], bool)
        if not events.any():
            raise InputError(f"no row has the event in {cells.name!r}, so there is nothing to predict")
        labels = [sorted({cell.status for cell in cells if cell.is_event == side}) for side in (True, False)]
        link = Link(
            cls.task, marks=_marks(times, events), events=tuple(labels[0]), column=cells.iloc[0].column
        )
        return replace(cls.saved(str(cells.name), link), censored_as=tuple(labels[1]))._of(times, events)

    @classmethod
    def saved(cls, name: str, link: Link) -> Self:
        none = Censored(np.empty(0), np.empty(0, bool), np.empty(0))
        return cls(name, np.empty(0), link=link, rows=none, sets=RiskSets(none.times, none.events))

    def _of(self, times: np.ndarray, events: np.ndarray) -> Self:
        rows, sets = Censored(times, events, np.ones(len(times))), RiskSets(times, events)
        scores = events - Cox(sets, np.zeros(len(times)), rows.weights).expected()
        return replace(self, values=scores, rows=rows, sets=sets)

    def take(self, rows: np.ndarray) -> Self:
        return self._of(self.rows.times[rows], self.rows.events[rows])

    def weighted(self, weights: np.ndarray | None) -> Self:
        return self if weights is None else replace(self, rows=replace(self.rows, weights=weights))

    @property
    def is_rate(self) -> bool:
        return True

    @property
    def horizon(self) -> float:
        """The time by which a single chance is quoted."""
        return self.link.marks[0]

    @property
    def _by_horizon(self) -> str:
        return f"by time {self.horizon:.10g}"

    def revealed(self) -> Outcome:
        events, labels = self.rows.events, (joined(self.censored_as, "or"), self._event())
        return self if events.all() else BinaryOutcome(self.name, events.astype(int), labels)

    def notes(self) -> list[str]:
        events, others = int(self.rows.events.sum()), self.censored_as
        note = f"The event is {self.name} = {self._event()}, in {counted(events, 'row')}."
        if others:
            note += f" The other {len(self.values) - events:,}, with {joined(others, 'or')}, are censored."
        if len(others) > 1:
            note += " If one of those rules the event out, the chances are those of a world without it."
        return [note]

    def codes(self) -> np.ndarray:
        return NumericOutcome(self.name, self.values).codes()

    def described_groups(self) -> tuple[list[str], np.ndarray]:
        return ["censored", f"{self.name} = {self._event()}"], self.rows.events.astype(np.intp)

    def strata(self) -> np.ndarray:
        times = self.rows.times
        return _STRATA * self.rows.events + np.searchsorted(np.sort(times), times) * _STRATA // len(times)

    def summary(
        self, cells: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> tuple[str, np.ndarray]:
        """Censoring is allowed for within each cell, so that its mean is its Kaplan-Meier estimate."""
        rows, shares = self.weighted(weights).rows, np.zeros(len(self.values))
        cells = np.zeros(len(shares)) if cells is None else cells
        for cell in np.unique(cells):
            shares[cells == cell] = rows.take(cells == cell).event_shares(self.horizon)
        return f"share with {self.name} = {self._event()} {self._by_horizon}", shares

    def _cox(self, totals: np.ndarray) -> Cox:
        return Cox(self.sets, totals.ravel(), self.rows.weights)

    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cox = self._cox(totals)
        return cox.expected()[None], cox.losses()

    def derivatives(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Martingale residuals. The diagonal overstates the information, so tests err on the safe side."""
        return self.rows.events - expected, expected + 1e-12

    def coupling(self, design: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return self._cox(totals).coupling(design) - mean_pin(design)

    def row_scores(self, design: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.weighted(weights)._cox(totals).score_residuals(design)

    def moved_losses(self, totals: np.ndarray, moved: np.ndarray) -> np.ndarray:
        shift = (moved - totals)[0]
        return self._cox(totals).expected() * np.exp(shift) - self.rows.events * shift

    def variances(self, expected: np.ndarray, sizes: np.ndarray | None) -> np.ndarray:
        """An early event has a large residual and almost no hazard, so small units borrow the mean hazard."""
        own = self.derivatives(expected)[1]
        return own if sizes is None else own + (own.mean() - own) / sizes

    def null_totals(self, weights: np.ndarray) -> np.ndarray:
        return np.zeros(1)

    def null_residuals(self, expected: np.ndarray) -> tuple[np.ndarray, list[ResidualLaw]]:
        """In the time of their own cumulative hazards, events are a Poisson process."""
        hazards = np.minimum(expected, _MOST_HAZARD)
        return (self.rows.events & (expected <= _MOST_HAZARD)) - hazards, [ResidualLaw.poisson(hazards[0])]

    def unexplained(self, expected: np.ndarray | None, rng: Generator) -> np.ndarray:
        codes = NumericOutcome(self.name, self.values).unexplained(None, rng)
        if expected is None:
            return codes
        # A row's chance of lasting as long as it did is uniform. If it was censored, that is only a bound.
        lasting = np.exp(-expected[0])
        return ranked_codes(codes, lasting, lasting * ~self.rows.events, rng)

    def fitted_link(self, totals: np.ndarray, weights: np.ndarray) -> Link:
        times, hazards = self.sets.times, self.weighted(weights)._cox(totals).baseline()
        # Many steps would swell the model's file. Those at the marks stay, so their chances are exact.
        even = np.linspace(0, len(times) - 1, min(len(times), _MOST_STEPS)).round().astype(int)
        kept = np.union1d(even, np.searchsorted(times, self.link.marks, "right") - 1)
        kept = kept[kept >= 0]
        levels = tuple(float(f"{hazard:.6g}") for hazard in hazards[kept])
        return replace(self.link, levels=levels, times=tuple(times[kept].tolist()))

    def checks(
        self, terms: Mapping[str, np.ndarray], totals: np.ndarray, units: np.ndarray | None
    ) -> list[str]:
        if not terms or len(self.sets.times) < 3:
            return []
        if units is None and np.ptp(self.rows.weights):
            units = np.arange(len(totals))
        notes = [
            f"Hazards are not proportional for {name}: its effect changes with time "
            f"(corrected p = {tail:.1g}), so its hazard ratio is an average over the follow-up."
            for name, tail in departing_terms(terms, partial(self._cox(totals).drift, units=units)).items()
        ]
        return notes or ["No term clearly breaks proportional hazards (Grambsch and Therneau's test)."]

    def baseline(self, times: Any) -> np.ndarray:
        """The cumulative hazard of a total of 0. It is flat after the last event."""
        return np.r_[0, self.link.levels][np.searchsorted(self.link.times, times, "right")]

    def chances(self, totals: np.ndarray, times: Any) -> np.ndarray:
        """Of no event yet, as rows by times."""
        return np.exp(-np.exp(np.minimum(totals, 200)) * self.baseline(times))

    def predictions(self, totals: np.ndarray) -> np.ndarray:
        return np.column_stack([totals, self.chances(totals, self.link.marks)])

    def decisions(self, totals: np.ndarray) -> np.ndarray:
        return totals[:, 0]

    def output_columns(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        chances = self.chances(totals, [self.horizon])[:, 0]
        return {"prediction": totals[:, 0], f"survival_{self.horizon:.10g}": chances}

    def guess(self, weights: np.ndarray) -> np.ndarray:
        return np.r_[0, self.weighted(weights).rows.survival(np.array(self.link.marks))]

    def on_rows(self, rows: Outcome) -> Outcome:
        """Times are judged only as far as both cohorts were followed."""
        assert isinstance(rows, SurvivalOutcome)
        own_horizon, *_, own_end = rows.link.marks
        end, is_reached = min(own_end, self.link.marks[-1]), self.horizon < rows.rows.times.max()
        marks = (
            self.horizon if is_reached else own_horizon,
            *np.linspace(0, end, _BRIER_TIMES + 1)[1:].tolist(),
        )
        return replace(rows, link=replace(self.link, marks=marks, events=rows.link.events))

    def score(self, predictions: np.ndarray, folds: Folds, weights: np.ndarray | None) -> Scores:
        rows, risks, times = self.weighted(weights).rows, predictions[:, 0], np.array(self.link.marks[1:])
        scores = {
            "concordance": rows.concordance(risks, folds),
            "uno_concordance": rows.concordance(risks, folds, until=times[-1]),
            "brier": mean_loss(rows.brier_losses(predictions[:, 2:], times).mean(axis=1), folds, weights),
        }
        return {name: estimate for name, estimate in scores.items() if estimate}

    def error(self, predictions: np.ndarray, weights: np.ndarray | None) -> float:
        losses = self.weighted(weights).rows.brier_losses(predictions[:, 2:], np.array(self.link.marks[1:]))
        return float(np.average(losses.mean(axis=1), weights=weights))

    def calibration_pairs(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        predicted = 1 - predictions[:, 1]
        return predicted, self.summary(calibration_bins(predicted))[1]

    def detectable_shift(self, values: np.ndarray, nats: float) -> float:
        # By Schoenfeld's formula, each event has a unit of information on half the log hazard ratio.
        rate, ratio = float(values.mean()), np.exp(np.sqrt(2 * nats / self.rows.events.mean()))
        shift = (max(1 - rate, 0) ** (1 / ratio) - max(1 - rate, 0) ** ratio) / 2
        return float(shift) if shift < min(rate, 1 - rate) else 0.0

    @property
    def raised(self) -> str:
        return f"the hazard of {self.name} = {self._event()}"

    def account(self) -> str:
        events, middle = self.rows.events, np.median(self.rows.times)
        return (
            f"The event ({self.name} = {self._event()}) occurred in {events.sum():,} ({events.mean():.1%}), "
            f"and the rest were censored; the median time to either was {middle:,.6g}."
        )

    def reading(self, target: str, label: Callable[[Label], str]) -> str:
        base = self.chances(np.zeros((1, 1)), [self.horizon]).item()
        return (
            f"hazard ratio = exp(total); P({target} = {self._event(label)} {self._by_horizon}) = "
            f"1 - {base:.6g} ^ exp(total)"
        )

    def describe(self, total: np.ndarray, label: Callable[[Label], str]) -> str:
        chance = 1 - self.chances(total[None], [self.horizon]).item()
        return f"{self._event(label)} {self._by_horizon} ({chance:.1%})"

    def _event(self, label: Callable[[Label], str] = str) -> str:
        return " or ".join(event if event.isdigit() else label(event) for event in self.link.events)


def _marks(times: np.ndarray, events: np.ndarray) -> tuple[float, ...]:
    """A round time near the median follow-up; then even steps for as long as a tenth of the rows remain."""
    first, last = times[events].min(), times[events].max()
    end = max(min(np.quantile(times, 0.9, method="lower"), last), first)
    # The last time says nothing of those censored at it, as at the close of a study.
    end = times[times < end].max() if end == times.max() > first else end
    middle = float(np.clip(np.median(times), np.quantile(times[events], 0.25, method="lower"), None))
    middle = min(middle, end)
    rounded = (float(f"{middle:.{digits}g}") for digits in (1, 2, 3))
    horizon = next((time for time in rounded if first <= time <= end), float(middle))
    return (horizon, *np.linspace(0, end, _BRIER_TIMES + 1)[1:].tolist())
