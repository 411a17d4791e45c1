"""What the three reproductions share: their options, and the page that they fill."""

import argparse
import io
from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from benchmarks import common
from evosift.parallel import map_tasks

STYLE = {
    "svg.hashsalt": "evosift",
    "svg.fonttype": "none",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class Page:
    name: str
    data: Path | None
    quick: bool
    write: bool
    jobs: int

    def publish(self, marker, content):
        common.publish(f"papers/{self.name}.md", marker, content, self.write)

    def draw(self, marker, plot, *arguments, panels=1, **layout):
        """Call `plot(axes, *arguments)`. The figure is rendered even when it is not kept."""
        with mpl.rc_context(STYLE):
            figure = Figure((2.2 + 3 * panels, 3), layout="constrained")
            plot(figure.subplots(1, panels, **layout), *arguments)
            path = common.DOCS / "papers" / f"{self.name}-{marker}.svg"
            figure.savefig(path if self.write else io.BytesIO(), format="svg", metadata={"Date": None})

    def map(self, function, tasks):
        """`function(*task)` for each task, on `jobs` threads."""
        with threadpool_limits(1):
            return list(map_tasks(lambda _, task: function(*task), None, tasks, self.jobs))


def run(name, parts, arguments=None, *, needs_data=True):
    """Run the chosen parts, each a function of the page."""
    parser = argparse.ArgumentParser(f"python -m benchmarks.papers.{name}")
    parser.add_argument("--data", type=Path, help="the folder of public data sets")
    parser.add_argument("--only", choices=list(parts), action="append", help="run this part alone")
    parser.add_argument("--jobs", type=int, default=-1)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="a small run on generated data")
    mode.add_argument("--write", action="store_true", help="rebuild the page")
    options = parser.parse_args(arguments)
    if needs_data and not (options.quick or options.data):
        parser.error("give --data, or --quick")
    page = Page(name, options.data, options.quick, options.write, options.jobs)
    for part in options.only or parts:
        parts[part](page)


def beside(ours, paper, digits=1):
    """Our figure, with the paper's in brackets if it has one."""
    return f"{ours:.{digits}f}" + ("" if paper is None else f" ({paper:.{digits}f})")
