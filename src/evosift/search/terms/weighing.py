"""The evidence for terms beyond the baseline.

One term on its own has the exact evidence of its cells. With covariates, earlier terms or a numeric outcome,
the points get a normal prior and are integrated out by Laplace's method.
"""

import numpy as np
from numpy.random import Generator

from evosift.fitness.evidence import cell_evidence
from evosift.fitness.outcome import Outcome
from evosift.fitness.points import curvature, fit_points, log_loss
from evosift.search.conditions import Conditions
from evosift.search.terms.baseline import Baseline
from evosift.search.terms.proposals import TREND_BITS, Proposal

_PRIOR_RIDGES = np.array([4.0, 0.25])
"""The evidence averages a prior for weak effects (SD 0.5) and one for strong effects (SD 2)."""
_EXCLUDED = 1e12
_TREND_AXES = 24
_TREND_ROWS = 5000


class Scales:
    def __init__(self, baseline: Baseline, witness: Outcome) -> None:
        self._baseline, self._witness = baseline, witness
        self._is_exact = bool(witness.classes) and not baseline.has_covariates

    def added(self, terms: list[Proposal], first: int = 0) -> np.ndarray:
        """The bits that each term from `first` on adds to those before it, after paying for its code."""
        bits = np.zeros(len(terms) - first)
        if len(bits) and (len(terms) > 1 or not self._is_exact):
            ends = np.cumsum([0, *(len(term.truths) for term in terms)])[first:]
            bits = np.diff(self._integrated(np.vstack([term.truths for term in terms]), ends))
        if self._is_exact and terms and first == 0:
            bits[0] = self._of_cells(terms[0].truths)
        return bits - [term.bits for term in terms[first:]]

    def trend(self, conditions: Conditions, rng: Generator) -> float:
        """The bits for many small causes together: one linear model of all columns' ranks.

        No single rule may be provable where this is. It uses the leading principal axes, found from X alone.
        """
        binned, coarse = conditions.binned, conditions.coarse
        ranks = (
            (binned.below + binned.counts / 2)
            / np.repeat(np.maximum(binned.table.rows - binned.gaps, 1), binned.bins + 1)
        ).astype(np.float32)
        ranks[binned.starts[1:] - 1] = 0.5
        answers = coarse[binned.is_nominal[coarse.column]]
        ordered = np.flatnonzero(~binned.is_nominal)
        features = np.vstack(
            [
                ranks[binned.starts[ordered, None] + binned.codes[ordered]],
                (binned.codes[answers.column] == answers.low[:, None]) / np.float32(2),
            ]
        )
        features -= features.mean(axis=1, keepdims=True)
        sample = features[:, rng.permutation(features.shape[1])[:_TREND_ROWS]]
        axes = rng.standard_normal((len(features), min(_TREND_AXES, *sample.shape)), np.float32)
        for _ in range(2):
            axes = np.linalg.qr(sample @ (sample.T @ axes))[0]
        # Ranks run from 0 to 1, so the priors on points suit a few columns; many must share the effect.
        scores = (axes.T @ features) * min(2.0, 8 / np.sqrt(len(features)))
        return float(np.diff(self._integrated(scores, np.array([0, len(scores)])))[0] - TREND_BITS)

    def _of_cells(self, truths: np.ndarray) -> float:
        witness = self._witness
        cells = np.arange(1, len(truths) + 1) @ truths
        counts = np.bincount(
            cells * witness.classes + witness.values, witness.credit, (len(truths) + 1) * witness.classes
        )
        return cell_evidence(counts.reshape(-1, witness.classes))

    def _integrated(self, features: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """log2 of the marginal likelihood of the baseline with the first `end` features, for each end."""
        witness, fixed = self._witness, len(self._baseline.design)
        design, weights = np.vstack([self._baseline.design, features])[None], witness.weights[None]
        is_used = np.arange(len(features)) < ends[:, None, None]
        priors = np.where(is_used, _PRIOR_RIDGES[:, None], _EXCLUDED).reshape(-1, len(features))
        ridge = np.hstack([np.tile(self._baseline.ridge, (len(priors), 1)), priors])
        fitted = fit_points(design, witness, weights, ridge)
        hessian = curvature(design, witness, weights, ridge, fitted)
        # The baseline's own points are maximised on both sides, so only the rest pay for their volume.
        volume = np.linalg.slogdet(hessian)[1] - np.linalg.slogdet(hessian[..., :fixed, :fixed])[1]
        volume = (volume - np.log(priors).sum(axis=1, keepdims=True)).sum(axis=1)
        nats = -log_loss(fitted.objective, weights.sum(), witness) - volume / 2
        mixed = np.logaddexp.reduce(nats.reshape(len(ends), -1), axis=1) - np.log(len(_PRIOR_RIDGES))
        return mixed / np.log(2)
