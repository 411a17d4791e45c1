"""What a fit says of a treatment."""

from collections.abc import Hashable
from dataclasses import dataclass

from evosift.outcomes.base import Label


@dataclass(frozen=True)
class ArmEffect:
    """One arm against the control, in all rows or a subgroup, with the usual 95% interval and p-value."""

    arm: Label
    contrast: str
    """Which two of several classes are compared; otherwise ""."""
    measure: str
    value: float
    low: float
    high: float
    p_value: float
    rows: int
    """Of this arm and the control."""
    summary: str
    """What the absolute figures are: a share, a mean or a rate."""
    control_mean: float
    arm_mean: float
    difference: float
    """Between those, adjusted as `value` is."""
    difference_low: float
    difference_high: float


@dataclass(frozen=True)
class Subgroup:
    rule: str
    columns: tuple[Hashable, ...]
    is_modifier: bool
    """If not, its columns only predict the outcome."""
    effects: tuple[ArmEffect, ...]


@dataclass(frozen=True)
class Treatment:
    column: Hashable
    control: Label
    effects: tuple[ArmEffect, ...]
    """In all rows. They were named beforehand, and pay for no search."""
    modifiers: tuple[Hashable, ...]
    evidence: float
    """The bits of the first modifier, or of the best candidate, after paying for that search."""
    detectable: float
    """The ratio or difference between two halves' effects that would be found four times in five."""
    subgroups: tuple[Subgroup, ...]
    confounders: tuple[Hashable, ...]
    """The columns in which the arms differ beyond chance, for which `effects` are then adjusted."""
    crude: tuple[ArmEffect, ...]
    """With confounders: the effects without that adjustment."""
