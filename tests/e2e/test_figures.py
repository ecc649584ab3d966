"""--figure, by its pixels and by the words that it also stores as text."""

import netCDF4
import numpy as np
import pytest
from netcdf_files import set_attributes, write
from PIL import Image
from test_auxiliary_dates import write_ocean
from test_memory import OVERHEAD, needed, zeros

LOW, HIGH, MISSING, LINE = (0x44, 1, 0x54), (0xFD, 0xE7, 0x25), (0xD9,) * 3, (0x31, 0x68, 0x8E)
FRAME = (0x60,) * 3
# Fontconfig keeps its memory in a way that LeakSanitizer cannot follow.
FONTS = {"env": {"LSAN_OPTIONS": "detect_leaks=0"}}


class Figure:
    def __init__(self, path):
        with Image.open(path) as image:
            self.pixels = np.asarray(image)[..., :3]
            self.title = image.text["Title"]
            self.source, *lines = image.text["Description"].split("\n")
        self.words = dict(line.split(": ", 1) for line in lines)
        is_frame = (self.pixels == FRAME).all(axis=2)
        top, bottom = np.flatnonzero(is_frame.sum(axis=1) > 200)
        left, right = np.flatnonzero(is_frame.sum(axis=0) > 200)
        self.plot = self.pixels[top + 1 : bottom, left + 1 : right]
        self.above, self.beside = self.pixels[:top], self.pixels[top:bottom, right + 1 :]

    def extent(self, colour):
        """Left, right, top and bottom of that colour, as fractions of the plot."""
        rows, columns = np.nonzero((self.plot == colour).all(axis=2))
        height, width = self.plot.shape[:2]
        edges = [columns.min(), columns.max() + 1, rows.min(), rows.max() + 1]
        return pytest.approx(np.divide(edges, [width, width, height, height]), abs=0.004)


def draw(tool, *job):
    tool.text(*job, "--figure", "-o", "look.png", "-f", **FONTS)
    return Figure(tool.folder / "look.png")


@pytest.mark.parametrize("part", ["x", "x[::-1]", "x[:, ::-1]", "x.T"])
@pytest.mark.sweep(1)
def test_a_map_has_north_up_and_east_right(host, part):
    lat, lon = np.arange(-85, 90, 10), np.arange(5, 360, 10)
    values = 1.0 * ((lat[:, None] > 30) & (lon < 90))
    values[0] = np.nan
    name = write(host, "in.nc", values, lat=lat, lon=lon)
    set_attributes(host, "in.nc", "v", long_name="Snow depth", units="m")
    figure = draw(host, "eval", part, f"x={name}")
    assert figure.extent(HIGH) == [0, 1 / 4, 0, 1 / 3]
    assert figure.extent(MISSING) == [0, 1, 17 / 18, 1]
    assert figure.plot.shape[:2] == (480, 960)
    assert figure.title == "Snow depth"
    assert figure.words == {
        "x": "lon: 0°, 60°E, 120°E, 180°, 120°W, 60°W, 0°",
        "y": "lat: 90°S, 60°S, 30°S, 0°, 30°N, 60°N, 90°N",
        "colour": "v (m): 0, 0.2, 0.4, 0.6, 0.8, 1",
    }
    high, low = (np.nonzero((figure.beside == end).all(axis=2))[0] for end in (HIGH, LOW))
    assert high.max() < low.min()


def test_uneven_pressures_grow_down_and_an_index_is_named(host):
    values = np.zeros((2, 3, 4))
    values[1, 0] = 1
    axes = {"time": [0, 45.5], "lev": [1000, 900, 500], "lon": [350, 355, 0, 5]}
    figure = draw(
        host, "convert", write(host, "in.nc", values, units={"lev": "hPa"}, **axes) + "[1]"
    )
    assert figure.extent(HIGH) == [0, 1, 650 / 750, 1]
    assert figure.words["y"] == "lev (hPa): 1000, 900, 500"
    assert figure.words["x"] == "lon: 10°W, 5°W, 0°, 5°E"
    assert figure.source.startswith("time = 2001-02-15T12:00")


def test_a_curved_grid_has_north_up(host):
    with netCDF4.Dataset(host.folder / "in.nc", "w") as file:
        file.createDimension("y", 4)
        file.createDimension("x", 6)
        file.createVariable("nav_lat", "f4", ("y", "x"))[:] = np.arange(24).reshape(4, 6)
        file["nav_lat"].units = "degrees_north"
        file.createVariable("v", "f4", ("y", "x"))[:] = file["nav_lat"][:] >= 18
        file["v"].coordinates = "nav_lat"
    for part in ("", "[::-1]"):
        assert draw(host, "convert", f"in.nc:/v{part}").extent(HIGH) == [0, 1, 0, 1 / 4]


@pytest.mark.parametrize("shape", [(4, 4), (2400, 2400)])
@pytest.mark.sweep(1)
def test_a_frame_keeps_its_first_row_on_top_at_a_readable_size(host, shape):
    values = np.zeros(shape, "u1")
    values[: shape[0] // 4, shape[1] // 2 :] = 1
    figure = draw(host, "convert", host.store(values))
    assert (figure.plot.shape[:2], figure.extent(HIGH)) == ((720, 720), [1 / 2, 1, 0, 1 / 4])


def test_axes_may_be_given(host):
    options = ["--x-axis", "time (s)=0:9", "--y-axis", "f (Hz)=100:400", "--label", "dB"]
    figure = draw(host, "convert", host.store(np.eye(4, 20)[:, :1] * np.ones(20)), *options)
    assert figure.extent(HIGH) == [0, 1, 3 / 4, 1]
    assert figure.words["x"] == "time (s): 0, 2, 4, 6, 8"
    assert figure.words["y"] == "f (Hz): 100, 200, 300, 400"
    assert figure.words["colour"].startswith("dB: ")


@pytest.mark.parametrize(
    ("days", "calendar", "ticks"),
    [
        (
            [0, 1, 3650],
            "standard",
            "time: 2002, 2004, 2006, 2008, 2010",
        ),
        ([0, 90], "360_day", "time (360_day calendar): 2001-01-01, 2001-01-16, 2001-02-01, "),
        (
            [58, 60],
            "all_leap",
            "time (all_leap calendar): 2001-02-28 00:00, 2001-02-28 12:00, 2001-02-29 00:00",
        ),
        (
            [0, 365],
            "standard",
            "time: 2001-01, 2001-03, 2001-05, 2001-07, 2001-09, 2001-11, 2002-01",
        ),
    ],
)
@pytest.mark.sweep(1)
def test_times_are_dates(host, days, calendar, ticks):
    name = write(host, "in.nc", np.arange(len(days)), time=days)
    set_attributes(host, "in.nc", "time", calendar=calendar)
    assert draw(host, "convert", name).words["x"].startswith(ticks)


@pytest.mark.parametrize("counts", [True, False])
@pytest.mark.parametrize("step", ["4", "4:5"])
@pytest.mark.sweep(1)
def test_a_step_is_dated_by_auxiliary_dates(host, counts, step):
    write_ocean(host, counts=counts)
    source = draw(host, "convert", f"in.nc:/tos[{step}]").source
    assert source == "time_centered = 2000-02-16"


def test_a_line_lies_at_its_coordinates_and_has_gaps(host):
    name = write(host, "in.nc", [np.nan, 1, 3, np.nan], time=[0, 60, 70, 100])
    left, right, top, bottom = draw(host, "convert", name, "--range", "0:4").extent(LINE).expected
    np.testing.assert_allclose([left, right, top, bottom], [0.6, 0.7, 0.25, 0.75], atol=0.015)


def test_text_stays_text(host):
    name = host.store(np.eye(3))
    titles = ["<b>a</b> &amp; %s%n $x^2$", "a &amp; %s%n $x^2$", "Δθ über 5 µm", "Δθ uber 5 µm"]
    figures = [draw(host, "convert", name, "--title", title) for title in titles]
    assert [figure.title for figure in figures] == titles
    assert len({figure.above.tobytes() for figure in figures}) == len(titles)
    assert draw(host, "convert", name, "--title", "20 \udcb0C\nwarm").title == "20 °C warm"
    assert (
        draw(host, "convert", name, "--title", "é" * 5000).pixels.shape == figures[0].pixels.shape
    )


def test_units_go_only_with_values_that_have_them(host):
    name = write(host, "in.nc", np.eye(3), attributes={"units": "K"}, lat=[0, 1, 2], lon=[0, 1, 2])
    figure = draw(host, "eval", "x * x", f"x={name}")
    assert (figure.title, figure.source) == ("x * x", "x=in.nc:/v")
    assert figure.words["colour"].startswith(": ")


@pytest.mark.parametrize("values", [[np.nan] * 2, [0, 0], [-1e308, 1.7e308], [np.inf, 1e-320]])
@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.sweep(2)
def test_odd_values_are_drawn(host, values, rows):
    assert draw(host, "convert", host.store([values] * rows)).plot.shape[0] >= 500


def test_update_knows_the_words(host):
    job = ["convert", host.store(np.eye(3)), "-o", "look.png", "--update"]
    options = [[], ["--figure"], ["--figure"], ["--title", "a"], ["--title", "b"], []]
    current = [host.report(*job, *more, **FONTS)["was_current"] for more in options]
    assert current == [False, False, True, False, False, False]


@pytest.mark.sweep(0)
def test_memory_counts_the_figure(host):
    job = ["convert", zeros(host, (3000, 3000)), "--figure", "-o", "look.png", "--memory"]
    mebibytes = needed(host.error(69, *job, "1M"))
    assert host.report(*job, f"{mebibytes}M", **FONTS)["peak_memory"] < mebibytes * 2**20 + OVERHEAD


def test_what_cannot_be_drawn_is_refused(host):
    job = ["convert", host.store(np.arange(3)), "-o"]
    assert "--figure needs a picture" in host.error(64, *job, "out.npy", "--figure")
    assert "two different numbers" in host.error(64, *job, "a.png", "--x-axis", "t=1:1")
    assert "give --label" in host.error(64, *job, "a.png", "--y-axis", "v", **FONTS)
    assert host.files() == [job[1]]
