"""HDF5's filters through ctypes, which lets other threads run meanwhile."""

import ctypes
from ctypes import c_size_t, c_void_p
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np


def bind(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((name, library))


class Deflate:
    """libdeflate, for one thread."""

    def __init__(self, level: int = 1) -> None:
        library = ctypes.CDLL("libdeflate.so.0")
        call = (c_void_p, c_void_p, c_size_t, c_void_p, c_size_t)
        self.inflate = bind(library, "libdeflate_zlib_decompress", ctypes.c_int, *call, c_void_p)
        self.deflate = bind(library, "libdeflate_zlib_compress", c_size_t, *call)
        self.decoder = bind(library, "libdeflate_alloc_decompressor", c_void_p)()
        self.encoder = bind(library, "libdeflate_alloc_compressor", c_void_p, ctypes.c_int)(level)

    def decode(self, stored: list[Any], planes: Any) -> None:
        """Into one element of planes for each chunk."""
        start, size = planes.ctypes.data, planes[0].nbytes
        for index, chunk in enumerate(stored):
            to = start + index * size
            if self.inflate(self.decoder, chunk.ctypes.data, len(chunk), to, size, None):
                raise ValueError("damaged chunk")

    def encode(self, planes: Any) -> list[bytes]:
        start, size = planes.ctypes.data, planes[0].nbytes
        room = np.empty(size + size // 100 + 1024, np.uint8)
        to = room.ctypes.data
        return [
            room[: self.deflate(self.encoder, start + index * size, size, to, len(room))].tobytes()
            for index in range(len(planes))
        ]


def unshuffle(planes: Any, values: Any) -> None:
    """From (chunks, bytes, elements). A plane at a time is faster than a transpose."""
    in_bytes = values.view(np.uint8).reshape(len(planes), -1, values.itemsize)
    for byte in range(values.itemsize):
        in_bytes[:, :, byte] = planes[:, byte]


def shuffle(values: Any, planes: Any) -> None:
    """Narrowing casts are vectorised, and strided copies are not."""
    bits = values.view(f"u{values.itemsize}")
    for byte in range(values.itemsize):
        np.right_shift(bits, 8 * byte, out=planes[:, byte], casting="unsafe")


class Bitshuffle:
    """The decoder in hdf5plugin's filter."""

    HEADER_BYTES = 12

    def __init__(self) -> None:
        package = find_spec("hdf5plugin")
        assert package and package.origin
        library = ctypes.CDLL(str(Path(package.origin).parent / "plugins/libh5bshuf.so"))
        arguments = (c_void_p, c_void_p, c_size_t, c_size_t, c_size_t)
        self.decompress = bind(library, "bshuf_decompress_lz4", ctypes.c_int64, *arguments)

    def decode(self, stored: Any, values: Any) -> None:
        block = int.from_bytes(stored[8 : self.HEADER_BYTES], "big") // values.itemsize
        start = stored.ctypes.data + self.HEADER_BYTES
        if self.decompress(start, values.ctypes.data, values.size, values.itemsize, block) < 0:
            raise ValueError("damaged chunk")
