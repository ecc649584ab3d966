"""Makes the files in this folder, which are synthetic: python3 sample-data/make.py"""

from pathlib import Path

import h5py
import numpy as np

FOLDER = Path(__file__).parent


def main() -> None:
    rng = np.random.default_rng(1)
    with h5py.File(FOLDER / "counts.h5", "w") as file:
        counts = rng.poisson(400, (2, 3, 4)).astype(np.uint16)
        options = {"chunks": (1, 3, 4), "compression": "gzip", "shuffle": True}
        file.create_dataset("entry/data", data=counts, **options).attrs["units"] = "counts"
    np.save(FOLDER / "gain.npy", (rng.integers(6, 11, (3, 4)) / 8).astype(np.float32))
    np.array([0, 4.4, 9.6, 30, 80], "<f8").tofile(FOLDER / "samples.raw")
    np.save(FOLDER / "weights.npy", np.array([1e30, 0.25, 0.5, -1e30], np.float32))
    np.save(FOLDER / "ones.npy", np.ones(4, np.float32))
    with h5py.File(FOLDER / "x.h5", "w") as file:
        file["data"] = rng.integers(-4, 5, (100, 3)).astype(np.float32)


if __name__ == "__main__":
    main()
