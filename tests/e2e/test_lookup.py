"""Which dataset a name means: links, NeXus signals and MATLAB's variables."""

import json
import time

import h5py
import netCDF4
import numpy as np
import pytest
import xarray
from harness import assert_same_bits


def listing(host, name):
    return {entry["name"]: entry for entry in json.loads(host.text("info", name, "--json"))}


@pytest.fixture
def scan(host):
    """A group whose frames lie in another file, beside their angles."""
    with host.hdf5("frames.h5") as file:
        file["detector/counts"] = np.int16([10, 20])
    with host.hdf5("scan.nxs") as file:
        file["entry/data/angle"] = [0.0, 1.0]
        file["entry/data/data"] = h5py.ExternalLink("frames.h5", "/detector/counts")
    return lambda: host.hdf5("scan.nxs", "r+")


@pytest.mark.parametrize(
    "link",
    [h5py.SoftLink("/elsewhere"), h5py.ExternalLink("frames.h5", "/detector")]
    + [h5py.ExternalLink("frames.h5", "/detector/counts")],
)
def test_a_link_is_a_dataset_like_any_other(host, scan, link):
    with scan() as file:
        del file["entry/data/data"]
        file["elsewhere"], file["entry/data/data"] = np.int16([10, 20]), link
    message = host.error(64, "print", "scan.nxs:/entry/data")
    assert "/entry/data/angle" in message and "/entry/data/data" in message
    assert [entry["dtype"] for entry in listing(host, "scan.nxs:entry").values()] == [
        "float64",
        "int16",
    ]
    with scan() as file:
        del file["entry/data/angle"]
    assert (
        host.text("print", "scan.nxs:/entry") == host.text("print", "s*.nxs:/entry") == "10\n20\n"
    )


def test_names_of_one_dataset_count_once_and_loops_end(host):
    with host.hdf5("a.h5") as file:
        file["g/x"] = [4]
        file["hard"], file["alias"], file["g/up"] = (
            file["g/x"],
            h5py.SoftLink("/g/x"),
            h5py.SoftLink("/"),
        )
        file["away"], file["again"] = h5py.ExternalLink("b.h5", "/"), h5py.ExternalLink("b.h5", "/")
    with host.hdf5("b.h5") as file:
        file["back"], file["x"] = h5py.ExternalLink("a.h5", "/"), h5py.ExternalLink("a.h5", "/hard")
    assert host.text("print", "a.h5") == host.text("print", "b.h5") == "4\n"
    (entry,) = listing(host, "a.h5").values()
    assert (entry["name"], entry["links"]) == ("/g/x", ["/hard", "/alias", "/again/x"])
    assert "also named /hard, /alias" in host.text("info", "a.h5")


def test_a_dangling_link_beside_the_only_dataset(host, scan):
    (host.folder / "frames.h5").write_bytes(b"damaged")
    assert "/entry/data/data" in host.error(64, "print", "scan.nxs")
    assert listing(host, "scan.nxs")["/entry/data/data"]["dtype"] == "unreadable link"
    (host.folder / "frames.h5").unlink()
    assert "name scan.nxs:/entry/data/angle" in host.warning("print", "scan.nxs")
    assert listing(host, "scan.nxs")["/entry/data/data"]["dtype"] == "dangling link"
    assert host.text("print", "scan.nxs:/entry/data/angle") == "0\n1\n"
    with scan() as file:
        del file["entry/data/angle"]
    assert "frames.h5 is missing" in host.error(66, "print", "scan.nxs")


def mark_signal(file):
    file["entry"].attrs["NX_class"] = "NXentry"
    file["entry/data"].attrs.update(NX_class="NXdata", signal=np.bytes_("data"))


def test_a_nexus_file_stands_for_its_default_signal(host, scan):
    with scan() as file:
        mark_signal(file)
    for name in ("scan.nxs", "scan.nxs:entry", "scan.nxs:/entry/data/", "s*.nxs"):
        assert host.text("print", name) == "10\n20\n"
    with scan() as file:
        file.create_group("entry/old").attrs["NX_class"] = "NXdata"
        file["entry/old/x"], file["entry/old/y"] = [1], [2]
        file["entry/old/y"].attrs["signal"] = "1"
    assert "4 datasets" in host.error(64, "print", "scan.nxs")
    with scan() as file:
        file.attrs["default"], file["entry"].attrs["default"] = "entry", "old"
    assert host.text("print", "scan.nxs") == "2\n"
    (host.folder / "frames.h5").unlink()
    assert "its signal /entry/data/data" in host.error(66, "print", "scan.nxs:/entry/data")


def test_the_words_signal_and_default_may_mean_something_else(host):
    with host.hdf5("x.h5") as file:
        file["x"] = [3]
        file.attrs.update(signal="ECG", default=".")
    assert host.text("print", "x.h5") == "3\n"


@pytest.mark.parametrize("prefix", ["", "data_"])
def test_a_signal_is_scaled_as_its_group_says(host, scan, prefix):
    with scan() as file:
        mark_signal(file)
        file[f"entry/data/{prefix}scaling_factor"], file[f"entry/data/{prefix}offset"] = 0.5, [4]
    for output in ("-", "out.h5"):
        assert_same_bits(host.array("convert", "scan.nxs", output=output), np.float64([7, 12]))
    for name in ("scan.nxs:/entry/data/data", "scan.nxs:decode=no"):
        assert host.text("print", name) == "10\n20\n"
    with scan() as file:
        del file[f"entry/data/{prefix}offset"]
        file[f"entry/data/{prefix}offset"] = [1, 2]
    assert "not a single number" in host.error(65, "print", "scan.nxs")


@pytest.mark.parametrize(
    ("holder", "attributes"),
    [
        (".", {"NX_class": "NXcollection"}),
        (".", {"axes": ["angle", "offset"]}),
        (".", {"auxiliary_signals": "offset"}),
        (".", {"offset_indices": 0}),
        ("data", {"axes": "angle:offset"}),
        ("offset", {"axis": 1}),
    ],
)
def test_an_offset_that_is_something_else(host, holder, attributes):
    with host.hdf5("x.nxs") as file:
        file["data"], file["offset"] = [3], [100]
        file.attrs.update(NX_class="NXdata", signal="data")
        file[holder].attrs.update(attributes)
    assert host.text("print", "x.nxs") == "3\n"


def test_a_signal_that_is_the_first_of_several_blocks(host):
    (host.folder / "run").mkdir()
    with host.hdf5("run/a1_master.h5") as master:
        master.attrs.update(NX_class="NXdata", signal="data_000001")
        for block in (1, 2):
            with host.hdf5(f"run/a1_data_{block:06}.h5") as file:
                file["entry/frames"] = [block]
            master[f"data_{block:06}"] = h5py.ExternalLink(
                f"a1_data_{block:06}.h5", "/entry/frames"
            )
    advice = host.warning("print", "run/a1_master.h5")
    assert host.text("print", advice.split("'")[-2]) == "1\n2\n"
    assert host.text("print", "run/a1_master.h5:/data_000001") == "1\n"
    with host.hdf5("run/a1_master.h5", "r+") as master:
        del master["data_000002"]
    assert host.text("print", "run/a1_master.h5") == "1\n"


def test_the_largest_dataset_is_the_one_suggested(host):
    with host.hdf5("x.h5") as file:
        file["angle"], file["frames"], file["time"] = [1, 2], np.ones((2, 9), "u2"), [3]
    assert "as in x.h5:/frames" in host.error(64, "print", "x.h5")


def test_info_is_as_quick_when_links_alternate_between_files(host):
    count = 200
    for name in "ab":
        with host.hdf5(f"{name}.h5") as file:
            for number in range(count):
                file.create_dataset(f"v{number}", (1,), "f4", maxshape=(None,)).make_scale()
            file.attrs["_NCProperties"] = "version=2"
    seconds = []
    for form in ("{name}{number}", "{number}{name}"):
        with host.hdf5("links.h5") as file:
            for name in "ab":
                for number in range(count):
                    link = h5py.ExternalLink(f"{name}.h5", f"v{number}")
                    file[form.format(name=name, number=number)] = link
        start = time.monotonic()
        assert len(listing(host, "links.h5")) == 2 * count
        seconds.append(time.monotonic() - start)
    assert seconds[1] < 4 * seconds[0] + 0.5


@pytest.mark.parametrize("dtype", ["u1", ">i2", "i8"])
@pytest.mark.parametrize("chunks", [None, (1,)])
def test_an_enum_is_its_integers(host, dtype, chunks):
    kinds = h5py.enum_dtype({"sea": 0, "land": 100}, dtype)
    with host.hdf5("x.h5") as file:
        file.create_dataset("kind", data=[100, 0], dtype=kinds, chunks=chunks)
    assert_same_bits(host.array("convert", "x.h5"), np.array([100, 0], dtype.strip(">")))
    with host.hdf5("x.h5", "r+") as file:
        file["height"] = [2.5]
    assert host.text("print", "x.h5") == "2.5\n"


def matlab(host, **variables):
    with host.hdf5("x.mat", "a") as file:
        for name, (kind, values) in variables.items():
            file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_(kind)


def test_a_matlab_logical_is_a_number_but_for_its_negation(host):
    m, n = np.uint8([[1, 1, 0, 0]]).T, np.uint8([[1, 0, 1, 0]]).T
    matlab(host, m=("logical", m), n=("logical", n), u=("uint8", m))
    names = [f"{name}=x.mat:{name}" for name in "mnu"]
    for formula, want in {
        "m + m": "2 2 0 0",
        "~m + ~m": "0 0 2 2",
        "~~m": "1 1 0 0",
        "~(m & n)": "0 1 1 1",
        "~(m | (n > 0))": "0 0 0 1",
        "~max(m, axis=0)": "0\n0\n1\n1",
        "~max(m & n)": "0",
        "~where(n, m, 0)": "0 1 1 1",
        "~(m * n)": "0 1 1 1",
        "~u": "254 254 255 255",
        "~(m | u)": "254 254 255 255",
    }.items():
        assert host.text("eval", formula, *names) == want + "\n", formula
    parts = host.shards(2, "eval", "sum(x) * ~m", f"x={host.store(np.ones(99))}", *names)
    assert host.text("merge", *parts) == "0 0 99 99\n"


@pytest.mark.parametrize("output", ["out.h5", "out.nc"])
def test_a_copy_of_a_logical_is_one(host, output):
    matlab(host, m=("logical", np.uint8([[1, 0]]).T))
    parts = host.shards(2, "convert", "x.mat")
    for job in (["convert", "x.mat"], ["convert", "x.m?t"], ["merge", *parts]):
        host.text(*job, "-o", output, "-f")
        assert host.text("eval", "~m + ~m", f"m={output}") == "0 2\n"
    host.text("convert", "x.mat", "--dtype=uint8", "-o", output, "-f")
    assert host.text("eval", "~m", f"m={output}") == "254 255\n"


def test_a_mask_in_netcdf_keeps_its_mark(host):
    host.text("eval", "x > 300", f"x={host.store([310, 290])}", "-o", "warm.nc")
    assert_same_bits(host.array("eval", "m + m", "m=warm.nc"), np.int8([2, 0]))
    assert host.text("eval", "~m", "m=warm.nc") == "0\n1\n"
    host.text("convert", "w*.nc", "-o", "copy.h5")
    host.text("convert", "copy.h5", "-o", "copy.nc")
    assert_same_bits(xarray.load_dataarray(host.folder / "copy.nc").values, np.array([True, False]))


def test_matlab_objects_are_refused(host):
    matlab(host, when=("datetime", np.uint32([[0xDD000000, 2, 1, 1, 1, 1]])))
    assert "class datetime" in host.error(65, "print", "x.mat")
    assert listing(host, "x.mat")["/when"]["dtype"] == "MATLAB object"
    with host.hdf5("x.mat") as file:
        file.create_group("s").attrs.update(MATLAB_class=np.bytes_("double"), MATLAB_sparse=3)
        file["s/jc"] = np.zeros(4, "u8")
    for name in ("x.mat", "x.mat:s"):
        assert "sparse" in host.error(65, "print", name)
    with host.hdf5("x.mat") as file:
        file["#refs#/b"] = [1.0]
    matlab(host, when=("string", np.uint32([[7]])), x=("double", [[2.0]]))
    assert host.text("print", "x.mat") == "2\n"


def test_info_hides_netcdfs_bookkeeping_only_in_text(host):
    with netCDF4.Dataset(host.folder / "x.nc", "w") as file:
        for name in "tnm":
            file.createDimension(name, 1)
        file.createVariable("t", "f8", "t").units = "s"
        file.createVariable("m", "i4", ("n", "m"))
    assert host.text("info", "x.nc") == (
        'x.nc:/m  int32  1x1  dimensions n, m\nx.nc:/t  float64  1  dimensions t\n    units = "s"\n'
    )
    assert set(listing(host, "x.nc")) == {"/_nc4_non_coord_m", "/m", "/n", "/t"}
    assert listing(host, "x.nc")["/t"]["attributes"]["CLASS"] == "DIMENSION_SCALE"


def test_info_gives_every_dataset_a_name_of_its_own(host):
    names = [b"caf\xe9", "café", "caf\\xe9", "a\nb", "a\\x0ab", "a,b[1]", "x\u202efdp.exe", "a\\b"]
    with host.hdf5("x.h5") as file:
        for number, name in enumerate(names):
            file[name] = number
    text = host.text("info", "x.h5")
    assert "\u202e" not in text + host.text("info", "x.h5", "--json")
    typed = [line.split("  ")[0] for line in text.splitlines()]
    assert sorted(int(host.text("print", name)) for name in typed) == list(range(len(names)))
    assert len(listing(host, "x.h5")) == len(names)
    with host.hdf5("x.h5", "r+") as file:
        del file[names[0]]
    assert host.text("print", "x.h5:caf\\xe9") == "2\n"
