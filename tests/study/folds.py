import numpy as np

from evosift.data.dataset import Dataset


def outer_folds(y, groups=None, numeric=False, seed=0):
    return Dataset.checked(np.zeros((len(y), 1)), y, groups, task="number" if numeric else "classes").folds(
        seed
    )
