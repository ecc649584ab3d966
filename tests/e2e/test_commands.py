"""info, generate, and the command line itself."""

import json
import math

import numpy as np
import pytest
from harness import assert_same_bits


def test_info_describes_every_array(host):
    nasty = 'a"\\\x1b\n\x9bé'
    with host.hdf5("in.h5") as file:
        data = file.create_dataset("g/t", (3, 4), ">i2", chunks=(1, 4), compression=3, shuffle=True)
        file["time"] = [0.0, 1, 2]
        file["time"].make_scale()
        data.dims[0].attach_scale(file["time"])
        data.attrs.update(range=[-1.5, np.inf], flag=True, latin=np.bytes_(b"\xb5m"))
        data.attrs[nasty] = nasty
        file["words"] = "hello"
    names = ["in.h5", host.store(np.ones((2, 5), "f2"), "npy-F")]
    listed = json.loads(host.text("info", *names, "--json"))
    assert listed[0] == {
        "file": "in.h5",
        "name": "/g/t",
        "dtype": "int16",
        "shape": [3, 4],
        "chunks": [1, 4],
        "filters": ["shuffle", "gzip:3"],
        "dimensions": ["time", None],
        "attributes": {"range": [-1.5, "inf"], "flag": True, "latin": "µm", nasty: nasty},
    }
    assert [(entry["name"], entry["dtype"], entry["shape"]) for entry in listed[1:]] == [
        ("/time", "float64", [3]),
        ("/words", "string", []),
        (None, "float16", [2, 5]),
    ]
    text = host.text("info", *names)
    assert "in.h5:/g/t  int16  3x4" in text and "\x1b" not in text and "\x9b" not in text
    for part, more in {"g": {}, "/g/": {}, "g/t": {"ranges": {"time": [0, 2]}}}.items():
        assert json.loads(host.text("info", f"in.h5:{part}", "--json")) == [listed[0] | more]


def test_info_goes_on_past_a_bad_file(host):
    out, err = host.run("info", "absent.h5", host.store([1, 2]), status=66)
    assert b"int64  2" in out and "absent.h5" in err


def test_generated_constants_and_ramps(each):
    assert_same_bits(each.array("generate", "zeros", "--shape", "2x3"), np.zeros((2, 3)))
    assert_same_bits(each.array("generate", "ones", "--shape", "scalar"), np.ones(()))
    got = each.array("generate", "ramp", "--shape", "10x1e2", "--dtype", "i32", "--chunk", 100)
    assert_same_bits(got, np.arange(1000, dtype="i4").reshape(10, 100))
    assert "[256]" in each.error(65, "generate", "ramp", "--shape", 300, "--dtype", "uint8")


@pytest.mark.parametrize(
    ("kind", "dtype", "mean", "deviation"),
    [
        ("uniform", "f16", 0.5, 12**-0.5),
        ("uniform", "f64", 0.5, 12**-0.5),
        ("uniform", "uint8", 127.5, 73.9),
        ("normal", "f32", 0, 1),
    ],
)
def test_random_values_depend_only_on_the_seed(host, kind, dtype, mean, deviation):
    arguments = ["generate", kind, "--shape", "300x500", "--dtype", dtype]
    a = host.array(*arguments, "--seed", 5, "--threads", 1)
    options = ["--threads", 7, "--chunk", 999, "--chunks", "70x90"]
    assert_same_bits(host.array(*arguments, "--seed", 5, *options, output="out.h5"), a)
    values = a.astype("f8").ravel()
    assert abs(values.mean() - mean) < 0.01 * deviation
    assert values.std() == pytest.approx(deviation, rel=0.01)
    assert dtype not in ("f16", "f64") or 0 <= values.min() < values.max() < 1
    other = host.array(*arguments, "--seed", 6).ravel()
    assert abs(np.corrcoef(values, other)[0, 1]) < 0.01
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.01


def test_normal_numbers_are_box_and_mullers_from_splitmix64(host):
    def bits(key, index):
        z = key + (index + 1) * 0x9E3779B97F4A7C15 & 2**64 - 1
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 & 2**64 - 1
        z = (z ^ z >> 27) * 0x94D049BB133111EB & 2**64 - 1
        return z ^ z >> 31

    fractions = [(bits(bits(7, 0), i) >> 11) / 2**53 for i in range(10_000)]
    want = [
        math.sqrt(-2 * math.log(1 - level)) * math.cos(2 * math.pi * turns)
        for level, turns in zip(fractions[::2], fractions[1::2], strict=True)
    ]
    assert_same_bits(host.array("generate", "normal", "--shape", 5000, "--seed", 7), np.array(want))


def test_normal_float32_is_normal_float64_rounded(host):
    job = ["generate", "normal", "--shape", "1e6"]
    assert_same_bits(host.array(*job, "--dtype", "f32"), host.array(*job).astype("f4"))


def test_options_go_anywhere_in_either_form(host):
    assert host.text("--scale=4", "scale-sqrt", "--offset", "-7", "4", "--memory=1.5GiB") == "3\n"
    host.run("-qfo", "out.npy", "multiply", "-1e3", "-.5")
    assert host.load("out.npy") == 500


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("", "--help"),
        ("multipy 1 2", "did you mean multiply"),
        ("multiply 1", "too few"),
        ("print 1 2", "too many"),
        ("print 1 --devcie host", "did you mean --device"),
        ("print 1 -x", "-x"),
        ("print 1 --scale 2", "does not take --scale"),
        ("scale-sqrt 1 --scale", "needs a value"),
        ("scale-sqrt 1 --scale 2,5", "2.5"),
        ("print 1 --quiet=yes", "no value"),
        ("print 1 --memory lots", "512M"),
        ("print 1 --threads 0", "1 to 1024"),
        ("print 1 --dtype float", "float32"),
        ("print 1 --device tpu", "gpu"),
        ("generate ones", "--shape"),
        ("generate twos --shape 3", "uniform"),
        ("generate ones --shape 1e10x1e10", "2^58"),
    ],
)
def test_usage_errors_say_what_to_do(host, line, advice):
    assert advice in host.error(64, *line.split())


def test_a_very_long_argument_does_not_crowd_out_the_reason(host):
    name, long = host.store(np.arange(3)), "y" * 100_000
    assert "too long" in host.error(66, "print", long)
    assert "too long" in host.error(64, "print", f"{name}:{long}")
    assert "not an index" in host.error(64, "print", f"{name}[{long}]")
    assert "not a shape" in host.error(64, "generate", "ones", "--shape", long)
    assert "too long" in host.error(64, "convert", name, "-o", f"out.h5:{long}")
    assert host.files() == [name]


def test_help_and_version(host):
    assert "--trans-a" in host.text("gemm", "--help") == host.text("help", "gemm")
    assert host.text("--version").startswith("gpuproc 0.")
