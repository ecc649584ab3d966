"""Times gpuproc beside its peers, checking every result: make bench BENCH_FLAGS='...'"""

import argparse
import os
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

from bench import (
    choice,
    climate,
    cold,
    containers,
    detector,
    fft,
    files,
    filters,
    formulas,
    gemm,
    groups,
    medians,
    neighbours,
    pca,
    residues,
    shards,
    signals,
    sorting,
    stores,
    streaming,
    sweep,
    text,
    tiff,
    transposition,
    virtual,
)
from bench.peers import KINDS
from bench.rig import Rig

GROUPS = {
    "formulas": formulas.elementwise,
    "reductions": formulas.reductions,
    "sweep": sweep.every_operation,
    "transposition": transposition.sinograms,
    "cold-disk": cold.mean_from_disk,
    "streaming": streaming.two_large_files,
    "classics": streaming.classics,
    "auto": choice.ladder,
    "shards": shards.one_file_or_many,
    "files-gzip": files.gzip_in_and_out,
    "files-large-gzip": files.large_gzip,
    "files-frames": files.detector_frames,
    "files-netcdf": files.packed_netcdf,
    "files-layouts": files.layouts,
    "detector": detector.whole_run,
    "climate": climate.ten_years,
    "containers": containers.against_npy,
    "zarr": stores.both,
    "virtual": virtual.against_sources,
    "text": text.tables,
    "tiff": tiff.stacks,
    "gemm-kernels": gemm.kernels,
    "gemm-residues": residues.kernels,
    "gemm-short": gemm.short_sums,
    "gemm-files": gemm.file_to_file,
    "gram": gemm.gram,
    "groups": groups.all_jobs,
    "medians": medians.of_frames,
    "sorting": sorting.lines,
    "pca": pca.project,
    "neighbours": neighbours.all_jobs,
    "fft": fft.rows,
    "welch": signals.spectra,
    "correlation": signals.correlation,
    "filters": filters.every_kind,
    "gemm-host": gemm.on_the_host,
}
FAMILIES = {"files": [name for name in GROUPS if name.startswith("files-")]}


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=[*GROUPS, *FAMILIES], default=list(GROUPS))
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument(
        "--folder", default="/dev/shm", help="for the data: 36 GB, or 5 without a GPU"
    )
    parser.add_argument("--disk", type=Path, default=Path("/var/tmp"), help="for cold-disk: 4 GiB")
    parser.add_argument("--device", help="gpu if there is one, else auto")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--shrink", type=int, default=1, help="divides the large sizes, for a trial"
    )
    parser.add_argument(
        "--baseline", type=Path, help="another gpuproc, which is timed in turns with this one"
    )
    parser.add_argument(
        "--peers", nargs="*", choices=KINDS, default=KINDS, help="the kinds to race, or none"
    )
    parser.add_argument(
        "--cells", default="", help="for sweep: a regular expression, such as 'max.* uint8 Nx3'"
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gpuproc-bench-", dir=options.folder) as folder:
        rig = Rig(
            options.build,
            Path(folder),
            options.disk,
            options.device,
            options.repeats,
            options.shrink,
        )
        rig.baseline = options.baseline and options.baseline.resolve()
        rig.cells = options.cells
        rig.kinds = options.peers
        print(f"{rig.gpu or 'no GPU'}, {os.cpu_count()} cores, files in {options.folder}")
        names = [name for chosen in options.only for name in FAMILIES.get(chosen, [chosen])]
        for name in names:
            print(f"\n== {name}", flush=True)
            rig.clear()
            start = time.perf_counter()
            # A process that has used CUDA keeps the GPU awake, which shortens every later start.
            group = get_context("fork").Process(target=GROUPS[name], args=[rig])
            group.start()
            group.join()
            if group.exitcode:
                raise SystemExit(f"{name} failed")
            print(f"({name} took {time.perf_counter() - start:.0f} s)", flush=True)


if __name__ == "__main__":
    main()
