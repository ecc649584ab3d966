"""The sum of a microscope's frames, in a deflated TIFF stack."""

import numpy as np
import tifffile

from bench.everyday.tiff import with_tifffile
from bench.expert.tiff import page_by_page
from bench.peers import script
from bench.rig import Array, Rig, print_race

FRAMES, SIDE = 512, 1024


def stacks(rig: Rig) -> None:
    rng = np.random.default_rng(0)
    wave = np.sin(np.arange(SIDE) / 40)
    distinct = rng.poisson(400 + 300 * np.outer(wave, wave), (8, SIDE, SIDE)).astype(np.uint16)
    frames = distinct[np.arange(max(FRAMES // rig.shrink, 8)) % len(distinct)]
    want = frames.sum(axis=0)

    def check(got: Array) -> bool:
        return bool(np.array_equal(got, want))

    peers = [
        script("tifffile on all cores", with_tifffile, ["x.tif"]),
        script("tifffile, page by page", page_by_page, ["x.tif"]),
    ]
    for title, predictor in (("deflate", False), ("deflate and predictor", True)):
        tifffile.imwrite(rig.folder / "x.tif", frames, compression="zlib", predictor=predictor)
        ours = rig.ours(["eval", "sum(x, axis=0)", "x=x.tif"], check, "auto")
        print_race(f"sum of {frames.nbytes >> 20} MiB, {title}", ours, rig.theirs(peers, check))
    rig.clear()
