"""--shard and merge: parts that add up to the single run, against NumPy and exact arithmetic."""

import json
import shutil
import subprocess
from fractions import Fraction

import netCDF4
import numpy as np
import pytest
from harness import PROGRAM, assert_same_bits

RNG = np.random.default_rng(7)
X = RNG.normal(size=(24, 10, 6)).astype("f4")


def kind_of(gpuproc, part):
    with gpuproc.hdf5(part, "r") as file:
        return file["gpuproc_part"].attrs["kind"]


def store_chunked(gpuproc, name, array, chunks, **filters):
    with gpuproc.hdf5(name) as file:
        file.create_dataset("x", data=array, chunks=chunks, **filters)
    return name


def reports(gpuproc, count, *arguments):
    gpuproc.shards(count, *arguments, "--report", "report{shard}.json")
    return [json.loads((gpuproc.folder / f"report{i}.json").read_text()) for i in range(count)]


def stored_chunks(dataset):
    starts = [tuple(edge.start for edge in box) for box in dataset.iter_chunks()]
    return [dataset.id.read_direct_chunk(start) for start in starts]


@pytest.mark.parametrize("output", ["-", "out.h5", "out.npy.gz"])
def test_blocks_merge_in_any_order_to_any_format(each, output):
    parts = each.shards(3, "multiply", each.store(X), each.store(X[0, 0]))
    assert_same_bits(each.array("merge", *parts[::-1], output=output), X * X[0, 0])


@pytest.mark.parametrize("count", [1, 2, 7, 12])
@pytest.mark.sweep(device=1)
def test_a_merged_dot_is_exact(each, count):
    rng = np.random.default_rng(count)
    a = np.ldexp(rng.normal(size=500), rng.integers(-300, 300, 500))
    a = rng.permutation(np.concatenate([a, -a, [0.1, 1e-200]]))
    b = np.full(a.size, 1 / 3)
    parts = each.shards(count, "dot", each.store(a), each.store(b))
    want = float(sum(Fraction(x) * Fraction(y) for x, y in zip(a, b, strict=True)))
    assert float(each.text("merge", *parts)) == want


@pytest.mark.parametrize("count", [1, 3])
def test_a_merged_integer_sum_keeps_every_digit(host, count):
    x = host.store(np.full(9, 2**64 - 1, "u8"))
    parts = host.shards(count, "dot", x, x)
    assert host.text("merge", *parts) == f"{9 * (2**64 - 1) ** 2}\n"
    assert "for the shards" in host.error(65, "merge", *parts, "-o", "out.npy")


def test_sums_that_fit_each_shard_may_overflow_together(host):
    x = store_chunked(host, "x.h5", np.full((8, 2), 2**60, "i8"), (1, 2))
    parts = host.shards(4, "eval", "sum(x, axis=0)", f"x={x}")
    assert "does not fit int64" in host.error(65, "merge", *parts)
    parts = host.shards(4, "eval", "sum(x, axis=0) // 4", f"x={x}")
    assert host.array("merge", *parts).tolist() == [2**61] * 2


@pytest.mark.parametrize(
    "formula",
    [
        "nanmean(x, axis=0)",
        "sqrt(nansum(x * x, axis=(0, 2)))",
        "nanstd(x, axis=0, ddof=1)",
        "nanargmax(x, axis=0)",
        "nanargmin(x)",
        "nanmax(nanmean(x, axis=0), axis=1)",
        "nanmin(x, axis=0) * w",
        "nansum(x * w) / sum(w)",
        "any(isnan(x), axis=0)",
        "nanmean(nanmax(x, axis=1) - nanmin(x, axis=1), axis=0)",
    ],
)
def test_reductions_along_the_cut_are_finished_by_the_merge(host, formula):
    x = np.where(RNG.random(X.shape) < 0.1, np.nan, X).astype("f8")
    arrays = [f"x={store_chunked(host, 'x.h5', x, (1, 10, 6))}", f"w={host.store(X[0], 'npy-F')}"]
    parts = host.shards(5, "eval", formula, *arrays)
    assert {kind_of(host, part) for part in parts} == {"states"}
    for array in arrays:
        (host.folder / array[2:]).unlink()
    want = eval(formula, vars(np) | {"x": x, "w": X[0].astype("f8")})
    np.testing.assert_allclose(host.array("merge", *parts), want, rtol=1e-13)


def test_a_reduction_that_keeps_the_cut_axis_gives_blocks(host):
    parts = host.shards(4, "eval", "x - max(x, axis=0)", f"x={host.store(X)}")
    assert kind_of(host, parts[0]) == "block"
    assert_same_bits(host.array("merge", *parts), X - X.max(axis=0))


def test_every_shard_reduces_a_small_array_for_itself(host):
    parts = host.shards(4, "eval", "x / max(d)", f"x={host.store(X)}", f"d={host.store(X[0])}")
    assert_same_bits(host.array("merge", *parts), X / X[0].max())


@pytest.mark.parametrize(
    ("formula", "chunks", "count"),
    [
        ("x - mean(x)", None, 2),
        ("float64(x) == np.max(x)", None, 2),
        ("uint8(x > 0) * 200 * max(ceil(x)) + any(x > 9)", None, 3),
        ("x - mean(x * 1j + 1)", None, 2),
        ("x - mean(x, axis=0)", (1, 10, 6), 2),
        ("float32(x) / sqrt(var(x))", None, 2),
        ("(x - min(x, axis=0)) / max(x)", (1, 10, 6), 3),
    ],
)
def test_a_second_pass_is_refused_with_commands_that_work(host, formula, chunks, count):
    x = f"x={store_chunked(host, 'the x.h5', X, chunks)}"
    _, err = host.run("eval", formula, x, "--shard", "0/2", "-o", "p{shard}.h5", status=64)
    assert host.files() == ["the x.h5"]
    message, *commands = [line.removeprefix("gpuproc: ") for line in err.splitlines()]
    assert len(commands) == count
    lines = [command.replace("0/2", f"{i}/2") for command in commands for i in (0, 1)]
    lines[-2:-2] = message.split("'")[1::2]
    script = "\n".join([f"PATH={PROGRAM.parent}:$PATH", *lines])
    subprocess.run(["sh", "-ec", script], cwd=host.folder, env=host.environment(), check=True)
    assert_same_bits(host.array("merge", "p0.h5", "p1.h5"), host.array("eval", formula, x))


def monthly_files(gpuproc, lengths):
    rng = np.random.default_rng(3)
    months = [rng.integers(-999, 999, (length, 8, 9)).astype("i2") for length in lengths]
    for number, month in enumerate(months):
        with netCDF4.Dataset(gpuproc.folder / f"m{number}.nc", "w") as file:
            for name, size in [("time", None), ("lat", 8), ("lon", 9)]:
                file.createDimension(name, size)
            file.createVariable("time", "f8", "time")[:] = np.arange(len(month)) + 100 * number
            file.createVariable("lat", "f4", "lat")[:] = np.arange(8) / 2
            t = file.createVariable("t", "i2", ("time", "lat", "lon"), zlib=True)
            t.set_auto_maskandscale(False)
            t.setncatts({"scale_factor": 0.5, "units": "K"})
            t[:] = month
    return np.concatenate(months) * 0.5


def test_parts_fall_between_files_and_keep_their_dimensions(host):
    lengths = [31, 28, 31, 30]
    t = monthly_files(host, lengths)
    done = reports(host, 4, "eval", 'mean(t, axis="time")', "t=m*.nc:/t", "--attr", "units=K")
    assert [report["chunks_decoded"] for report in done] == lengths
    host.run("merge", "part*.h5", "-o", "mean.nc:/t")
    with netCDF4.Dataset(host.folder / "mean.nc") as file:
        assert (file["t"].dimensions, file["t"].units) == (("lat", "lon"), "K")
        assert file["lat"][:].tolist() == (np.arange(8) / 2).tolist()
        np.testing.assert_allclose(file["t"][:], t.mean(axis=0), rtol=1e-14)


@pytest.mark.parametrize("virtual", [[], ["--virtual"]])
def test_a_merged_conversion_keeps_packing_and_coordinates(host, virtual):
    t = monthly_files(host, [7])
    parts = host.shards(3, "convert", "m0.nc:/t")
    host.run("merge", *parts, "-o", "whole.nc:/t", *virtual)
    with netCDF4.Dataset(host.folder / "whole.nc") as file:
        assert (file["t"].dtype, file["t"].units) == (np.int16, "K")
        assert file["time"][:].tolist() == list(range(7))
        assert virtual or file.dimensions["time"].isunlimited()
        np.testing.assert_array_equal(file["t"][:], t)
    assert_same_bits(host.array("merge", *parts), t)
    stored = host.shards(3, "convert", "m0.nc:/t,decode=no")
    assert_same_bits(host.array("merge", *stored), (t * 2).astype("i2"))


@pytest.mark.parametrize(
    ("formula", "piece"), [("x * 2", ""), ("sum(x)", "[3:]"), ("max(x)", "[:2:-1]")]
)
def test_each_chunk_is_decoded_by_one_shard(host, formula, piece):
    x = store_chunked(host, "x.h5", X, (5, 4, 6), compression="gzip")
    done = reports(host, 4, "eval", formula, f"x={x}{piece}")
    assert sum(report["chunks_decoded"] for report in done) == 5 * 3
    assert sum(report["bytes_read"] for report in done) == eval(f"X{piece}").nbytes
    assert all(report["bytes_read"] > 0 for report in done)


def test_a_short_first_axis_is_shared_with_the_next(host):
    x = RNG.normal(size=(2, 30000))
    done = reports(host, 6, "multiply", host.store(x), 2)
    assert [report["bytes_read"] for report in done] == [x.nbytes // 6] * 6
    assert_same_bits(host.array("merge", "part*.h5"), x * 2)


def test_surplus_shards_write_empty_parts(host):
    parts = host.shards(4, "multiply", store_chunked(host, "x.h5", X, (12, 10, 6)), 2)
    assert [kind_of(host, part) for part in parts] == ["block", "block", "empty", "empty"]
    assert_same_bits(host.array("merge", *parts), X * 2)
    assert "part 3 is missing" in host.error(65, "merge", *parts[:3])


def test_generated_values_do_not_depend_on_the_shards(host):
    job = ["generate", "normal", "--shape", "50x31", "--seed", "5"]
    assert_same_bits(host.array("merge", *host.shards(6, *job)), host.array(*job))


@pytest.mark.parametrize("compress", ["gzip:6", "zstd:7", "bitshuffle"])
def test_merge_copies_chunks_as_they_are_stored(host, compress):
    job = ["multiply", host.store(X), 2, "--compress", compress, "--chunks", "5x4x6"]
    parts = host.shards(5, *job)
    # Only a chunk that is not decoded can keep bytes that no codec would have written.
    with host.hdf5(parts[4], "r+") as file:
        original = file["data"].id.read_direct_chunk((0, 0, 0))
        file["data"].id.write_direct_chunk((0, 0, 0), b"marked")
    assert host.report("merge", *parts, "-o", "marked.h5")["chunks_decoded"] == 0
    with host.hdf5("marked.h5", "r") as file:
        assert file["data"].id.read_direct_chunk((20, 0, 0))[1] == b"marked"
    with host.hdf5(parts[4], "r+") as file:
        file["data"].id.write_direct_chunk((0, 0, 0), original[1])
    host.run("merge", *parts, "-o", "merged.h5")
    host.run(*job, "-o", "single.h5")
    with host.hdf5("merged.h5", "r") as merged, host.hdf5("single.h5", "r") as single:
        assert stored_chunks(merged["data"]) == stored_chunks(single["data"])
    recoded = host.array(
        "merge", *parts, "--compress", "gzip:1", "--chunks", "7x7x6", output="o.h5"
    )
    assert_same_bits(recoded, X * 2)


def test_a_virtual_merge_reads_after_its_folder_has_moved(host, monkeypatch):
    (host.folder / "run/100% parts").mkdir(parents=True)
    (host.folder / "run/whole").mkdir()
    parts = host.shards(3, "multiply", host.store(X), 2, name="run/100% parts/p")
    report = host.report("merge", *parts, "--virtual", "-o", "run/whole/all.h5:/a/b")
    assert report["bytes_read"] == 0
    (host.folder / "run").rename(host.folder / "moved")
    monkeypatch.chdir("/")
    with host.hdf5("moved/whole/all.h5", "r") as file:
        assert file["a/b"].is_virtual
        assert_same_bits(file["a/b"][()], X * 2)
    assert_same_bits(host.array("convert", "moved/whole/all.h5"), X * 2)
    (host.folder / "moved/100% parts/p1.h5").unlink()
    assert "p1.h5" in host.error(66, "print", "moved/whole/all.h5")
    with host.hdf5("moved/whole/all.h5", "r") as file:
        assert np.isnan(file["a/b"][8:16]).all()


def test_a_virtual_merge_never_shows_the_part_of_another_job(host):
    job = ["convert", host.store(np.arange(1, 9, dtype="i2")), "--attr", "_FillValue=-7"]
    host.run("merge", *host.shards(2, *job), "--virtual", "-o", "all.h5")
    host.run("multiply", job[1], 3, "--shard", "1/2", "-o", "part1.h5", "--force")
    assert "part1.h5" in host.error(66, "print", "all.h5")
    assert host.load("all.h5").tolist() == [1, 2, 3, 4, -7, -7, -7, -7]


def test_a_virtual_merge_is_read_through_a_link_from_elsewhere(host):
    (host.folder / "run").mkdir()
    parts = host.shards(2, "convert", host.store(X), name="run/p")
    host.run("merge", *parts, "--virtual", "-o", "run/all.h5")
    (host.folder / "latest.h5").symlink_to("run/all.h5")
    assert_same_bits(host.array("convert", "latest.h5"), X)


def test_a_virtual_merge_of_states_stores_the_result(host):
    parts = host.shards(2, "eval", "max(x)", f"x={host.store(X)}")
    assert host.array("merge", *parts, "--virtual", output="out.h5") == X.max()


def test_products_are_cut_into_blocks_of_the_result(each):
    a, b, c = (RNG.integers(-9, 9, shape).astype("f4") for shape in [(90, 400), (90, 400), (90,)])
    arrays = [each.store(a), each.store(b), each.store(c)]
    parts = each.shards(4, "gemm", *arrays, "--trans-b", "--alpha", 2, "--beta", 3)
    with each.hdf5(parts[3], "r") as file:
        assert file["data"].shape == (45, 45)
    assert_same_bits(each.array("merge", *parts), 2 * a @ b.T + 3 * c)
    assert_same_bits(each.array("merge", *parts, "--virtual", output="v.h5"), 2 * a @ b.T + 3 * c)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "i8"])
@pytest.mark.sweep(device=1)
def test_a_small_product_is_cut_along_its_depth(each, dtype):
    x = RNG.integers(-9, 9, (3000, 5)).astype(dtype)
    c = RNG.integers(-9, 9, (5, 1)).astype(dtype)
    name = each.store(x)
    done = reports(each, 3, "gemm", name, name, each.store(c), "--trans-a", "--beta", -2)
    assert sum(report["bytes_read"] for report in done) == x.nbytes + c.nbytes
    wide = dtype if dtype[0] == "f" else "i8"
    want = x.T.astype(wide) @ x.astype(wide) - 2 * c.astype(wide)
    assert_same_bits(each.array("merge", "part*.h5"), want)


def test_a_product_whose_chunks_span_its_rows_is_still_shared(host):
    x = store_chunked(host, "x.h5", np.ones((500, 900), "f4"), (500, 10))
    assert all(report["bytes_read"] for report in reports(host, 2, "gemm", x, x, "--trans-b"))


def test_integer_sums_along_the_depth_may_pass_beyond_128_bits(host):
    a = np.repeat([2**63 - 1, -(2**63 - 1), 1], [999, 999, 1]).astype("i8")
    parts = host.shards(2, "gemm", host.store(a), host.store(np.abs(a)))
    assert host.text("merge", *parts) == "1\n"


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.sweep(10)
def test_random_products_match_the_single_run(host, seed):
    rng = np.random.default_rng([5, seed])
    stack = rng.integers(1, 4, rng.integers(0, 3)).tolist()
    rows, columns = rng.integers(1, 12, 2)
    depth = int(rng.choice([0, 1, 7, 900]))
    a_shape, b_shape = [*stack, rows, depth], [*stack[1:], depth, columns]
    shapes = [[depth] if rng.random() < 0.2 else shape for shape in (a_shape, b_shape)]
    dtype = rng.choice(["f4", "f8", "i2", "i8"])
    a, b = (rng.integers(-20, 20, shape).astype(dtype) for shape in shapes)
    want = a.astype("f8") @ b.astype("f8")
    c = rng.integers(-20, 20, want.shape[-1:]).astype(dtype)
    layouts = rng.choice(["npy", "npy-F", "npy-big", "h5-gzip"], 3)
    flips = [array.ndim > 1 and rng.random() < 0.5 for array in (a, b)]
    stored = [array.mT if flip else array for array, flip in zip((a, b), flips, strict=True)]
    job = [host.store(x, str(layout), rng) for x, layout in zip([*stored, c], layouts, strict=True)]
    job += [f"--trans-{side}" for side, flip in zip("ab", flips, strict=True) if flip]
    job += ["--alpha", rng.choice(["1", "0.5"])]
    got = host.array("merge", *host.shards(int(rng.integers(1, 9)), "gemm", *job))
    assert_same_bits(got, host.array("gemm", *job))
    np.testing.assert_array_equal(got, float(job[-1]) * want + c)


@pytest.mark.parametrize(
    "job", [["multiply", "x", "x"], ["eval", "sum(uint8(x))", "x=x"], ["gemm", "x", "y"]]
)
def test_a_fault_is_placed_in_the_whole_array(host, job):
    x = np.ones((40, 3), "u2")
    x[33, 2] = 300
    shutil.move(host.folder / host.store(x), host.folder / "x")
    shutil.move(host.folder / host.store(np.eye(3, dtype="u1")), host.folder / "y")
    shard = ["--shard", "3/4", "-o", "p.h5", "--dtype", "uint8"]
    assert "[33, 2]" in host.error(65, *job, *shard)


def test_merge_names_missing_doubled_and_foreign_parts(host):
    x = host.store(X)
    parts = host.shards(6, "multiply", x, 2)
    assert "parts 1, 3 to 4 are missing" in host.error(65, "merge", *parts[0:3:2], parts[5])
    shutil.copy(host.folder / parts[2], host.folder / "copy.h5")
    assert "part 2 as copy.h5 and part2.h5" in host.error(65, "merge", *parts, "copy.h5")
    for other in (["multiply", x, 3, "--shard", "4/6"], ["multiply", x, 2, "--shard", "4/5"]):
        host.run(*other, "-o", "other.h5", "-f")
        message = host.error(65, "merge", *parts[:4], "other.h5", parts[5], "-o", "out.h5")
        assert message.startswith("gpuproc: other.h5: foreign")
    host.write(x, (host.folder / x).read_bytes())
    host.run("multiply", x, 2, "--shard", "1/6", "-o", parts[1], "-f")
    assert host.error(65, "merge", *parts).startswith("gpuproc: part1.h5: foreign")
    assert "is not a part" in host.error(65, "merge", host.store(X, "h5"))
    assert x in host.error(65, "merge", x)
    assert "out.h5" not in host.files()


def flip_a_bit(file):
    file["gpuproc_part/states_0"][0, 0, 0, 7] ^= 1


def change_attribute(name, value, path="gpuproc_part"):
    return lambda file: file[path].attrs.__setitem__(name, value)


@pytest.mark.parametrize(
    ("formula", "part", "change", "message"),
    [
        ("x", 1, change_attribute("version", 2), "newer gpuproc"),
        ("x", 1, change_attribute("start", [1, 0, 0]), "damaged"),
        ("x", 1, change_attribute("start", [2**62, 0, 0]), "damaged"),
        ("x", 1, change_attribute("kind", "empty"), "damaged"),
        ("x", 1, change_attribute("gpuproc_job", "other", "data"), "damaged"),
        ("x", 0, lambda file: file.pop("gpuproc_part/outline"), "damaged"),
        ("sum(x)", 1, lambda file: file.pop("gpuproc_part/states_0"), "damaged"),
        ("sum(x)", 0, lambda file: file.pop("gpuproc_part/states_0"), "damaged"),
        ("sum(x)", 1, flip_a_bit, "damaged"),
        ("sum(x) * 2", 0, change_attribute("formula", "sum(x) * 3"), "damaged"),
        ("sum(x)", 0, change_attribute("formula", "max(x)"), "damaged"),
        ("sum(x)", 0, change_attribute("formula", "sum("), "damaged"),
        ("sum(x)", 0, change_attribute("names", "x=?7 "), "damaged"),
        ("sum(x)", 0, change_attribute("meaning", "a of b", "gpuproc_part/states_0"), "damaged"),
    ],
)
def test_a_damaged_part_is_refused(host, formula, part, change, message):
    parts = host.shards(2, "eval", formula, f"x={host.store(X)}")
    with host.hdf5(parts[part], "r+") as file:
        change(file)
    refusal = host.error(65, "merge", *parts)
    assert message in refusal and refusal.startswith(f"gpuproc: {parts[part]}: ")


def test_update_redoes_only_missing_and_stale_parts(host):
    x = host.store(X)
    job = ["multiply", x, 2, "--update"]
    parts = host.shards(4, *job)
    (host.folder / parts[1]).unlink()
    host.write(parts[2], (host.folder / parts[2]).read_bytes()[:3000])
    assert [report["was_current"] for report in reports(host, 4, *job)] == [1, 0, 0, 1]
    merge = ["merge", *parts, "-o", "out.h5", "--update"]
    assert [host.report(*merge)["was_current"] for _ in range(2)] == [False, True]
    assert host.report("merge", *parts[::-1], *merge[-3:])["was_current"]
    assert not host.report(*merge, "--virtual")["was_current"]
    np.save(host.folder / x, X + 1)
    assert not any(report["was_current"] for report in reports(host, 4, *job))
    assert not host.report(*merge)["was_current"]
    assert_same_bits(host.load("out.h5"), (X + 1) * 2)
    assert not any(report["was_current"] for report in reports(host, 3, *job))


def test_a_part_replaces_nothing_but_a_part(host):
    x = host.store(X)
    shard = ["multiply", x, 2, "--shard", "0/2", "-o"]
    other = host.store(X, "h5")
    assert "a file of its own" in host.error(73, *shard, other, "--force")
    host.run(*shard, "p.h5:/u")
    assert "--force" in host.error(73, *shard, "p.h5:/u")
    assert "a file of its own" in host.error(73, *shard, "p.h5:/v", "--force")
    assert "{shard}" in host.error(73, *shard[:4], "1/2", "-o", "p.h5:/u", "--force")
    host.run("convert", x, "-o", "p.h5:/kept")
    assert "a file of its own" in host.error(73, *shard, "p.h5:/u", "--force")
    assert_same_bits(host.load("p.h5:/kept"), X)
    assert "among the parts" in host.error(64, "merge", "p.h5", "-o", "p.h5:/w")


def test_a_pattern_never_matches_another_shards_part(host):
    store_chunked(host, "part2001.h5", X, None)
    parts = host.shards(11, "multiply", "*.h5", 2, name="./part")
    assert_same_bits(host.array("merge", *parts), X * 2)


@pytest.mark.parametrize("folder", ["out", "out{shard}"])
def test_parts_of_the_same_name_in_another_folder_are_inputs(host, folder):
    for name in ("in", "out", "out0", "out1"):
        (host.folder / name).mkdir()
    host.shards(2, "convert", host.store(np.arange(8)), name="in/p")
    for _ in range(2):
        host.shards(2, "eval", "sum(x)", "x=*/p*.h5:/data", name=f"{folder}/p")
        assert host.text("merge", "out*/p*.h5") == "28\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--shard", "2/2", "-o", "p.h5"], "from 0 to N - 1"),
        (["--shard", "1", "-o", "p.h5"], "takes I/N"),
        (["--shard", "0/2", "-o", "p.npy"], "HDF5"),
        (["--shard", "0/2"], "HDF5"),
        (["--shard", "auto", "-o", "p.h5"], "{shard}"),
        (["--shard", "auto", "-o", "p{shard}.h5"], "mpirun"),
        (["--shard", "auto", "-o", "p{shard}.h5", "--report", "r.json"], "each file"),
        (["-o", "p{shard}.h5"], "no --shard"),
        (["--virtual", "-o", "p.h5"], "does not take"),
    ],
)
def test_misuse(host, arguments, message):
    assert message in host.error(64, "multiply", host.store(X), 2, *arguments)


@pytest.mark.parametrize("layout", ["npy.gz", "-"])
def test_streams_cannot_be_cut(host, layout):
    x = "-" if layout == "-" else host.store(X, layout)
    assert "--shard" in host.error(64, "multiply", x, 2, "--shard", "0/2", "-o", "p.h5")


def job_array(task, lowest, highest, count):
    values = {"ID": task, "MIN": lowest, "MAX": highest, "COUNT": count}
    return {f"SLURM_ARRAY_TASK_{name}": value for name, value in values.items()}


SLURM_TASK = {"SLURM_PROCID": 0, "SLURM_NTASKS": 1}


@pytest.mark.parametrize(
    ("env", "want"),
    [
        (job_array(12, 10, 13, 4) | SLURM_TASK, (2, 4)),
        ({"SLURM_PROCID": 1, "SLURM_NTASKS": 3}, (1, 3)),
        ({"SLURM_PROCID": 1, "SLURM_NTASKS": 8, "SLURM_STEP_NUM_TASKS": 2}, (1, 2)),
        ({"OMPI_COMM_WORLD_RANK": 4, "OMPI_COMM_WORLD_SIZE": 5} | SLURM_TASK, (4, 5)),
        ({"PMI_RANK": 0, "PMI_SIZE": 2}, (0, 2)),
        (job_array(2, 0, 6, 4), "gaps"),
        (job_array(0, 0, 1, 2) | {"PMI_RANK": 0, "PMI_SIZE": 2}, "both"),
        ({"PMI_RANK": "x", "PMI_SIZE": 2}, "PMI_RANK"),
        ({"PMI_RANK": 2, "PMI_SIZE": 2}, "no part 2/2"),
    ],
)
def test_auto_reads_the_schedulers_variables(host, env, want):
    job = ["multiply", host.store(X), 2, "--shard", "auto", "-o", "p{shard}.h5"]
    if isinstance(want, str):
        assert want in host.error(64, *job, env=env)
        return
    host.run(*job, env=env)
    with host.hdf5(f"p{want[0]}.h5", "r") as file:
        assert (file["gpuproc_part"].attrs["index"], file["gpuproc_part"].attrs["count"]) == want
