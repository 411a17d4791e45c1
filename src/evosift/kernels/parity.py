"""Finds conditions whose exclusive-or follows a two-class outcome."""

import numpy as np

from evosift.kernels import simd_rows
from evosift.kernels.bits import popcount
from evosift.kernels.jit import helper, kernel
from evosift.kernels.simd_rows import PARITY_LANES

_CACHED_WORDS = 3072


@kernel
def scan_parities(
    blocks: np.ndarray,
    split: int,
    rates: np.ndarray,
    moments: np.ndarray,
    following: np.ndarray,
    pairs: np.ndarray,
    order: int,
    first: int,
    last: int,
    best: np.ndarray,
    members: np.ndarray,
) -> None:
    """Keep in `best` and `members` the strongest pairs or triples that begin with conditions first to last.

    Conditions count as +1 or -1. A combination's strength is the squared difference between the classes in
    the mean product of its centred, scaled conditions: what it adds to its parts.

    `blocks` is (conditions / 16, words, 16), the words before `split` holding class 0. `rates` turns each
    class's count into its share of the difference. The rows of `moments` are each condition's mean, class
    difference and inverse variance. `following` is the first condition of the next column. A scan of pairs
    writes their uncentred differences into `pairs`, if it has rows; a scan of triples reads them there.
    """
    words, count = blocks.shape[1], moments.shape[1]
    prefix = np.empty(words, np.uint64)
    differences, strengths = np.empty(count, np.float32), np.empty(count, np.float32)
    start, out, prefix_start = (
        np.int64(blocks.ctypes.data),
        np.int64(differences.ctypes.data),
        np.int64(prefix.ctypes.data),
    )
    mean, single, scale = moments[0], moments[1], moments[2]
    floor = best[_weakest(best)]
    # A pair's second members come in runs that stay in the first-level cache while the first one changes.
    run = count if order == 3 else max(_CACHED_WORDS // words // PARITY_LANES, 16) * PARITY_LANES
    for opening in range(0, count, run):
        end = min(opening + run, count)
        for a in range(first, min(last, end)):
            for b in range(following[a], end) if order == 3 else range(a, a + 1):
                for word in range(words):
                    prefix[word] = blocks[a // PARITY_LANES, word, a % PARITY_LANES]
                    if order == 3:
                        prefix[word] ^= blocks[b // PARITY_LANES, word, b % PARITY_LANES]
                begin = max(following[b] // PARITY_LANES * PARITY_LANES, opening)
                for c in range(begin, end, PARITY_LANES):
                    simd_rows.weigh_differences(
                        (out + 4 * c, start + 8 * c * words, prefix_start, split, words, rates[0], rates[1])
                    )
                hits, mean_a, mean_b = np.int32(0), mean[a], mean[b]
                if order == 3:
                    weight = scale[a] * scale[b]
                    by_mean = mean_a * single[b] + mean_b * single[a] - pairs[a, b]
                    for c in range(np.uint64(begin), np.uint64(end)):
                        contrast = differences[c] + by_mean * mean[c]
                        contrast += mean_a * (mean_b * single[c] - pairs[b, c]) - mean_b * pairs[a, c]
                        strengths[c] = strength = contrast * contrast * weight * scale[c]
                        hits = np.int32(hits + (strength > floor))
                else:
                    weight, single_a = scale[a], single[a]
                    for c in range(np.uint64(begin), np.uint64(end)):
                        contrast = differences[c] - mean_a * single[c] - single_a * mean[c]
                        strengths[c] = strength = contrast * contrast * weight * scale[c]
                        hits = np.int32(hits + (strength > floor))
                    for c in range(begin, end if len(pairs) else 0):
                        pairs[a, c] = differences[c]
                for c in range(max(following[b], opening), end if hits else 0):
                    if strengths[c] > floor:
                        place = _weakest(best)
                        best[place] = strengths[c]
                        members[place, 0], members[place, 1], members[place, 2] = a, b, c
                        floor = best[_weakest(best)]


@helper
def _weakest(best: np.ndarray) -> int:
    place = 0
    for other in range(1, len(best)):
        if best[other] < best[place]:
            place = other
    return place


@kernel
def match_halves(
    words: np.ndarray, labels: np.ndarray, rows: int, keys: np.ndarray, slots: int, members: np.ndarray
) -> int:
    """Meet in the middle: find five conditions whose exclusive-or is the label on a few sampled rows.

    `keys[sample]` holds each condition's bits on those rows, then the label's; all are below `slots`.
    Condition 0 is all false, which admits combinations of four. Writes the match that agrees or disagrees
    with the labels on the most rows into `members`, and returns agreements minus disagreements, unsigned.
    """
    count, length = words.shape
    heads = np.empty(slots, np.int32)
    chain = np.empty((count * count // 2 + 1, 3), np.int32)
    early = min(4, length)
    early_rows = min(64 * early, rows)
    best = 0
    for sample in range(len(keys)):
        key = keys[sample]
        for slot in range(slots):
            heads[slot] = -1
        stored = 0
        for c in range(2, count - 2):
            # The table holds just the pairs below c, so each set of five is met once.
            for a in range(c - 1):
                slot = key[a] ^ key[c - 1]
                chain[stored, 0], chain[stored, 1], chain[stored, 2] = a, c - 1, heads[slot]
                heads[slot] = stored
                stored += 1
            for d in range(c + 1, count - 1):
                partial = key[count] ^ key[c] ^ key[d]
                for e in range(d + 1, count):
                    link = heads[np.uint64(partial ^ key[np.uint64(e)])]
                    while link >= 0:
                        a, b, link = chain[link, 0], chain[link, 1], chain[link, 2]
                        wrong = 0
                        for word in range(length):
                            if word == early and (2 * wrong - early_rows) ** 2 < 9 * early_rows:
                                wrong = rows // 2
                                break
                            parity = words[a, word] ^ words[b, word] ^ words[c, word] ^ words[d, word]
                            wrong += popcount(parity ^ words[e, word] ^ labels[word])
                        if abs(2 * wrong - rows) > best:
                            best = abs(2 * wrong - rows)
                            members[0], members[1], members[2], members[3], members[4] = a, b, c, d, e
    return best
