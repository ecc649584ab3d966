#include "formats/hdf5/write/chunk_output.h"

#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/transfer.h"

static bool put(ChunkStore *store, const int64_t *origin, const void *encoded, int64_t bytes,
                Error *error)
{
    const H5ChunkOutput *self = (const H5ChunkOutput *)store;
    hsize_t offset[H5S_MAX_RANK];
    h5_position(origin, self->writer.sink->chunks.rank, offset);
    return H5Dwrite_chunk(self->dataset, H5P_DEFAULT, 0, offset, (size_t)bytes, encoded) >= 0 ||
           h5_fail(error, ERROR_IO, self->label, "write");
}

static bool put_part(ChunkStore *store, const Box *box, const Box *part, const void *data,
                     Error *error)
{
    const H5ChunkOutput *self = (const H5ChunkOutput *)store;
    H5Transfer transfer = {self->dataset, self->memory_type, &self->writer.sink->chunks,
                           self->label, .write_from = data};
    return h5_transfer_part(&transfer, box, part, error);
}

bool h5_chunk_output_open(H5ChunkOutput *self, const Sink *sink, Error *error)
{
    static const ChunkStoreOps OPS = {.put = put, .put_part = put_part};
    self->store.ops = &OPS;
    hid_t creation = H5Dget_create_plist(self->dataset);
    bool has_codecs = h5_codec_chain(creation, &self->store.chain);
    h5_release(creation);
    return chunk_writer_open(&self->writer, sink, &self->store, has_codecs, error);
}
