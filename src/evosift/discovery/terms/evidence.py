"""The evidence for terms beyond the baseline.

One term on its own has the exact evidence of its cells. With covariates, earlier terms or a numeric outcome,
the points get a normal prior and are integrated out by Laplace's method.
"""

import numpy as np

from evosift.discovery.terms.proposals import TREND_BITS, Proposal
from evosift.search.baseline import Baseline
from evosift.search.points import EXCLUDED, condense, fit_points, hessian_of, log_loss
from evosift.search.response import Response
from evosift.stats.evidence import cell_evidence

_PRIOR_RIDGES = np.array([4.0, 0.25, 0.01])
"""The evidence averages priors for weak, strong and all but certain effects: SD 0.5, 2 and 10."""
_TREND_RIDGES = np.array([4.0, 0.25])
_LEFTOVER_RIDGES = np.array([16.0, 4.0, 16.0])
"""What terms leave to a trend is weak, however strong they are themselves."""


class TermEvidence:
    def __init__(self, baseline: Baseline, scored: Response) -> None:
        self._baseline, self._scored = baseline, scored
        self._is_exact = bool(scored.classes) and not baseline.has_covariates

    def added(self, terms: list[Proposal], first: int = 0) -> np.ndarray:
        """The bits that each term from `first` on adds to those before it, after paying for its code."""
        bits = np.zeros(len(terms) - first)
        if len(bits) and (len(terms) > 1 or not self._is_exact):
            ends = np.cumsum([0, *(len(term.truths) for term in terms)])[first:]
            features = np.vstack([term.truths for term in terms])
            bits = np.diff(
                self._integrated(features, ends, np.repeat(_PRIOR_RIDGES[:, None], len(features), axis=1))
            )
        if self._is_exact and terms and first == 0:
            bits[0] = self._of_cells(terms[0].truths)
        return bits - [term.bits for term in terms[first:]]

    def of_trend(self, axes: np.ndarray, terms: list[Proposal]) -> float:
        """The bits that a linear model of the `axes` adds to the terms."""
        features = np.vstack([*(term.truths for term in terms), axes])
        ends = np.array([len(features) - len(axes), len(features)])
        ridges = (
            np.column_stack([_PRIOR_RIDGES, _LEFTOVER_RIDGES])
            if terms
            else _TREND_RIDGES[:, None].repeat(2, axis=1)
        )
        priors = np.repeat(ridges, [ends[0], len(axes)], axis=1)
        return float(np.diff(self._integrated(features, ends, priors))[0] - TREND_BITS)

    def _of_cells(self, truths: np.ndarray) -> float:
        scored = self._scored
        cells = np.arange(1, len(truths) + 1) @ truths
        counts = np.bincount(
            cells * scored.classes + scored.values,
            scored.evidence_weights,
            (len(truths) + 1) * scored.classes,
        )
        return cell_evidence(counts.reshape(-1, scored.classes), given_totals=True)

    def _integrated(self, features: np.ndarray, ends: np.ndarray, priors: np.ndarray) -> np.ndarray:
        """log2 of the marginal likelihood of the baseline with the first `end` features, for each end.

        It averages over the rows of `priors`, each of which has a ridge for every feature.
        """
        design, scored = condense(np.vstack([self._baseline.design, features]), self._scored)
        design, weights, fixed = design[None], scored.weights[None], len(self._baseline.design)
        is_used = np.arange(len(features)) < ends[:, None, None]
        priors = np.where(is_used, priors, EXCLUDED).reshape(-1, len(features))
        ridge = np.hstack([np.tile(self._baseline.ridge, (len(priors), 1)), priors])
        fitted = fit_points(design, scored, weights, ridge)
        hessian = hessian_of(design, scored, weights, ridge, fitted)
        # The baseline's own points are maximised on both sides, so only the rest pay for their volume.
        volume = np.linalg.slogdet(hessian)[1] - np.linalg.slogdet(hessian[..., :fixed, :fixed])[1]
        volume = (volume - np.log(priors).sum(axis=1, keepdims=True)).sum(axis=1)
        nats = -log_loss(fitted.objective, weights.sum(), scored) - volume / 2
        by_prior = nats.reshape(len(ends), -1)
        return (np.logaddexp.reduce(by_prior, axis=1) - np.log(by_prior.shape[1])) / np.log(2)
