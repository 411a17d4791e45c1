"""Find the few columns that predict an outcome, and the readable rule that links them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evosift.version import __version__ as __version__

# Names load on first use, so that `import evosift` and the command's help stay instant.
_HOMES = {
    "CounterPropagationClassifier": "estimators.counter_propagation",
    "GeneticSelector": "estimators.selector",
    "GeneticWeighter": "estimators.weighter",
    "Genotypes": "io.genotypes",
    "InputError": "errors",
    "RuleClassifier": "estimators.rule_models",
    "RuleRegressor": "estimators.rule_models",
    "RuleSurvival": "estimators.rule_models",
    "cluster": "parallel",
    "find": "study.find",
    "load": "estimators.rule_models",
    "plot_qq": "report.scan_figure",
    "plot_scan": "report.scan_figure",
    "read_genotypes": "io.genotype_files",
    "read_table": "io.reading",
    "scan": "scans.scanning",
    "validate": "study.second_cohort",
    "write_report": "report.page",
}
__all__ = [
    "CounterPropagationClassifier",
    "GeneticSelector",
    "GeneticWeighter",
    "Genotypes",
    "InputError",
    "RuleClassifier",
    "RuleRegressor",
    "RuleSurvival",
    "cluster",
    "find",
    "load",
    "plot_qq",
    "plot_scan",
    "presets",
    "read_genotypes",
    "read_table",
    "scan",
    "validate",
    "write_report",
]

if TYPE_CHECKING:
    from evosift import presets
    from evosift.errors import InputError
    from evosift.estimators.counter_propagation import CounterPropagationClassifier
    from evosift.estimators.rule_models import RuleClassifier, RuleRegressor, RuleSurvival, load
    from evosift.estimators.selector import GeneticSelector
    from evosift.estimators.weighter import GeneticWeighter
    from evosift.io.genotype_files import read_genotypes
    from evosift.io.genotypes import Genotypes
    from evosift.io.reading import read_table
    from evosift.parallel import cluster
    from evosift.report.page import write_report
    from evosift.report.scan_figure import plot_qq, plot_scan
    from evosift.scans.scanning import scan
    from evosift.study.find import find
    from evosift.study.second_cohort import validate


def __getattr__(name: str) -> Any:
    if name == "presets":
        return import_module("evosift.presets")
    if name in _HOMES:
        return getattr(import_module(f"evosift.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'evosift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
