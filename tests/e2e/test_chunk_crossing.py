"""Chunks that tiles or blocks cut: how often they are decoded, and the slabs that serve them."""

import json

import numpy as np
import pytest
from harness import assert_same_bits, npy_bytes

MORE_MEMORY = "more --memory"


def store(gpuproc, array, chunks, name="x.h5", compression="lzf", **attributes):
    with gpuproc.hdf5(name) as file:
        dataset = file.create_dataset("x", data=array, chunks=chunks, compression=compression)
        dataset.attrs.update(attributes)
    return name


def run(gpuproc, *arguments, output="out.h5"):
    """The result, the report, and what -v said."""
    _, said = gpuproc.run(*arguments, "-o", output, "-f", "-v", "--report", "report.json")
    return gpuproc.load(output), json.loads((gpuproc.folder / "report.json").read_text()), said


def counts(shape, dtype, seed=71):
    return np.random.default_rng(seed).integers(0, 100, shape).astype(dtype)


@pytest.mark.parametrize(
    ("before", "after"),
    [((1, 90, 110), "40x8x8"), ((40, 7, 9), "1x90x110"), ((40, 90, 110), "3x20x20")],
)
def test_a_rechunk_is_many_tiles_and_decodes_each_chunk_once(each, before, after):
    x = counts((40, 90, 110), "f4")
    name = store(each, x, before, compression="gzip")
    arguments = ["convert", name, "--chunks", after, "--chunk", "32K", "--threads", 7]
    got, report, said = run(each, *arguments)
    assert_same_bits(got, x)
    assert report["chunks_decoded"] == np.ceil(np.divide(x.shape, before)).prod()
    assert report["bytes_read"] == x.nbytes
    assert report["chunks"] >= 32
    assert MORE_MEMORY not in said


def test_a_rechunk_of_many_files_is_many_tiles(host):
    x = counts((30, 90, 110), "i2")
    for day in range(len(x)):
        store(host, x[day : day + 1], (1, 90, 110), f"day{day:02}.h5", scale_factor=day + 1.0)
    got, report, _ = run(host, "convert", "day*.h5", "--chunks", "30x8x8", "--chunk", "32K")
    assert_same_bits(got, x * np.arange(1.0, 31)[:, None, None])
    assert report["chunks_decoded"] == 30
    assert report["chunks"] >= 32


@pytest.mark.large
@pytest.mark.parametrize(("memory", "times"), [(128, 1), (64, 2), (36, 3), (20, 5)])
@pytest.mark.sweep(2)
def test_past_the_memory_a_rechunk_decodes_as_seldom_as_it_can(host, memory, times):
    x = np.arange(64 * 480 * 512, dtype="i4").reshape(64, 480, 512) >> 12
    arguments = ["convert", store(host, x, (1, 480, 512)), "--chunks", "64x8x8"]
    idle = host.report("convert", "x.h5[:1, :1]", "-o", "idle.h5")["peak_memory"]
    got, report, said = run(host, *arguments, "--memory", f"{memory}M", "--threads", 4)
    assert_same_bits(got, x)
    assert 64 * (times - 1) < report["chunks_decoded"] <= 64 * times
    assert (MORE_MEMORY in said) == (times > 1)
    assert report["peak_memory"] - idle < (memory + 16) * 2**20


def test_frames_are_summed_in_deep_tiles_whatever_the_threads(host):
    x = np.random.default_rng(72).normal(size=(75, 61, 67))
    arguments = ["eval", "sum(x, axis=0)", f"x={store(host, x, (1, 61, 67))}", "--chunk", "8K"]
    got, report, said = run(host, *arguments, "--threads", 1)
    np.testing.assert_allclose(got, x.sum(axis=0), 0, 1e-13)
    assert report["chunks_decoded"] == 75
    assert "from slabs" in said
    assert_same_bits(run(host, *arguments, "--threads", 9)[0], got)


def test_a_thin_slice_through_large_chunks_is_many_tiles(host):
    x = np.resize(counts(1009, "f4"), (24, 512, 512))
    got, report, _ = run(host, "convert", f"{store(host, x, (1, 512, 512))}[:, 7, 9]")
    assert_same_bits(got, x[:, 7, 9])
    assert report["chunks_decoded"] == 24
    assert report["chunks"] >= 6


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.sweep(1)
def test_any_formula_gives_the_same_from_slabs(host, seed):
    rng = np.random.default_rng(seed)
    from_slabs = 0
    for _ in range(12):
        shape = rng.integers(9, 40, 3)
        a, b = counts((2, *shape), "i2", rng)
        b = b[:, :1] if rng.random() < 0.2 else b
        for name, x in [("a.h5", a), ("b.h5", b)]:
            store(host, x, tuple(rng.choice([1, n, rng.integers(1, n + 1)]) for n in x.shape), name)
        axis = tuple(rng.permutation(3)[: rng.integers(1, 3)].tolist())
        formula = rng.choice(
            [
                "a - b",
                f"sum(a * b, axis={axis})",
                f"argmax(a - b, axis={axis[0]})",
                f"b - max(a, axis={axis}, keepdims=True)",
                "sum(a, axis=0, keepdims=True) + min(a - b, axis=2, keepdims=True)",
            ]
        )
        want = eval(formula, vars(np) | {"a": a, "b": b})
        arguments = ["eval", formula, "a=a.h5", rng.choice(["b=b.h5", "b=-"], p=[0.8, 0.2])]
        arguments += ["--chunk", rng.choice([64, 700]), "--threads", rng.choice([1, 3, 8])]
        arguments += ["--memory", rng.choice(["64K", "200K", "1G"]), "-v", "-f", "-o", "out.h5"]
        arguments += ["--chunks", "x".join(str(rng.integers(1, 9)) for _ in want.shape)]
        _, said = host.run(*arguments, stdin=npy_bytes(b))
        assert np.array_equal(host.load("out.h5"), want), arguments
        from_slabs += "from slabs" in said
    assert from_slabs > 0


def test_a_damaged_chunk_stops_those_who_wait_for_its_slab(host):
    name = store(host, counts((40, 90, 110), "f4"), (1, 90, 110), compression="gzip")
    with host.hdf5(name, "r+") as file:
        file["x"].id.write_direct_chunk((17, 0, 0), b"\x01")
    arguments = ["convert", name, "--chunks", "40x8x8", "--chunk", "32K", "--threads", 7]
    assert "[17, 0, 0] is damaged" in host.error(65, *arguments, "-o", "out.h5")


@pytest.mark.parametrize(
    ("shape", "chunks", "memory"),
    [
        ((700, 20000), (100, 20000), "100M"),
        ((20000, 700), (6000, 100), "40M"),
        ((3000, 4000), (1100, 1300), "200M"),
    ],
)
@pytest.mark.parametrize("flags", [[], ["--trans-a"]])
@pytest.mark.sweep(2)
def test_a_product_that_reads_once_decodes_once(host, shape, chunks, memory, flags):
    a = np.resize(counts(1009, "f4") // 10, shape)
    b = counts((shape[0 if flags else 1], 3), "f4") // 10
    names = [store(host, a, chunks), host.store(b)]
    got, report, said = run(host, "gemm", *names, *flags, "--memory", memory, output="out.npy")
    assert_same_bits(got, (a.T if flags else a) @ b)
    assert report["chunks_decoded"] == np.ceil(np.divide(shape, chunks)).prod()
    assert MORE_MEMORY not in said


def test_a_product_says_when_it_decodes_again(host):
    a = counts((1024, 1024), "f4") // 10
    names = [store(host, a, (256, 256), name) for name in ("a.h5", "b.h5")]
    got, _, said = run(host, "gemm", *names, "--memory", "2M", output="out.npy")
    assert_same_bits(got, a @ a)
    assert MORE_MEMORY in said
