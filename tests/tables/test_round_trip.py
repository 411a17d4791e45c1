"""A typed table gives the same model and predictions from every format that it can be written in."""

import numpy as np
import pandas as pd
import pyreadstat
from hypothesis import given, settings
from hypothesis import strategies as st

import evosift
from evosift.io.reading import read_table, split_table
from evosift.io.settings import ReadOptions
from evosift.io.writing import write_table
from evosift.study.predicting import predict_table

ROWS = 80
COLUMNS = {
    "count": lambda rng: rng.integers(-5, 30, ROWS),
    "dose": lambda rng: rng.integers(1000, 9000, ROWS) / 1000,
    "single": lambda rng: np.float32(rng.integers(1, 20, ROWS) / 10),
    "seen": lambda rng: pd.Timestamp("1999-12-01") + pd.to_timedelta(rng.integers(90, size=ROWS), "D"),
    "stay": lambda rng: pd.to_timedelta(rng.integers(1, 200, ROWS) * 30, "min"),
    "code": lambda rng: rng.choice(["007", "012", "103"], ROWS),
    "town": lambda rng: rng.choice(["Köln", "Lyon, FR", "None"], ROWS),
    "crp": lambda rng: rng.choice(["<5", ">99", *map(str, range(5, 99, 4))], ROWS),
    "weight": lambda rng: [f"{kilos} kg" for kilos in rng.integers(50, 110, ROWS)],
}


def statistical(kind, time_format, ticks=1):
    def write(table, path):
        # These writers would store a float32 as a double, digits and all.
        table = table.astype({name: str for name in table if name == "single"})
        table = table.astype({name: float for name in table if name == "single"})
        if "stay" in table:
            table = table.assign(stay=table["stay"].dt.total_seconds() * ticks)
        formats = {"stay": time_format} if "stay" in table else None
        getattr(pyreadstat, f"write_{kind}")(table, path, variable_format=formats)

    return write


def workbook(table, path):
    with pd.ExcelWriter(path) as book:
        shortest = {name: table[name].astype(str).astype(float) for name in table if name == "single"}
        table.assign(**shortest).to_excel(book, sheet_name="data", index=False)
        for head, *cells in book.sheets["data"].columns:
            for cell in cells if head.value == "stay" else ():
                cell.number_format = "[h]:mm:ss"


WRITERS = {
    "csv": write_table,
    "tsv.gz": lambda table, path: table.to_csv(path, sep="\t", index=False),
    "parquet": pd.DataFrame.to_parquet,
    "xlsx": workbook,
    "sav": statistical("sav", "TIME8"),
    "dta": statistical("dta", "%tcHH:MM:SS", 1000),
    "xpt": statistical("xport", "TIME8."),
}


@settings(max_examples=4)
@given(st.permutations(list(COLUMNS)), st.integers(0, 1000))
def test_every_format_gives_the_same_model_and_predictions(tmp_path_factory, names, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("formats")
    table = pd.DataFrame({name: COLUMNS[name](rng) for name in names})
    table = table.mask(rng.random(table.shape) < 0.05)
    write_table(table, folder / "plain.csv")
    signal = read_table(folder / "plain.csv")[names[0]].rank(pct=True)
    table["y"] = np.where(signal > 0.5, "yes", "no")
    results = []
    for suffix, write in WRITERS.items():
        write(table, path := folder / f"table.{suffix}")
        X, y, _ = split_table(read_table(path), "y")
        model = evosift.RuleClassifier(effort=0.1, random_state=0).fit(X, y)
        with predict_table(model.model_, path, ReadOptions()) as predicted:
            shares = pd.concat(predicted.frames)["probability_yes"].tolist()
        assert shares == model.predict_proba(X)[:, 1].tolist()
        results.append((model.rule_, shares))
        pd.testing.assert_frame_equal(X, read_table(folder / "plain.csv"), check_exact=True, obj=suffix)
    assert names[0] in model.features_ and all(result == results[0] for result in results)
