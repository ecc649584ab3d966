"""Virtual datasets whose sources will not open, are damaged, or are many."""

import fcntl
import os

import h5py
import pytest


def store_series(gpuproc, file_form, name_form):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    space = h5py.h5s.create_simple((0,), (h5py.h5s.UNLIMITED,))
    space.select_hyperslab((0,), (h5py.h5s.UNLIMITED,), (1,), (1,))
    creation.set_virtual(
        space, file_form.encode(), name_form.encode(), h5py.h5s.create_simple((1,))
    )
    with gpuproc.hdf5("all.h5") as file:
        h5py.h5d.create(file.id, b"x", h5py.h5t.STD_I64LE, space, creation)
    for block in "012":
        with gpuproc.hdf5(file_form.replace("%b", block), "a", libver="earliest") as file:
            file[name_form.replace("%b", block)] = [int(block)]
    assert gpuproc.text("print", "all.h5").split() == ["0", "1", "2"]


def store_view(gpuproc, path, name, shape=(1,), dtype="i8"):
    layout = h5py.VirtualLayout(shape, dtype)
    layout[:] = h5py.VirtualSource(path, name, shape)
    with gpuproc.hdf5("view.h5") as file:
        file.create_virtual_dataset("x", layout)
    return "view.h5"


def test_the_last_file_of_a_series_will_not_open(host):
    store_series(host, "in%b.h5", "x")
    last = host.folder / "in2.h5"
    data = last.read_bytes()
    with open(last, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert "in2.h5" in host.error(75, "print", "all.h5")
    with host.hdf5("in2.h5", "r") as file:
        offset = file["x"].id.get_offset()
    layout = bytes([3, 1]) + offset.to_bytes(8, "little")
    for damaged in (data[:-9], b"", data.replace(layout, bytes([99]) + layout[1:])):
        assert host.write("in2.h5", damaged) in host.error(65, "print", "all.h5")
    host.hdf5("in2.h5").close()
    assert "in2.h5:x" in host.error(66, "print", "all.h5")
    os.replace(host.folder / store_view(host, "gone.h5", "x"), last)
    assert "gone.h5" in host.error(66, "print", "all.h5")
    last.unlink()
    last.symlink_to("nowhere")
    assert "in2.h5" in host.error(66, "print", "all.h5")


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
@pytest.mark.parametrize("barred", ["2", "2/in.h5"])
def test_the_last_file_of_a_series_may_not_be_read(host, barred):
    for block in "012":
        (host.folder / block).mkdir()
    store_series(host, "%b/in.h5", "x")
    (host.folder / barred).chmod(0)
    assert "2/in.h5" in host.error(66, "print", "all.h5")
    (host.folder / barred).chmod(0o700)


@pytest.mark.parametrize("form", ["x%b", "/run%b/x"])
def test_a_series_within_one_file(host, form):
    store_series(host, "in.h5", form)
    with host.hdf5("in.h5", "r+") as file:
        del file[form.replace("%b", "1")]
    assert form.replace("%b", "1") in host.error(66, "print", "all.h5")
    (host.folder / "in.h5").unlink()
    assert "in.h5" in host.error(66, "print", "all.h5")


@pytest.mark.parametrize("name", ["direct", "group/x", "soft", "twice"])
def test_a_source_behind_a_link_to_a_locked_file(host, name):
    target = host.store([1], "h5")
    with host.hdf5("between.h5") as file:
        file["x"] = h5py.ExternalLink(target, "x")
    with host.hdf5("links.h5") as file:
        file["direct"] = h5py.ExternalLink(target, "x")
        file["group"] = h5py.ExternalLink(target, "/")
        file["soft"] = h5py.SoftLink("/direct")
        file["twice"] = h5py.ExternalLink("between.h5", "x")
    view = store_view(host, "links.h5", name)
    assert host.text("print", view) == "1\n"
    with open(host.folder / target, "r+b") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        assert target in host.error(75, "print", view)
        assert target in host.error(75, "print", f"links.h5:{name}")
