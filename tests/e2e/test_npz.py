"""Archives that NumPy and zipfile write."""

import json
import struct
import zipfile

import numpy as np
import pytest
from containers import npz, patched, zipped
from harness import TYPES, assert_same_bits, big_endian, npy_bytes, random_values

SAVERS = pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
SMALL = np.arange(40.0)


@SAVERS
@pytest.mark.sweep(1)
def test_orders_and_odd_members(host, save):
    values = np.arange(24, dtype="f4").reshape(2, 3, 4)
    arrays = {"F": values.copy("F"), "big": big_endian(values), "group/größe": values * 1j}
    arrays |= {"scalar": np.array(True), "empty": np.zeros((0, 2))}
    others = {"text": np.array(["ab"]), "record": np.zeros(2, [("a]", "i4")]), "object": [None]}
    host.write("x.npz", npz(arrays | others, save))
    for name, array in arrays.items():
        got = host.array("convert", f"x.npz:/{name}")
        assert got.dtype.name == array.dtype.name and np.array_equal(got, array)
    assert host.array("convert", "x.npz:/group").dtype == "c8"
    listed = json.loads(host.text("info", "x.npz", "--json"))
    assert [own["dtype"] for own in listed[-3:]] == ["<U2", "record", "|O"]
    assert listed[0]["shape"] == [2, 3, 4]
    assert listed[0]["filters"] == ([] if save is np.savez else ["deflate"])
    assert "holds |O values" in host.error(65, "print", "x.npz:/object")


@SAVERS
@pytest.mark.sweep(0)
def test_every_type(host, save):
    arrays = {dtype: random_values(np.random.default_rng(1), dtype, (9, 5)) for dtype in TYPES}
    host.write("x.npz", npz(arrays, save))
    arrays["float16"] = arrays["float16"].astype("f4")
    for name, array in arrays.items():
        assert_same_bits(host.array("convert", f"x.npz:/{name}"), array)


@SAVERS
def test_zip64(host, save, monkeypatch):
    """With a low limit, zipfile puts every size and offset in the fields for large ones."""
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    content = npz({"a": SMALL, "b": -SMALL}, save)
    assert b"PK\6\6" in content
    assert_same_bits(host.array("convert", host.write("x.npz", content) + ":b"), -SMALL)


JOBS = {
    "in order": ["stats", "x.npz", "--chunk", "64K", "--threads", 3],
    "by columns": ["eval", "x.T", "x=x.npz", "--chunk", "64K", "-o", "-"],
    "twice": ["eval", "max(x - mean(x))", "x=x.npz", "--memory", "1M"],
    "most of it": ["stats", "x.npz[100:]"],
    "in a pattern": ["stats", "?.npz", "--chunk", "64K"],
}


@pytest.mark.parametrize("job", JOBS)
def test_a_stored_member_is_verified(host, job):
    values = np.arange(600 * 600, dtype="f8").reshape(600, 600)
    content = npz({"a": values})
    host.write("x.npz", content)
    host.run(*JOBS[job])
    host.write("x.npz", patched(content, values[50, :2].tobytes(), values[50, 1:3].tobytes()))
    assert "checksum" in host.error(65, *JOBS[job])


@SAVERS
def test_patterns_verify_the_members_that_they_close(host, save):
    for number in range(12):
        host.write(f"{number}.npz", npz({"a": SMALL + number}, save))
    job = ["convert", "*.npz:join=new", "--chunk", 64, "--threads", 4]
    assert (host.array(*job) == SMALL + np.arange(12)[:, None]).all()
    host.write("1.npz", with_field(npz({"a": SMALL}, save), 16, "<I", 1))
    assert " 1.npz: is damaged" in host.error(65, *job, "-o", "out.npy")


def with_field(content, offset, layout, *values):
    """The archive with other values in the directory's last entry."""
    changed = bytearray(content)
    struct.pack_into(layout, changed, content.rindex(b"PK\1\2") + offset, *values)
    return bytes(changed)


STORED = zipped({"a.npy": SMALL})
DEFLATED = zipped({"a.npy": SMALL}, zipfile.ZIP_DEFLATED)
LONGER = zipped({"a.npy": npy_bytes(SMALL)[:-8]}, zipfile.ZIP_DEFLATED)
FAULTS = {
    "checksum": (with_field(DEFLATED, 16, "<I", 1), "checksum"),
    "stream": (DEFLATED[:35] + b"\xff" + DEFLATED[36:], "cannot inflate"),
    "short stream": (with_field(LONGER, 24, "<I", 448), "shorter than"),
    "cut stream": (with_field(DEFLATED, 20, "<I", 100), "ends early"),
    "bomb": (with_field(DEFLATED, 24, "<I", 2**31), "claims 2147483648 bytes"),
    "past the end": (with_field(STORED, 20, "<II", 540, 540), "claims 540 bytes"),
    "offset": (with_field(STORED, 42, "<I", 2**30), "damaged"),
    "shape": (patched(STORED, b"(40,)", b"(10,)"), "takes 80"),
    "bzip2": (zipped({"a.npy": SMALL}, zipfile.ZIP_BZIP2), "method 12 (bzip2)"),
    "encrypted": (with_field(STORED, 8, "<H", 1), "encrypted"),
    "no .npy": (zipped({"a.txt": b"1 2"}), "without .npy files"),
    "false .npy": (zipped({"a.npy": b"1 2 3 4 5 6"}), "x.npz:/a: does not begin"),
    "a name twice": (zipped({"a.npy": SMALL, "./a.npy": SMALL}), "two arrays named /a"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_damaged_or_unreadable_archive(host, fault):
    content, message = FAULTS[fault]
    assert message in host.error(65, "stats", host.write("x.npz", content) + "[:2]")


def test_a_directory_that_claims_too_much(host):
    for count, size, message in (2**40, 46, "damaged"), (2**20, 2**27, "damaged"):
        end = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, 4)
        end += struct.pack("<4sIQI", b"PK\6\7", 0, 4 + size, 1) + b"PK\5\6" + bytes(4)
        with open(host.folder / "x.npz", "wb") as file:
            file.write(b"PK\3\4")
            file.seek(4 + size)
            file.write(end + b"\xff" * 12 + bytes(2))
        assert message in host.error(65, "info", "x.npz")


def test_other_members_are_passed_over(host):
    members = {"notes.txt": b"", "__MACOSX/._a.npy": b"fork", "inner.zip": STORED, "a.npy": -SMALL}
    assert_same_bits(host.array("convert", host.write("x.npz", zipped(members))), -SMALL)
    assert "no numeric" in host.error(66, "print", host.write("none.npz", npz({})))
