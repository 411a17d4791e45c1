"""Speed of the texture features beside other tools, and of the whole pipeline.

python -m benchmarks.texture --data DATA [--write] [--quick]
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from importlib.util import find_spec
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
import pydicom
from threadpoolctl import threadpool_limits

from benchmarks.common import publish, timed
from evosift.imaging import read_slice, segment_lungs, texture_features
from evosift.imaging.settings import TextureSettings

PAGE = "benchmarks/imaging.md"


def grey_levels(image, mask):
    """The peers are handed the slice already binned, off the clock."""
    return np.where(mask, TextureSettings().grey_levels(image), 0).astype(np.uint8)


def evosift_job(image, mask):
    return lambda: texture_features(image, mask, wiener=0)


def mahotas_job(image, mask):
    from mahotas.features import haralick

    levels = grey_levels(image, mask)
    return lambda: haralick(levels, ignore_zeros=True, compute_14th_feature=True, return_mean=True)


def pyradiomics_job(image, mask):
    import SimpleITK
    from radiomics import firstorder, glcm, glrlm, imageoperations

    wanted = {
        firstorder.RadiomicsFirstOrder: "Mean Variance Skewness Kurtosis",
        glcm.RadiomicsGLCM: "JointEnergy Contrast Correlation SumSquares Idm SumAverage ClusterTendency"
        " SumEntropy JointEntropy DifferenceVariance DifferenceEntropy Imc1 Imc2 MCC",
        glrlm.RadiomicsGLRLM: "ShortRunEmphasis LongRunEmphasis GrayLevelNonUniformity RunLengthNonUniformity"
        " RunPercentage LowGrayLevelRunEmphasis HighGrayLevelRunEmphasis",
    }
    pair = [SimpleITK.GetImageFromArray(array) for array in (grey_levels(image, mask), mask.astype(np.uint8))]
    pair = imageoperations.cropToTumorMask(*pair, imageoperations.checkMask(*pair)[0])

    def run():
        for family, names in wanted.items():
            features = family(*pair, binWidth=1)
            for name in names.split():
                features.enableFeatureByName(name)
            assert np.isfinite(list(features.execute().values())).all()

    return run


def mirp_job(image, mask):
    from mirp import extract_features

    levels = grey_levels(image, mask).astype(float)
    return lambda: extract_features(
        image=levels[None],
        mask=mask[None].astype(int),
        by_slice=True,
        base_feature_families=["statistics", "glcm", "glrlm"],
        base_discretisation_method="none",
        glcm_spatial_method="2d_average",
        glrlm_spatial_method="2d_average",
    )


def milliseconds(make_job, slices, repeats):
    """Processor time for a slice: the best of `repeats` passes, after a call to warm up."""
    jobs = [make_job(*pair) for pair in slices]
    jobs[0]()
    passes = []
    for _ in range(repeats):
        start = process_time()
        for job in jobs:
            job()
        passes.append(process_time() - start)
    return 1000 * min(passes) / len(jobs)


def feature_speeds(paths):
    slices = [(ct.hounsfield, segment_lungs(ct.hounsfield, ct.spacing)) for ct in map(read_slice, paths)]
    ours = milliseconds(evosift_job, slices, 9)
    rows = [("evosift", "all 26, with binning", ours, 1.0)]
    for name, module, features, job, repeats in [
        ("mahotas", "mahotas", "14 Haralick", mahotas_job, 9),
        ("pyradiomics", "radiomics", "25 of the 26", pyradiomics_job, 3),
        ("MIRP", "mirp", "its three families, 59", mirp_job, 1),
    ]:
        if find_spec(module):
            theirs = milliseconds(job, slices, repeats)
            rows.append((name, features, theirs, theirs / ours))
    return pd.DataFrame(rows, columns=["tool", "features", "ms a slice", "times evosift's"])


def write_variants(paths, folder, copies):
    """Copies that differ in one pixel, so that none is dropped as a duplicate."""
    folder.mkdir()
    for place, path in enumerate(paths):
        dataset = pydicom.dcmread(path)
        for copy in range(copies):
            dataset.PixelData = dataset.PixelData[:-2] + copy.to_bytes(2, "little")
            dataset.save_as(folder / f"{place}-{copy}.dcm")


# A child's peak starts from its parent's size, so a small process stands between.
_REPORT_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stderr=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def run_command(folder, jobs, cache):
    out = folder.with_suffix(".csv")
    command = [sys.executable, "-m", "evosift", "texture", folder, "--out", out, "--jobs", str(jobs)]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    peak, seconds = timed(
        subprocess.check_output, [sys.executable, "-c", _REPORT_PEAK, *command], env=environment
    )
    count = len(pd.read_csv(out))
    return count, jobs, seconds, count / seconds, int(peak) / 1024


def pipeline_speeds(paths, copies):
    with tempfile.TemporaryDirectory() as scratch:
        small, large, cache = (Path(scratch, name) for name in ("small", "large", "cache"))
        write_variants(paths, small, 1)
        write_variants(paths, large, copies)
        runs = [("first, compiling", small, 1), ("later", small, 1), ("later", large, 1), ("later", large, 2)]
        rows = [(name, *run_command(folder, jobs, cache)) for name, folder, jobs in runs]
    return pd.DataFrame(rows, columns=["run", "slices", "jobs", "seconds", "slices a second", "peak MB"])


def parse_options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--quick", action="store_true")
    return parser.parse_args()


def main():
    options = parse_options(__doc__)
    paths = sorted((options.data / "ct/lidc/slices").rglob("*.dcm"))[:: 6 if options.quick else 1]
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        logging.disable(logging.WARNING)
        publish(PAGE, "texture-features", feature_speeds(paths[::5]), options.write)
    publish(PAGE, "texture-pipeline", pipeline_speeds(paths, 10), options.write)


if __name__ == "__main__":
    main()
