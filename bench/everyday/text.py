"""Read a table with numpy.loadtxt, and save it or its mean."""

import numpy as np


def with_loadtxt(output: str, job: str, name: str, dtype: str) -> None:
    table = np.loadtxt(name, dtype, delimiter="," if name.endswith(".csv") else None)
    np.save(output, table.mean(axis=0) if job == "mean" else table)
