"""eval's --file and --save: formulas in files, and several results from one job."""

import gzip
import io
import os
import re

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_array_equal
from test_metadata import write_netcdf

X = np.arange(24.0).reshape(4, 6)
CLEAN = "# centre\nm = mean(x, axis=0)\nc = (x -\n  m)\n-c * \\\n2\n"


def saves(*pairs):
    return [f"--save={pair}" for pair in pairs]


def evaluate(tool, formula, *rest):
    if not (tool.folder / "x.npy").exists():
        np.save(tool.folder / "x.npy", X)
    return ["eval", *([formula] if formula else []), "x=x.npy", *rest]


def snapshot(tool):
    return {path.name: path.read_bytes() for path in tool.folder.iterdir() if path.is_file()}


def assert_refused(tool, status, words, *arguments, **options):
    before = snapshot(tool)
    assert words in tool.run(*arguments, status=status, **options)[1]
    assert snapshot(tool) == before


def dataset(tool, name):
    with xr.open_dataset(tool.folder / name) as opened:
        return opened.load()


def test_a_file_as_people_save_it(host):
    job = evaluate(host, None, "--file", "f.txt", "-o", "out.npy", "--update")
    host.write("f.txt", CLEAN.encode())
    host.run(*job)
    assert_array_equal(host.load("out.npy"), -(X - X.mean(0)) * 2)
    for text in (CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), "\ufeff" + CLEAN[:-1]):
        host.write("f.txt", text.encode())
        assert host.report(*job)["was_current"]
    for coding in ("latin-1", "shift_jis", "utf-8"):
        text = CLEAN.replace(" ", "\t").replace("centre", "° 'ソ").encode(coding, "ignore")
        host.write("f.txt", text + b"\n \n# end")
        assert not host.report(*job)["was_current"]
        assert_array_equal(host.load("out.npy"), -(X - X.mean(0)) * 2)


def test_lines_end_statements_only_in_a_file(host):
    text = "y = x\n-x\n"
    out = host.array(*evaluate(host, None, "--file", "-"), stdin=text.encode())
    assert_array_equal(out, -X)
    host.run(*evaluate(host, text, "--save", "y=y.npy"))
    assert_array_equal(host.load("y.npy"), 0 * X)
    assert host.text("eval", "--file", "-", stdin=b"a = 2\na + 1") == "3\n"


def test_files_that_hold_no_formula(host):
    job = evaluate(host, None, "--file", "f.txt")
    assert_refused(host, 66, "f.txt", *job)
    for data, words in [
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("utf-16-be"), "UTF-16"),
        (b"x + 1\0 + 2", "NUL byte at offset 5"),
        (b"x" + b" " * 2**18, "at most 256"),
        (b"", "a value should follow"),
        (b"y = x\r\ny +\r\n", "line 2 of f.txt"),
    ]:
        host.write("f.txt", data)
        assert_refused(host, 64, words, *job)
    assert_refused(host, 64, "gives the formula already", *job, "x + 1")
    for formula, array in [("-", "-"), ("-", "/dev/stdin"), ("/dev/stdin", "-:dtype=u1")]:
        assert_refused(host, 64, "both", "eval", "--file", formula, f"x={array}", stdin=b"x")


def test_nothing_replaces_the_formula(host):
    host.write("f.txt", b"y = x; y")
    os.symlink("f.txt", host.folder / "link.txt")
    for option in ("-of.txt", "--save=y=link.txt", "--report=./f.txt", "--trace=f.txt"):
        assert_refused(host, 64, ".txt", *evaluate(host, None, "--file=f.txt", option, "-f"))
    with open(host.folder / "f.txt") as file:
        run = host.start(*evaluate(host, None, "--file=-", "-of.txt", "-f"), stdin=file)
        assert b"holds the formula" in run.communicate(timeout=60)[1]


def test_history_tells_the_formula(host):
    host.write("f.txt", b"y = x + 1\r\n\r\n" + b"# padding\n" * 8000 + b"y * 2\n")
    for output in ("out.h5", "out.nc"):
        host.run(*evaluate(host, None, "--file", "f.txt", "-o", output))
        history = dataset(host, output)["data"].history
        assert "# formula: 'y = x + 1' '# padding'" in history and history.endswith("'y * 2'")


def test_without_attributes_a_newer_formula_is_stale(host):
    job = evaluate(host, None, "--file", "f.txt", "-o", "out.npy", "--update")
    for number in (1, 2):
        host.write("f.txt", f"x + {number}".encode())
        os.utime(host.folder / "f.txt", (4e9, 4e9))
        host.run(*job, shim="no-xattrs")
        assert_array_equal(host.load("out.npy"), X + number)


def test_results_in_every_format(each):
    names = [
        "x=a.npy",
        "m=b.npy.gz",
        "c=c.raw",
        "m=d.txt",
        "c=e.h5",
        "m=f.nc:m",
        "c=g.png",
        "k=k.npy",
    ]
    job = evaluate(each, "m = mean(x, axis=0); c = x - m; sum(c)", "k=3", *saves(*names))
    assert each.text(*job) == "0\n"
    assert_array_equal(each.load("a.npy"), X)
    assert each.load("k.npy") == 3
    for mean in (each.load("b.npy.gz"), np.loadtxt(each.folder / "d.txt"), dataset(each, "f.nc").m):
        assert_array_equal(mean, X.mean(0))
    for centred in (np.fromfile(each.folder / "c.raw").reshape(4, 6), each.load("e.h5")):
        assert_array_equal(centred, X - X.mean(0))
    each.run("convert", "e.h5", "-o", "h.png")
    assert (each.folder / "g.png").stat().st_size == (each.folder / "h.png").stat().st_size


def test_a_stream_serves_several_results(host):
    job = [
        "eval",
        "x = x + 1; y = 2 * x",
        f"x=-:dtype=f8,shape={X.size}",
        *saves("x=o.nc:x", "y=-"),
    ]
    out, _ = host.run(*job, stdin=X.tobytes(), env={"TMPDIR": "absent"})
    assert_array_equal(np.load(io.BytesIO(out)), 2 * X.ravel() + 2)
    assert_array_equal(dataset(host, "o.nc").x, X.ravel() + 1)


def test_a_result_of_unknown_length_shares_a_file(host):
    job = evaluate(host, "a = s + 1", "s=-:dtype=f8", *saves("a=o.nc:a", "x=o.nc:x"))
    for length in (24, 5):
        assert host.text(*job, "-f", stdin=X.ravel()[:length].tobytes()) == ""
        both = dataset(host, "o.nc")
        assert_array_equal(both.a, X.ravel()[:length] + 1)
        assert_array_equal(both.x, X)


def test_usage_errors_come_before_anything_is_opened(host):
    os.symlink("a.npy", host.folder / "link.npy")
    for formula, rest, words in [
        ("total = x", [], "--save total=PATH"),
        ("y = x", ["--save=y=a.npy", "-o", "b.npy"], "no value for -o"),
        ("total = x", ["--save=totl=a.npy"], "did you mean total?"),
        ("x", ["--save=zzzzzz=a.npy"], "assign it"),
        ("x", ["--save=a.npy"], "NAME=PATH"),
        ("x", ["--save=x=a.npy", "-o", "./a.npy"], "two results"),
        ("x", ["--save=x=a.npy", "-o", "link.npy"], "two results"),
        ("x", ["--save=x=a.h5", "-o", "a.h5:/data"], "/data is named for two"),
        ("x", ["--save=x=a.h5:g/x", "-o", "./a.h5:g"], "/g is named for two"),
        ("x", ["--save=x=-"], "standard output"),
        ("x", ["--save=x=/dev/stdout", "-o", "-"], "standard output"),
        ("x", ["--save=x=a.npy", "--update"], "needs a file"),
        ("x", ["--save=x=a.npy", "--attr=a=b"], "need an HDF5"),
        ("x", ["--save=x=a.npy", "--compress=zstd"], "does not fit"),
        ("x", ["--save=x=a{shard}.h5"], "no --shard"),
        ("x", ["--save=x=a.h5", "-ob.h5", "--shard=0/2"], "a part holds one result"),
        ("x", saves(*(f"x={i}.npy" for i in range(256))), "at most 256"),
    ]:
        assert_refused(host, 64, words, "eval", formula, "x=absent.npy", *rest)
    assert_refused(
        host, 64, "--report", *evaluate(host, "x", "--save=x=a.npy", "--report=link.npy")
    )


def test_one_failure_stores_nothing(host):
    host.write("old.npy", b"old")
    with host.hdf5("old.h5") as file:
        file["b"], file["g/kept"], file["alias"] = X, X, h5py.SoftLink("/g")
    job = evaluate(host, "a = x; b = x * 100", *saves("a=new.npy", "a=old.h5:a"))
    assert_refused(host, 73, "exists", *job, "--save=b=old.npy")
    assert_refused(host, 73, "exists", *job, "--save=b=old.h5:b")
    assert_refused(host, 73, "taken", *job, *saves("a=old.h5:g/y", "b=old.h5:alias/y"), "-f")
    assert_refused(host, 65, "int8", *job, "--save=b=old.npy", "-f", "--dtype=int8")
    assert_refused(host, 74, "/dev/full", *job, "--save=b=/dev/full")


@pytest.mark.parametrize("output", ["out.nc", "out.h5"])
def test_datasets_of_one_file_share_their_dimensions(host, output):
    """Also when they are all replaced with a longer time axis, as a cron job's are."""
    names = saves(*(f"{name}={output}:{name}" for name in ("anomaly", "m", "t")))
    job = ["eval", "m = mean(t, axis='time'); anomaly = t - m", "t=in.nc:t", *names, "--update"]
    for days in (3, 4):
        t = dataset(host, write_netcdf(host, "in.nc", range(days))).t
        assert host.text(*job) == ""
        got = dataset(host, output)
        assert set(got.variables) == {"anomaly", "m", "t", *t.dims}
        xr.testing.assert_equal(got.t, t)
        xr.testing.assert_allclose(got.m, t.mean("time", skipna=False))
        xr.testing.assert_allclose(got.anomaly, t - t.mean("time", skipna=False))
    if output == "out.nc":
        with netCDF4.Dataset(host.folder / output, "a") as file:
            assert file.history.count("gpuproc eval") == 1
            assert file.dimensions["time"].isunlimited() and len(file.dimensions) == 3
            file.createVariable("later", "f4", ("time", "lat"))[:] = 1


def test_a_result_may_be_the_others_coordinates(host):
    t = dataset(host, write_netcdf(host, "in.nc")).t
    names = saves("lat=out.nc:lat", "t=out.nc:t")
    for shift in (1, 2):
        host.run("eval", f"lat = lat + {shift}", "lat=in.nc:lat", "t=in.nc:t", *names, "-f")
        assert_array_equal(dataset(host, "out.nc").t.lat, t.lat + shift)
        assert_array_equal(dataset(host, "out.nc").t, t)


def test_results_may_replace_their_inputs(host):
    with host.hdf5("a.h5") as file:
        file["a"], file["b"], file["edges"] = X, -X, np.arange(7.0)
        file["edges"].make_scale()
        for name in "ab":
            file[name].dims[1].attach_scale(file["edges"])
    host.run("eval", "c = 2 * a", "a=a.h5:a", "b=a.h5:b", *saves("b=a.h5:a", "c=a.h5:b"), "-f")
    assert_array_equal(host.load("a.h5:a"), -X)
    assert_array_equal(host.load("a.h5:b"), 2 * X)
    assert_array_equal(host.load("a.h5:edges"), np.arange(7.0))


@pytest.mark.parametrize("threads", [4, 1])
@pytest.mark.sweep(1)
def test_large_plain_and_chunked_datasets_in_one_file(host, threads):
    x = np.random.default_rng(0).random((1000, 700))
    names = saves(*(f"{name}=out.h5:{name}" for name in "abcd"))
    job = ["eval", "a = ravel(x); b = x + 1; c = -a; d = x.T", f"x={host.store(x)}", *names]
    for _ in range(2):
        host.run(*job, "--chunks=90x90", "--threads", threads, "--memory=16M", "-f")
        for name, want in zip("abcd", (x.ravel(), x + 1, -x.ravel(), x.T), strict=True):
            assert_array_equal(host.load(f"out.h5:{name}"), want)


def test_options_apply_where_they_can(host):
    names = saves("y=a.h5:y", "m=a.h5:m", "y=b.npy", "y=c.npy.gz", "y=d.png", "y=-")
    job = evaluate(host, "y = where(x == 1, nan, x); m = x[0]", *names, "--format=raw")
    job += ["--compress=gzip:0", "--chunks=2x3", "--attr=units=K", "--range=0:9"]
    out, _ = host.run(*job, "--dtype=int16", "--fill-value=-1", "--report=r.json")
    want = np.where(X == 1, -1, X).astype("i2")
    assert out == want.tobytes() and '"range": [0, 9]' in (host.folder / "r.json").read_text()
    with host.hdf5("a.h5", "r") as file:
        assert (file["y"].chunks, file["m"].chunks) == ((2, 3), (6,))
        for item in file.values():
            assert (item.compression, item.dtype) == ("gzip", "i2")
            assert (item.attrs["units"], item.attrs["_FillValue"]) == ("K", -1)
    packed = (host.folder / "c.npy.gz").read_bytes()
    assert want.tobytes() in packed
    assert gzip.decompress(packed) == (host.folder / "b.npy").read_bytes()
    assert_refused(host, 64, "--chunks 2x2x2", *job, "-f", "-q", "--chunks=2x2x2")


def test_update_is_current_only_if_all_are(host):
    job = evaluate(host, "a = x + 1; b = x + 2", "--update")
    both = saves("a=a.npy", "b=b.h5:b")
    assert [host.report(*job, *both)["was_current"] for _ in range(2)] == [False, True]
    assert host.report(*job, *reversed(both))["was_current"]
    for name in ("a.npy", "b.h5"):
        (host.folder / name).unlink()
        assert not host.report(*job, *both)["was_current"]
    for swapped, want in ((["b=a.npy", "b=b.h5:b"], X + 2), (["a=a.npy"], X + 1)):
        assert not host.report(*job, *saves(*swapped))["was_current"]
        assert_array_equal(host.load("a.npy"), want)
    assert_refused(host, 64, "output's file", *job, *saves("a=a.npy", "b=x.npy"))


def test_patterns_pass_over_every_output(host):
    host.store(X, "h5")
    names = saves("s=in8.h5:s", "s=in9.h5:s", "x=in9.h5:x")
    for _ in range(2):
        host.run("eval", "s = sum(x)", "x=in*.h5:x", *names, "-f")
        assert host.load("in9.h5:s") == X.sum()


def test_room_and_memory_are_counted_together(host):
    job = ["eval", "y = x", "x=" + host.store(np.ones(80_000))]
    host.run(*job, "--save=y=alone.npy", shim="megabyte-free")
    for names in (["y=a.npy", "y=b.h5"], ["y=b.h5:a", "y=b.h5:b"]):
        assert_refused(host, 74, "needs at least 1.2", *job, *saves(*names), shim="megabyte-free")
    job = ["eval", "y = arange(1000.) + arange(1000.)[:, None]", "--memory=20M"]
    host.run(*job, "--save=y=0.png")
    pictures = saves(*(f"y={i}.png" for i in range(1, 7)))
    assert re.search(r"pixels do not fit.*--memory", host.error(69, *job, *pictures))


def test_one_saved_result_may_be_sharded(host):
    job = evaluate(host, "a = x + 1; b = x + 2")
    for name, index in ("a0", "a1", "b1"):
        host.run(*job, "--save", name + "=" + name + "{shard}.h5", "--shard", f"{index}/2")
    assert_array_equal(host.array("merge", "a0.h5", "a1.h5"), X + 1)
    host.error(65, "merge", "a0.h5", "b1.h5")


@pytest.mark.parametrize("output", ["out.h5", "out.nc"])
def test_a_logical_result_keeps_its_mark(host, output):
    m, n = X % 2 == 0, X % 3 == 0
    xr.Dataset({"m": (("y", "x"), m), "n": (("y", "x"), n)}).to_netcdf(host.folder / "in.nc")
    names = saves(f"both={output}:both", f"count={output}:count")
    host.run("eval", "both = m & n; count = m + n", "m=in.nc:m", "n=in.nc:n", *names)
    assert_array_equal(host.array("eval", "~b", f"b={output}:both"), ~(m & n))
    assert_array_equal(host.array("eval", "~b", f"b={output}:count"), ~(m.astype("i1") + n))


def together_and_alone(tool, formulas, *rest, stdin=b""):
    """Checks that each result has the bytes that it has alone. Returns them, and the report."""
    job = ["eval", "; ".join(f"r{i} = {text}" for i, text in enumerate(formulas)), *rest, "-f"]
    names = [f"r{i}=r{i}.npy" for i in range(len(formulas))]
    report = tool.report(*job, *saves(*names), stdin=stdin)
    results = [tool.load(f"r{i}.npy") for i in range(len(formulas))]
    for text, got in zip(formulas, results, strict=True):
        alone = tool.array("eval", text, *rest, stdin=stdin)
        assert (got.dtype, got.shape) == (alone.dtype, alone.shape), text
        assert got.tobytes() == alone.tobytes(), text
    return results, report


@pytest.mark.parametrize(
    ("shape", "axis", "memory"),
    [((3000, 200), 0, "16M"), ((3000, 200), 1, "16M"), ((20, 900), 0, "1G"), ((9, 99), None, "1G")],
)
@pytest.mark.sweep(device=1)
def test_reductions_share_one_read(each, shape, axis, memory):
    x = np.random.default_rng(0).normal(size=shape)
    formulas = [f"mean(x, axis={axis})", f"2 * std(x, axis={axis})", f"argmax(x, axis={axis})"]
    # Other tiles would move the last bits.
    job = [f"x={each.store(x)}", f"--memory={memory}", "--chunk=256K"]
    results, report = together_and_alone(each, formulas, *job)
    for got, want in zip(results, (x.mean(axis), 2 * x.std(axis), x.argmax(axis)), strict=True):
        np.testing.assert_allclose(got, want, atol=1e-13)
    assert report["passes"] == 1 and x.nbytes <= report["bytes_read"] < 1.2 * x.nbytes


def test_reductions_share_a_pipe_without_a_copy(each):
    x = np.random.default_rng(0).integers(-99, 99, (5000, 40), dtype="i2")
    job = ["eval", "m = mean(x, axis=0); hi = max(x, axis=0); n = sum(x); min(x)"]
    job += ["x=-:dtype=i2,shape=-1x40", *saves("m=m.npy", "hi=o.h5:hi", "n=n.txt")]
    out, _ = each.run(*job, stdin=x.tobytes(), env={"TMPDIR": "absent"})
    assert (int(out), np.loadtxt(each.folder / "n.txt")) == (x.min(), x.sum())
    np.testing.assert_allclose(each.load("m.npy"), x.mean(0))
    assert_array_equal(each.load("o.h5:hi"), x.max(0), strict=True)


def test_a_saved_reduction_serves_the_other_results(each):
    x = np.random.default_rng(0).random((400, 300), "f4")
    formulas = ["mean(x)", "x - mean(x)", "x + 1", "max(x - mean(x), axis=0)", "mean(x)"]
    assert together_and_alone(each, formulas, f"x={each.store(x)}")[1]["passes"] == 3


@pytest.mark.parametrize(
    "formulas",
    [
        ["x + 1", "x > 0", "float64(x) / 3", "x * 1j", "x"],
        ["abs(rfft(x))", "angle(rfft(x))"],
        ["x / max(x, axis=1, keepdims=True)", "x - 1", "x - min(x, axis=1, keepdims=True)"],
    ],
)
@pytest.mark.sweep(device=1)
def test_results_of_one_shape_share_one_read(each, formulas):
    x = np.random.default_rng(0).integers(-99, 99, (301, 77), dtype="i2")
    job = ["x=-:dtype=i2,shape=301x77", "--chunk=8K"]
    _, report = together_and_alone(each, formulas, *job, stdin=x.tobytes())
    assert (report["passes"], report["bytes_read"]) == (1, x.nbytes)


@pytest.mark.parametrize("piped", [False, True])
def test_one_pass_writes_outputs_of_every_kind(host, piped):
    x = np.random.default_rng(0).integers(-99, 99, (3001, 70), dtype="i2")
    paths = ["a.npy", "b.txt", "o.h5:c", "o.h5:d", "e.nc:e", "f.csv"] + ["g.npy.gz"] * (not piped)
    text = "; ".join(f"r{i} = x * {i}" + " / 2" * (i % 2) for i in range(len(paths)))
    name = "-:dtype=i2,shape=-1x70" if piped else host.store(x, "h5-gzip")
    job = ["eval", text, f"x={name}", *saves(*(f"r{i}={p}" for i, p in enumerate(paths)))]
    stdin = x.tobytes() if piped else b""
    assert host.report(*job, "--chunk=16K", "--threads=4", stdin=stdin)["passes"] == 1
    readers = {
        "b.txt": lambda path: np.loadtxt(host.folder / path),
        "f.csv": lambda path: np.loadtxt(host.folder / path, delimiter=","),
        "e.nc:e": lambda _: dataset(host, "e.nc").e,
    }
    for i, path in enumerate(paths):
        assert_array_equal(readers.get(path, host.load)(path), x * i / (1 + i % 2), path)


def test_results_that_need_a_spool_are_stored_one_by_one(host):
    x = np.random.default_rng(0).integers(-99, 99, (2000, 1500), dtype="i2")
    job = ["eval", "a = x + 1; b = x * 2", f"x={host.store(x, 'npy-F')}", "--memory=256K", "-v"]
    _, notes = host.run(*job, *saves("a=a.npy.gz", "b=b.npy"))
    assert notes.count("goes through TMPDIR") == 1
    assert_array_equal(host.load("a.npy.gz"), x + 1)
    assert_array_equal(host.load("b.npy"), x * 2)


@pytest.mark.parametrize(("memory", "passes"), [("1M", 2), ("64M", 1)])
def test_a_stream_does_not_cut_the_chunks_of_another_output(host, memory, passes):
    x = np.random.default_rng(0).integers(-99, 99, (1000, 400), dtype="i2")
    job = ["eval", "a = x + v; b = x * v", f"x={host.store(x)}", "v=-:dtype=i2,shape=400"]
    job += [*saves("a=o.h5:a", "b=b.npy.gz"), "--chunks=1000x8", f"--memory={memory}"]
    assert host.report(*job, stdin=x[0].tobytes())["passes"] == passes
    assert_array_equal(host.load("o.h5:a"), x + x[0])
    assert_array_equal(host.load("b.npy.gz"), x * x[0])


def test_results_whose_common_tile_is_too_large_are_stored_one_by_one(host):
    x = np.random.default_rng(0).integers(0, 99, (3, 3000), dtype="u1")
    text = "m = max(x, axis=1, keepdims=True) - x; "
    text += "; ".join(f"r{i} = complex128(m) + {i}" for i in range(8))
    job = ["eval", text, f"x={host.store(x)}", *saves(*(f"r{i}={i}.npy" for i in range(8)))]
    assert host.report(*job, "--memory=1M")["passes"] == 8
    for i in range(8):
        assert_array_equal(host.load(f"{i}.npy"), x.max(axis=1, keepdims=True) - x + i)


def test_results_that_cannot_share_are_apart(host):
    x = f"x={host.store(np.arange(6000).reshape(100, 60))}"
    many = [f"sum(x + {i}, axis=0)" for i in range(18)]
    assert together_and_alone(host, many, x)[1]["passes"] == 2
    long = [f"sum(x{''.join(f' ^ {i + k}' for i in range(130))}, axis=0)" for k in (0, 200, 400)]
    together_and_alone(host, long, x)
    wrapping = ["sum(x << 50, axis=0)", "max(x, axis=0)"]
    assert together_and_alone(host, wrapping, x, "--overflow=wrap")[1]["passes"] == 2


def test_shared_results_keep_their_own_storage_and_faults(host):
    with host.hdf5("in.h5") as file:
        file.create_dataset("x", data=X, chunks=(2, 3), compression="gzip")
        file["y"] = X
    job = ["eval", "a = x - mean(y); b = y - mean(y)", "x=in.h5:x", "y=in.h5:y"]
    assert host.report(*job, *saves("a=o.h5:a", "b=o.h5:b"))["passes"] == 3
    with host.hdf5("o.h5", "r") as file:
        assert (file["a"].chunks, file["b"].chunks) == ((2, 3), None)
    job = evaluate(host, "a = min(x, axis=0); b = sum(x * 3, axis=0)", "--dtype=int8")
    for names in (["b=b.npy"], ["a=a.npy", "b=b.npy"]):
        assert_refused(host, 65, "at index [2] does not fit int8", *job, *saves(*names))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.sweep(device=1)
def test_random_shared_results(each, seed):
    """The data are small integers, whose sums do not depend on the tiles."""
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 3, 40, 70], 3)
    arrays = [rng.integers(0, 9, shape).astype(rng.choice(["u1", "i4", "f4", "f8"])) for _ in "xy"]
    layouts = rng.choice(["npy", "npy-F", "h5-chunked"], 2)
    rest = [f"{n}={each.store(a, k)}" for n, a, k in zip("xy", arrays, layouts, strict=True)]

    def reduction(inner, keep):
        name = rng.choice(["sum", "min", "max", "count_nonzero"])
        axis = rng.choice(["None", "0", "1", "2", "(0, 1)", "(1, 2)"])
        return f"{name}({inner}, axis={axis}, keepdims={keep})"

    def formula():
        inner = rng.choice(["x", "y", "x * y", f"x + {reduction('y', True)}"])
        whole = reduction(inner, rng.random() < 0.3)
        return rng.choice([whole, whole, f"{whole} + max(x)", f"y + {reduction(inner, True)}"])

    memory = rng.choice(["--memory=16M", "--chunk=4K", "--memory=1G"])
    together_and_alone(each, [formula() for _ in range(4)], *rest, memory)


def test_results_share_the_blocks_of_a_product(each):
    rng = np.random.default_rng(5)
    q, x = (rng.integers(-4, 5, shape).astype("f4") for shape in [(90, 8), (700, 8)])
    text = "s = q @ x.T; best = max(s, axis=1); place = argmax(s, axis=1)"
    saves = ["--save", "best=best.npy", "--save", "place=place.npy"]
    operands = [f"q={each.store(q)}", f"x={each.store(x)}"]
    notes = each.run("eval", text, *operands, *saves, "--memory", "256K", "-v")[1]
    assert "folds its blocks" in notes
    assert each.load("best.npy").tolist() == (q @ x.T).max(axis=1).tolist()
    assert each.load("place.npy").tolist() == (q @ x.T).argmax(axis=1).tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["out.nc", "out.zarr"])
def test_a_sorted_result_leaves_the_time_axis_to_one_that_has_dates(host, name):
    dates = np.array(["2001-01-01", "2001-02-01", "2001-03-01"], "M8[ns]")
    x = xr.DataArray([[3.0, 1], [1, 5], [2, 0]], {"time": dates}, ("time", "site"), "x")
    x.to_netcdf(host.folder / "in.nc", unlimited_dims=["time"])
    job = ["eval", "s = sort(x, axis=0); c = cumsum(x, axis=0)", "x=in.nc", "--force"]
    for _ in range(2):
        assert "no coordinates" in host.warning(*job, *saves(f"s={name}:/s", f"c={name}:/c"))
        with xr.open_dataset(host.folder / name) as got:
            xr.testing.assert_equal(got.c, x.cumsum("time"))
            assert got.s.dims == ("time_2", "site")
            assert name == "out.zarr" or got.encoding["unlimited_dims"] == {"time"}
            assert_array_equal(got.s, np.sort(x, axis=0))
