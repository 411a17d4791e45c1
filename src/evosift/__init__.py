"""Find the few columns that predict an outcome, and the readable rule that links them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Names load on first use, so that `import evosift` and `evosift --help` stay instant.
_HOMES = {
    "CounterPropagationClassifier": "estimators.counter_propagation",
    "GeneticSelector": "estimators.selector",
    "GeneticWeighter": "estimators.weighter",
    "Genotypes": "data.genotypes",
    "InputError": "errors",
    "RuleClassifier": "estimators.rule_models",
    "RuleRegressor": "estimators.rule_models",
    "cluster": "parallel",
    "find": "study.finding",
    "load": "estimators.rule_models",
    "plot_scan": "report.scan_figure",
    "read_genotypes": "data.genotype_files",
    "read_table": "data.reading",
    "scan": "search.scanning",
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
    "cluster",
    "find",
    "load",
    "plot_scan",
    "presets",
    "read_genotypes",
    "read_table",
    "scan",
    "write_report",
]

if TYPE_CHECKING:
    from evosift import presets
    from evosift.data.genotype_files import read_genotypes
    from evosift.data.genotypes import Genotypes
    from evosift.data.reading import read_table
    from evosift.errors import InputError
    from evosift.estimators.counter_propagation import CounterPropagationClassifier
    from evosift.estimators.rule_models import RuleClassifier, RuleRegressor, load
    from evosift.estimators.selector import GeneticSelector
    from evosift.estimators.weighter import GeneticWeighter
    from evosift.parallel import cluster
    from evosift.report.page import write_report
    from evosift.report.scan_figure import plot_scan
    from evosift.search.scanning import scan
    from evosift.study.finding import find


def __getattr__(name: str) -> Any:
    if name == "presets":
        return import_module("evosift.presets")
    if name in _HOMES:
        return getattr(import_module(f"evosift.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'evosift' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
