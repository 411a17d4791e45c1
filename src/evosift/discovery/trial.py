"""A fit with a treatment: whether its arms are alike at baseline, and its modifiers as terms of the model."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evosift.data.arms import Arms
from evosift.data.table import Table
from evosift.discovery.default import Discovery
from evosift.discovery.evolution import Pricing
from evosift.discovery.fitter import Fitter
from evosift.discovery.modifiers import Modifier, ModifierSearch, products
from evosift.discovery.proof import Prover
from evosift.discovery.proposals import Terms, as_slopes, size_of
from evosift.discovery.tentative import add_tentative
from evosift.discovery.term_search import TermSearch
from evosift.outcomes.multiclass import of_classes
from evosift.rules.expression import And, Compare, OneOf, Rule, Variable
from evosift.rules.model import Case, Slope, Verdicts
from evosift.search.baseline import Baseline, Lines, fit_design
from evosift.stats.evidence import THRESHOLD

IMBALANCE_BITS = float(np.log2(100))
"""At most one randomised trial in a hundred is taken for something else."""
_CONFOUNDER_CONDITIONS = 20


@dataclass(frozen=True)
class Trial:
    modifiers: tuple[Modifier, ...] = ()
    unproven: Modifier | None = None
    """The best further candidate."""
    confounders: Terms = ()
    """What tells the arms apart, the clearest first; nothing unless that is beyond chance."""
    unbalanced: Terms = ()
    """Those of them that are established; all, if only together."""
    overlap: float = 1.0
    """The least share of an arm that the control matches in its chance of being treated."""
    search: ModifierSearch | None = None

    def interactions(self) -> np.ndarray:
        """The modifiers times the arms. Both are centred, which leaves their own effects to be found."""
        assert self.search
        shapes = as_slopes(np.vstack([modifier.shape.features for modifier in self.modifiers]))
        return products(shapes, as_slopes(1.0 * self.search.members[1:]))


def arm_rules(arms: Arms, table: Table) -> list[Rule]:
    is_text = table.column(arms.column).is_text
    return [
        OneOf(arms.column, (str(label),))
        if is_text
        else Compare((Variable(arms.column),), "=", (float(label),))
        for label in arms.labels
    ]


def with_arms(baseline: Baseline, arms: Arms, table: Table) -> Baseline:
    """Each arm gets points against the control, whatever the column's type."""
    rules, is_present = arm_rules(arms, table), arms.members(table).any(axis=1)
    lines = tuple(Case(rules[place], ()) for place in np.flatnonzero(is_present)[1:])
    names = [arms.column, *baseline.table.positions]
    return Baseline(table.only(names), (lines,) * bool(lines) + baseline.terms)


def run_trial(search: TermSearch, members: np.ndarray, prognostic: Terms) -> Trial:
    """`search` has the model's fitter, and a catalogue of every column but the treatment."""
    if not members.any(axis=1).all():
        return Trial()
    trial, chances = _propensity(search, members)
    modifiers = ModifierSearch(search.catalogue, search.fitter, members, chances, search.budget.effort)
    found, unproven = modifiers.run((*prognostic, *trial.confounders), search.room)
    return replace(trial, modifiers=tuple(found), unproven=unproven, search=modifiers)


def _propensity(search: TermSearch, members: np.ndarray) -> tuple[Trial, np.ndarray]:
    """The same search, with the arm as its outcome: what it finds, and each row's chance of each arm."""
    sampling, outcome = (
        search.fitter.sampling,
        of_classes("arm", members.argmax(axis=0), tuple(range(len(members)))),
    )
    units = sampling.groups.numbers if sampling.groups else None
    fitter = Fitter(np.ones((1, members.shape[1])), outcome, sampling.weights, units)
    fitter.sampling = replace(fitter.sampling, probes=sampling.probes)
    search = replace(search, fitter=fitter, room=_CONFOUNDER_CONDITIONS, record=lambda *_: None, rules=[])
    prover = Prover(search)
    terms = prover.establish(search.improve(fitter.fit(()), Pricing(fitter.degrees)).terms)
    evidence = max(prover.evidence(terms), prover.many_causes(()) - search.catalogue.bits["global"])
    if evidence < IMBALANCE_BITS:
        return Trial(), _chances(fitter, ())
    shares = _chances(fitter, terms)
    shares /= shares.sum(axis=1, keepdims=True)
    overlap = float(np.minimum(shares[0], shares[1:]).sum(axis=1).min())
    confounders = (*terms, *add_tentative(search, terms))
    return Trial(confounders=confounders, unbalanced=terms or confounders, overlap=overlap), _chances(
        fitter, confounders
    )


def _chances(fitter: Fitter, terms: Terms) -> np.ndarray:
    """Without random intercepts, which would take all of a treatment that was given to whole groups."""
    expected = fit_design(fitter.design(terms), fitter.outcome, fitter.sampling.weights).expected
    return np.vstack([1 - expected, expected]) if len(expected) == 1 else expected


def with_modifiers(
    found: Discovery, modifiers: tuple[Modifier, ...], rules: list[Rule], baseline: Baseline, room: int
) -> Discovery:
    """Modifiers have first claim on the model's conditions. `rules` are the arms'."""
    shapes = tuple(modifier.shape for modifier in modifiers)
    established = _leading(found.established, room - size_of(shapes))
    known = np.vstack([baseline.design, *(term.features for term in established)])
    terms, bits = [], dict(found.bits)
    for modifier in modifiers:
        # A shape that the model lacks gets points in every arm, and otherwise only beyond the control's.
        is_new = not _spans(known, modifier.shape.features) or len(modifier.shape.lines) > len(
            modifier.shape.features
        )
        lines = _within(modifier.shape.lines, rules if is_new else rules[1:])
        terms.append(replace(modifier.shape, bits=modifier.code_length, build=partial(tuple, lines)))
        bits[terms[-1]] = modifier.bits
        known = np.vstack([known, modifier.shape.features])
    tentative = tuple(term for term in found.tentative if not _spans(known, term.features))
    tentative = _leading(tentative, room - size_of(shapes) - size_of(established))
    proven = [term for term in terms if bits[term] >= THRESHOLD]
    return replace(
        found,
        established=(*established, *proven),
        tentative=(*(term for term in terms if term not in proven), *tentative),
        bits=bits,
    )


def with_modifier_verdicts(verdicts: Verdicts, modifiers: tuple[Modifier, ...]) -> Verdicts:
    """A column's evidence is the greater of that for its own effect and for its modifying the treatment's."""
    weighed = dict(zip(verdicts.columns, zip(verdicts.evidence, verdicts.p_values, strict=True), strict=True))
    for modifier in modifiers:
        own = round(modifier.bits, 2), float(f"{2.0**-modifier.tail_bits:.3g}")
        for name in weighed.keys() & {name for line in modifier.shape.lines for name in line.features}:
            weighed[name] = max(weighed[name], own)
    return replace(
        verdicts,
        evidence=tuple(bits for bits, _ in weighed.values()),
        p_values=tuple(p_value for _, p_value in weighed.values()),
    )


def _leading(terms: Terms, room: int) -> Terms:
    return terms[: int(np.count_nonzero(np.cumsum([term.size for term in terms]) <= room))]


def _spans(design: np.ndarray, features: np.ndarray) -> bool:
    left = features.T - design.T @ np.linalg.lstsq(design.T, features.T.astype(float), rcond=1e-6)[0]
    return bool(np.square(left).mean() < 1e-8)


def _within(lines: Lines, arms: list[Rule]) -> Lines:
    return tuple(_in_arm(line, arm) for line in lines for arm in arms)


def _in_arm(line: Case | Slope, arm: Rule) -> Case | Slope:
    if isinstance(line, Case):
        return Case(And((arm, *(line.rule.parts if isinstance(line.rule, And) else [line.rule]))), ())
    (amount,) = line.factors
    # Counted from a typical value, a slope leaves the arm's own points as the effect in a typical row.
    is_bend = amount.origin in (amount.low, amount.high) and (amount.per < 0 or amount.typical == amount.low)
    return Slope((amount if is_bend else replace(amount, origin=amount.typical),), (), arm)
