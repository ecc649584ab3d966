"""Read a TIFF stack with tifffile, which decodes on all cores, and sum its pages."""

import os

import numpy as np
import tifffile


def with_tifffile(output: str, name: str) -> None:
    np.save(output, tifffile.imread(name, maxworkers=os.cpu_count()).sum(axis=0))
