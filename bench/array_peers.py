"""Which peers race each job on .npy files."""

from collections.abc import Callable, Sequence

from bench.everyday import arrays
from bench.expert import components, cores, mapped, pinned
from bench.peers import OUTPUT, Peer, script
from bench.rig import Array, Rig

LARGE = 4 << 30
REHEARSAL_EDGE = 64
ON_ALL_CORES = ("threads", "processes")
ON_BLAS_THREADS = ("mapped OpenBLAS", "mapped SYRK")

EVERYDAY: dict[str, tuple[Callable[..., None], str]] = {
    "NumPy": (arrays.with_numpy, "numpy"),
    "numexpr": (arrays.with_numexpr, "numexpr"),
    "SciPy": (arrays.with_scipy, "scipy"),
    "CuPy": (arrays.with_cupy, "cupy"),
    "PyTorch": (arrays.with_pytorch, "torch"),
}
# Each name's script, the module that it needs, and its first arguments.
SCRIPTS: dict[str, tuple[Callable[..., None], str, list[str]]] = {
    **{name: (*entry, ["mapped"]) for name, entry in EVERYDAY.items()},
    **{f"loading {name}": (*entry, ["loaded"]) for name, entry in EVERYDAY.items()},
    **{name: (cores.run, "numpy", [name, "cached"]) for name in ON_ALL_CORES},
    **{f"SciPy on {name}": (cores.run, "scipy", [name, "cached"]) for name in ON_ALL_CORES},
    "threads with O_DIRECT": (cores.run, "numpy", ["threads", "direct"]),
    "mapped numexpr": (mapped.with_numexpr, "numexpr", []),
    "mapped Dask": (mapped.with_dask, "dask", []),
    "mapped OpenBLAS": (mapped.with_blas, "numpy", []),
    "mapped SYRK": (components.run, "numpy", ["blas"]),
    "SYRK on threads": (components.run, "numpy", ["own"]),
    "pinned CuPy": (pinned.run, "cupy", []),
}


def declare(name: str, words: Sequence[str]) -> Peer:
    run, module, options = SCRIPTS[name]
    return script(name, run, [*options, *words], OUTPUT, [module], name in ON_BLAS_THREADS)


def corner(array: Array) -> Array:
    """Short along every axis, so that the sides of a product still match."""
    return array[(slice(REHEARSAL_EDGE),) * array.ndim]


def array_peers(rig: Rig, names: Sequence[str], job: str, inputs: Sequence[str]) -> list[Peer]:
    peers = rig.rehearsed([declare(name, [job, *inputs]) for name in names], corner)
    # Loading needs the memory twice over, and is the slower way for large files.
    if sum((rig.folder / name).stat().st_size for name in inputs) < LARGE:
        peers += [declare(f"loading {name}", [job, *inputs]) for name in names if name in EVERYDAY]
    return peers
