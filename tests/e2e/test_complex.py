"""Complex numbers are read, written, converted and printed."""

import io
import json

import h5py
import numpy as np
import pytest
from harness import LAYOUTS, OUTPUTS, PROGRAM, TYPES, big_endian, random_values

COMPLEX = ["complex64", "complex128"]


def random_complex(dtype, shape):
    part = np.finfo(dtype).dtype
    return random_values(np.random.default_rng(1), part, (*shape, 2)).view(dtype)[..., 0]


def assert_same(got, want):
    want = np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    assert got.tobytes() == want.tobytes()


def as_records(array, names):
    part = array.real.dtype
    return array.view([(name, part) for name in names])


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_is_read_and_sliced(host, dtype, layout):
    z = random_complex(dtype, (9, 14, 11))
    name = host.store(z, layout)
    assert_same(host.array("convert", name, "--chunk", "1K"), z)
    assert_same(host.array("convert", name + "[7:1:-2, 3, ::-1]"), z[7:1:-2, 3, ::-1])
    assert json.loads(host.text("info", name, "--json"))[0]["dtype"] == dtype


@pytest.mark.parametrize("dtype", COMPLEX)
def test_engines_swap_and_transpose(each, dtype):
    z = random_complex(dtype, (70, 45))
    assert_same(each.array("convert", each.store(z, "raw-odd"), "--chunk", "4K"), z)


@pytest.mark.parametrize("dtype", COMPLEX)
def test_every_output_is_written(host, dtype):
    for shape in [(), (0, 3), (50, 30)]:
        z = random_complex(dtype, shape)
        name = host.store(z)
        for output in OUTPUTS:
            assert_same(host.array("convert", name, output=output), z)
    packed = ["--compress", "gzip", "--chunks", "7x8", "--chunk", "1K"]
    assert_same(host.array("convert", name, *packed, output="packed.h5"), z)
    assert host.run("convert", name, "-o", "-", "--format", "raw")[0] == z.tobytes()


def test_patterns_join(host):
    z = random_complex("complex128", (12, 5))
    for i in range(3):
        np.save(host.folder / f"part{i}.npy", np.asfortranarray(z[4 * i : 4 * i + 4]))
    assert_same(host.array("convert", "part*.npy[::-5, 1:]"), z[::-5, 1:])


def test_short_forms_count_bytes_or_bits(host):
    z = random_complex("complex128", (6,))
    for form, dtype in [("c8", "c8"), ("C64", "c8"), ("c16", "c16"), ("c128", "c16")]:
        got = host.array("convert", f"-:dtype={form}", stdin=z.tobytes(), output="out.npy")
        assert_same(got, z.view(dtype))


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("order", [np.asarray, big_endian])
@pytest.mark.parametrize("storage", [{}, {"compression": "gzip"}, {"compression": "lzf"}])
def test_matlab_variables_are_read(host, dtype, order, storage):
    z = random_complex(dtype, (8, 5))
    with host.hdf5("z.mat") as file:
        file.create_dataset("z", data=as_records(order(z), ["real", "imag"]), **storage)
        file["z"].attrs["MATLAB_class"] = np.bytes_("double")
    assert_same(host.array("convert", "z.mat"), z.T)


def test_unwritten_chunks_hold_the_fill_value(host):
    with host.hdf5("z.h5") as file:
        file.create_dataset("z", (6,), ">c16", chunks=(2,), fillvalue=1 - 2j)[2:4] = 3j
    assert host.text("print", "z.h5").split() == ["1-2j"] * 2 + ["0+3j"] * 2 + ["1-2j"] * 2


@pytest.mark.parametrize("dtype", ["<c8", ">c8", "<c16", ">c16"])
def test_the_complex_class_of_hdf5_2_is_read(host, dtype):
    name = f"COMPLEX_IEEE_F{np.dtype(dtype).itemsize * 4}{'LE' if dtype[0] == '<' else 'BE'}"
    # Only a build against HDF5 2 calls that function.
    if not hasattr(h5py.h5t, name) or b"H5Dread_chunk2" not in PROGRAM.read_bytes():
        pytest.skip("needs HDF5 2")
    z = random_complex(np.dtype(dtype).name, (7,))
    native = getattr(h5py.h5t, name)
    with host.hdf5("z.h5") as file:
        dataset = h5py.h5d.create(file.id, b"z", native, h5py.h5s.create_simple(z.shape))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, z.astype(dtype), native)
    assert_same(host.array("convert", "z.h5"), z)


@pytest.mark.parametrize(
    "fields",
    [
        [("x", "f4"), ("y", "f4")],
        [("imag", "f8"), ("real", "f8")],
        [("real", "<f4"), ("imag", ">f4")],
        [("real", "f4"), ("imag", "f8")],
        [("r", "i4"), ("i", "i4")],
    ],
)
def test_other_compounds_are_not_taken_for_complex(host, fields):
    with host.hdf5("z.h5") as file:
        file["z"] = np.ones(3, fields)
    assert "compound" in host.error(65, "print", "z.h5:/z")


def test_text_has_both_parts_and_the_shortest_digits(host):
    z = [[1.5 + 2j, complex(1, -0.0)], [complex(np.nan, np.inf), complex(-0.1, -np.nan)]]
    assert host.text("print", host.store(np.complex64(z))) == "1.5+2j 1-0j\nnan+infj -0.1+nanj\n"


@pytest.mark.parametrize("dtype", COMPLEX)
def test_text_reads_back(host, dtype):
    z = random_complex(dtype, (300, 4))
    z[0, 0] = -np.finfo(dtype).smallest_normal * (1 + 1j)
    text = host.text("print", host.store(z))
    assert_same(np.loadtxt(io.StringIO(text), dtype), z)
    assert_same(np.array([complex(word) for word in text.split()], dtype), z.ravel())


def test_widening_and_narrowing_round_as_numpy_does(each):
    z = random_complex("complex64", (3000,))
    assert_same(each.array("convert", each.store(z), "--dtype", "c16"), z.astype("c16"))
    z = random_complex("complex128", (3000,))
    with np.errstate(over="ignore"):
        want = z.astype("c8")
    assert_same(each.array("convert", each.store(z), "--dtype", "c8", "--overflow", "wrap"), want)


@pytest.mark.parametrize("large", [1e300 + 1j, 1 - 1e300j])
def test_either_part_can_overflow(each, large):
    narrow = ["convert", each.store([1j, np.inf, large]), "--dtype", "complex64"]
    assert "[2] does not fit complex64" in each.error(65, *narrow)
    most = np.finfo("f4").max
    nearest = complex(min(large.real, float(most)), max(large.imag, -float(most)))
    assert_same(each.array(*narrow, "--overflow", "saturate"), np.complex64([1j, np.inf, nearest]))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_every_real_type_becomes_complex(host, dtype):
    for real in TYPES:
        x = random_values(np.random.default_rng(2), real, (200,))
        with np.errstate(over="ignore"):
            want = x.astype(dtype)
        name = host.store(x)
        assert_same(host.array("convert", name, "--dtype", dtype, "--overflow", "wrap"), want)
        assert_same(host.array("eval", f"{dtype}(x)", f"x={name}", "--overflow", "wrap"), want)


def test_engines_make_complex_arrays_and_constants(each):
    got = each.array("generate", "ramp", "--shape", "5", "--dtype", "c8")
    assert_same(got, np.arange(5, dtype="c8"))
    got = each.array("eval", "isfinite(x)", f"x={each.store([5, 7])}", "--dtype", "c16")
    assert_same(got, np.complex128([1, 1]))


def test_a_complex_output_widens_real_arithmetic(host):
    x = np.float32([[0.1, 1 / 3]])
    name = host.store(x)
    wide = x.astype("f8")
    assert_same(host.array("multiply", name, name, "--dtype", "c16"), (wide * wide).astype("c16"))
    got = host.array("gemm", name, name, "--trans-a", "--dtype", "c16")
    assert_same(got, (wide.T @ wide).astype("c16"))
    got = host.array("eval", "sum(x, axis=1)", f"x={name}", "--dtype", "c16")
    assert_same(got, wide.sum(axis=1).astype("c16"))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_real_and_imag_give_the_parts(host, dtype):
    z = random_complex(dtype, (100,))
    name = host.store(z, "npy-big")
    assert_same(host.array("eval", "real(z)", f"z={name}"), z.real)
    assert_same(host.array("eval", "imag(z)", f"z={name}"), z.imag)
    assert_same(host.array("eval", "imag(complex128(z))", f"z={name}"), z.imag.astype("f8"))


def test_the_imaginary_part_is_never_dropped(host):
    name = host.store([1 + 0j])
    for real in TYPES:
        assert "imaginary part" in host.error(65, "convert", name, "--dtype", real)
        assert "imaginary part" in host.run("eval", f"{real}(z)", f"z={name}", status=65)[1]


@pytest.mark.parametrize("kind", ["uniform", "normal"])
def test_random_numbers_are_not_generated(host, kind):
    assert "are real" in host.error(64, "generate", kind, "--shape", "3", "--dtype", "c16")


@pytest.mark.parametrize("attribute", ["scale_factor", "add_offset", "_FillValue", "missing_value"])
def test_packing_is_refused_where_either_side_is_complex(host, attribute):
    with host.hdf5("z.h5") as file:
        file.create_dataset("z", data=[2 + 1j]).attrs[attribute] = 2.0
        file.create_dataset("x", data=[2.0]).attrs[attribute] = 2 + 1j
    assert attribute in host.error(65, "print", "z.h5:/z")
    assert attribute in host.error(65, "print", "z.h5:/x")
    assert host.text("print", "z.h5:/z,decode=no") == "2+1j\n"


@pytest.mark.parametrize("dtype", COMPLEX)
def test_a_missing_value_is_refused(host, dtype):
    name = host.store(np.ones(3000, dtype))
    assert "cannot be that missing value" in host.error(65, "print", name + ":missing=1")


def test_info_has_no_number_for_a_complex_attribute(host):
    with host.hdf5("x.h5") as file:
        file.create_dataset("x", data=[2.0]).attrs["gain"] = 2 + 1j
    assert json.loads(host.text("info", "x.h5", "--json"))[0]["attributes"] == {"gain": None}
