"""PNG output, against NumPy and Pillow."""

import io
import os

import numpy as np
import pytest
from harness import TYPES
from PIL import Image
from test_memory import assert_holds, needed, zeros

LINE, ALARM = (0x31, 0x68, 0x8E, 255), (0xE0, 0x20, 0x20, 255)


def draw(tool, values, *options, layout="npy"):
    """The pixels and the text chunks."""
    out, err = tool.run("convert", tool.store(values, layout), "-o-", "--format=png", *options)
    assert err == ""
    image = Image.open(io.BytesIO(out))
    return np.asarray(image), {k: v for k, v in image.text.items() if k != "gpuproc_job"}


def range_of(text):
    return [float(end) for end in text["range"].split(":")]


@pytest.fixture
def colours(host):
    return draw(host, np.tile(np.arange(256), (2, 1)), "--range", "0:256")[0][0]


def painted(colours, values, low, high):
    level = np.clip(np.nan_to_num((values - low) / (high - low)) * 256, 0, 255).astype(int)
    return np.where(np.isnan(values)[..., None], 0, colours[level])


def test_lightness_rises_evenly(colours):
    rgb = colours[:, :3] / 255
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    lightness = 116 * np.cbrt(linear @ [0.2126, 0.7152, 0.0722]) - 16
    assert np.all(np.diff(lightness[::2]) > 0)
    assert np.abs(lightness - np.linspace(lightness[0], lightness[-1], 256)).max() < 2


def test_a_pixel_for_each_element_between_percentiles(host, colours):
    values = np.random.default_rng(1).normal(size=(30, 70))
    values[0, :3] = np.nan, np.inf, -np.inf
    pixels, text = draw(host, values[None, :, None], "--chunk", "256", layout="h5-chunked")
    finite = values[np.isfinite(values)]
    ends = [np.percentile(finite, 1, method="lower"), np.percentile(finite, 99, method="higher")]
    assert (range_of(text), text["infinities"]) == (ends, "2")
    np.testing.assert_array_equal(pixels, painted(colours, values, *ends))


def test_every_real_type(host, colours):
    for dtype in TYPES:
        pixels, _ = draw(host, np.eye(2, 3, dtype=dtype))
        np.testing.assert_array_equal(pixels, painted(colours, np.eye(2, 3), 0, 1))


def test_blocks_average_their_finite_values(host, colours):
    values = np.random.default_rng(2).integers(-999, 999, (200, 4099)).astype("f4")
    values[values % 7 == 0] = np.nan
    values[:6, :9], values[50, 50] = np.nan, np.inf
    padded = np.pad(values.astype("f8"), [(0, 1), (0, 2)], constant_values=np.nan)
    padded[50, 50] = np.nan
    means = np.nanmean(padded.reshape(67, 3, 1367, 3), axis=(1, 3))
    pixels, text = draw(host, values, "--range", "-500.01:500")
    np.testing.assert_array_equal(pixels, painted(colours, means, -500.01, 500))
    assert text == {"range": "-500.01:500", "infinities": "1"}


@pytest.mark.parametrize("shape", [(130, 4200), (300_001,)])
def test_the_order_of_boxes_does_not_matter(each, shape):
    rng = np.random.default_rng(3)
    values = rng.normal(size=shape) * 10.0 ** rng.integers(-20, 20, shape)
    first = draw(each, values, "--threads", "1")
    for layout in ("npy-F", "h5-chunked"):
        other = draw(each, values, "--threads", "4", "--chunk", "9000", layout=layout)
        assert np.array_equal(first[0], other[0]) and first[1] == other[1]


@pytest.mark.parametrize("value", [0, 0.1, -1.7e308, 1e-300])
def test_constant_data_has_the_middle_colour(host, colours, value):
    pixels, text = draw(host, np.full((3, 4099), value))
    assert pixels.shape == (3, 1367, 4) and np.all(pixels == colours[128])
    assert range_of(text) == pytest.approx([value, value], rel=1e-9, abs=0)


def test_sparse_data_and_none(host):
    values = np.zeros((50, 50))
    values[3, 4] = 9
    assert draw(host, values)[1] == {"range": "0:9"}
    pixels, text = draw(host, values * np.nan)
    assert not pixels.any() and text == {}


def test_a_detectors_gaps_do_not_set_the_range(host):
    values = np.tile(np.arange(4096, dtype="u4") // 1024, (4, 1))
    values[:, 101:400] = 2**32 - 1
    assert range_of(draw(host, values)[1]) == [0, 3]


def test_nor_do_scattered_marks_though_large_values_do(host):
    values = np.tile(np.arange(4096, dtype="u4") // 1024, (4, 1))
    values[0, ::30] = 2**32 - 1
    assert range_of(draw(host, values)[1]) == [0, 3]
    large = np.tile(np.arange(4096, dtype="u4") << 20, (4, 1))
    assert range_of(draw(host, large)[1])[1] > 4e9


def test_a_line_shows_a_spike_a_gap_and_an_infinity(host):
    values = np.zeros(1024 * 100, "f4")
    values[30_050], values[50_000:60_000], values[80_000] = 5, np.nan, np.inf
    pixels, text = draw(host, values)
    heights = np.all(pixels == LINE, axis=2).sum(axis=0)
    left = np.flatnonzero(heights)[0]
    want = np.ones(1024)
    want[300], want[500:600] = 400, 0
    np.testing.assert_array_equal(heights[left : left + 1024], want)
    assert list(np.flatnonzero(np.all(pixels == ALARM, axis=2).any(0)) - left) == [799, 800, 801]
    assert range_of(text) == [0, 5]


@pytest.mark.parametrize("ends", [(-1.7e308, 1.7e308), (0, 5e-324), (1, 1 + 2e-16), (3, 3)])
def test_a_line_of_any_range(host, ends):
    assert range_of(draw(host, np.array(ends, "f8"))[1]) == list(ends)


def test_the_range_is_reported_to_those_who_watch(host):
    job = ["convert", host.store(np.eye(3)), "-o", "a.PNG", "-f"]
    assert host.report(*job)["range"] == [0, 1]
    assert "drawn over the range 0:1\n" in host.run(*job, "-v")[1]
    screen, terminal = os.openpty()
    for options in (["-q"], ["--range", "2:3"]):
        assert host.start(*job, *options, stderr=terminal, stdout=None).wait() == 0
    assert os.read(screen, 999) == b"gpuproc: drawn over the range 2:3\r\n"
    os.close(screen)
    os.close(terminal)


def test_merge_force_and_update(host):
    values = np.arange(600.0).reshape(20, 30)
    job = ["merge", *host.shards(2, "convert", host.store(values)), "-o", "a.png", "--range=0:99"]
    host.run(*job)
    want, _ = draw(host, values, "--range=0:99")
    with Image.open(host.folder / "a.png") as image:
        np.testing.assert_array_equal(image, want)
    assert "--force" in host.error(73, *job)
    assert host.report(*job, "--update")["was_current"]


def test_refusals(host):
    for values, advice in [
        (np.ones((2, 2, 2)), "mean("),
        (np.ones((1, 1)), "single value"),
        (np.ones((0, 3)), "empty"),
        (np.ones(3, "c8"), "abs()"),
    ]:
        assert advice in host.error(64, "convert", host.store(values), "-o", "a.png")
    assert "shape=" in host.error(64, "convert", "-:dtype=f4", "-o", "a.png", stdin=bytes(8))
    job = ["convert", host.store(np.eye(2)), "-o"]
    assert "picture" in host.error(64, *job, "a.npy", "--range", "0:1")
    assert ".gz" in host.error(64, *job, "a.png.gz")
    assert "libpng16-16" in host.error(69, *job, "a.png", shim="libpng16.so.16")
    assert "cannot write" in host.error(74, *job, "/dev/full", "--format", "png")
    assert not [name for name in host.files() if name.startswith("a.")]


@pytest.mark.large
def test_memory_is_bounded(host):
    job = ["convert", zeros(host, (8192, 16384)), "-o", "a.png"]
    message = host.error(69, *job, "--memory", "1M")
    assert "its pixels do not fit" in message and "--chunks" not in message
    assert_holds(host, needed(message), *job)
