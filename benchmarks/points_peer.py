"""FasterRisk on one fold: `python points_peer.py IN.npz OUT.npz`. It pins old libraries, so it runs apart."""

import sys
from time import perf_counter

import numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer

if __name__ == "__main__":
    given = np.load(sys.argv[1])
    start = perf_counter()
    search = RiskScoreOptimizer(given["train"], 2.0 * given["y"] - 1, k=int(given["lines"]))
    search.optimize()
    points = search.get_models(0)[2]
    np.savez(sys.argv[2], scores=given["test"] @ points, seconds=perf_counter() - start)
