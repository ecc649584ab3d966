/* Writes the results that go to one store. */
#include "core/sizes.h"
#include "formats/cf/description_memory.h"
#include "formats/cf/output_attributes.h"
#include "formats/chunks/chunk_writer.h"
#include "formats/chunks/output_storage.h"
#include "formats/dataset/variable.h"
#include "formats/zarr/chunk_files.h"
#include "formats/zarr/write/chunk_output.h"
#include "formats/zarr/write/chunk_record.h"
#include "formats/zarr/write/companions.h"
#include "formats/zarr/write/dimensions.h"
#include "formats/zarr/write/documents.h"
#include "formats/zarr/write/layout.h"
#include "formats/zarr/write/verbatim.h"
#include "formats/zarr/zarr.h"

#include <stdlib.h>

typedef struct {
    OutputStore *store;
    int unfinished, unclosed; /* sinks, and one for a HeldOutput */
} SharedStore;

typedef struct {
    Sink base;
    SharedStore *shared;
    const OutputOptions *options;
    const Result *result;
    ZarrNode *array; /* borrowed from the store */
    Storage storage;
    KeptCoordinates kept[MAX_RANK];
    ChunkStore *chunks;
    ChunkWriter writer;
    atomic_llong length; /* so far, if it is unknown */
} ZarrSink;

static bool has_shape(const ZarrSink *self)
{
    return shape_elements(&self->base.shape) != LENGTH_UNKNOWN;
}

static bool zarr_encode(Sink *sink, WriteRequest *request, Error *error)
{
    return shape_elements(&sink->shape) == 0 ||
           chunk_writer_encode(&((ZarrSink *)sink)->writer, request, error);
}

static bool zarr_write(Sink *sink, const WriteRequest *request, Error *error)
{
    ZarrSink *self = (ZarrSink *)sink;
    long long end = has_shape(self) ? 0 : request->box->start[0] + request->box->size.dim[0];
    for (long long seen = 0;
         seen < end && !atomic_compare_exchange_weak(&self->length, &seen, end);)
        continue;
    return shape_elements(&sink->shape) == 0 || chunk_writer_write(&self->writer, request, error);
}

static bool write_dimensions(ZarrSink *self, Error *error)
{
    return zarr_write_dimensions(self->shared->store, &self->array->base, &self->result->axes,
                                 self->kept, error);
}

/* Once it has its dimensions and attributes. */
static bool write_metadata(ZarrSink *self, Error *error)
{
    return zarr_write_companions(self->shared->store, &self->array->base, self->kept, self->options,
                                 self->result, error) &&
           zarr_write_node(self->shared->store, self->array, error);
}

static bool zarr_commit(Sink *sink, Error *error)
{
    ZarrSink *self = (ZarrSink *)sink;
    OutputStore *store = self->shared->store;
    if (self->chunks && (!chunk_writer_finish(&self->writer, error) ||
                         !self->chunks->ops->finish(self->chunks, error)))
        return false;
    if (!has_shape(self))
        self->array->base.shape.dim[0] = atomic_load(&self->length);
    dataset_enter(&ZARR_FORMAT, store->base.label);
    bool done = has_shape(self) || (write_dimensions(self, error) && write_metadata(self, error));
    if (done && self->options->update)
        chunk_record_write(self->array);
    done = done && (--self->shared->unfinished > 0 || output_store_finish(store, error));
    return dataset_leave(&ZARR_FORMAT, done, "write", error);
}

static void release(SharedStore *shared)
{
    if (--shared->unclosed > 0)
        return;
    output_store_close(shared->store);
    free(shared);
}

static void zarr_close(Sink *sink)
{
    ZarrSink *self = (ZarrSink *)sink;
    chunk_writer_close(&self->writer);
    if (self->chunks)
        self->chunks->ops->close(self->chunks);
    release(self->shared);
    free(self);
}

static bool create_array(ZarrSink *self, const OutputName *name, Error *error)
{
    char path[PATH_MAX + 1];
    output_variable_path(name, path);
    OutputNode *node = output_node_create(self->shared->store, path, error);
    if (!node)
        return false;
    node->is_result = true;
    self->array = &node->base;
    self->array->base.dtype = self->base.dtype;
    self->array->base.shape = self->base.shape;
    bool added = output_store_add(self->shared->store, self->array, error);
    variable_close(&self->array->base);
    return added;
}

/* Tiles go in C order, so about one row of shards is open at a time. */
static int64_t open_index_bytes(const ZarrNode *array)
{
    const Shape *shards = &array->layout.sharding.shape;
    if (shards->rank == 0)
        return 0;
    int64_t chunks = shards->dim[0] / array->base.chunks.dim[0];
    for (int axis = 1; axis < shards->rank; axis++)
        chunks =
            min64(chunks, GIB) * min64(round_up(array->base.shape.dim[axis], shards->dim[axis]) /
                                           array->base.chunks.dim[axis],
                                       GIB / 16);
    return chunks * (int64_t)sizeof(IndexEntry);
}

static bool create_sink(NewSink *wanted, SharedStore *shared, Error *error)
{
    static const SinkOps OPS = {zarr_encode, zarr_write, zarr_commit, zarr_close, NULL};
    const Result *result = wanted->result;
    ZarrSink *self = allocate(sizeof *self, error);
    if (!self)
        return false;
    self->base = (Sink){.ops = &OPS,
                        .dtype = result->dtype,
                        .shape = result->shape,
                        .file = &shared->store->staged};
    wanted->sink = &self->base;
    self->shared = shared;
    shared->unclosed++;
    shared->unfinished++;
    self->options = wanted->name->options;
    self->result = result;
    if (!create_array(self, wanted->name, error) ||
        !(self->options->is_verbatim
              ? zarr_write_verbatim(shared->store, self->array, result, error)
              : zarr_choose_layout(self->options, result, self->array, &self->storage, error)))
        return false;
    self->base.chunks = self->storage.chunks;
    chunk_writer_state_memory(&self->base, &self->storage);
    self->base.standing_bytes += open_index_bytes(self->array);
    return cf_admit_description(&self->base, wanted->name, result, error) &&
           coordinates_choose(&result->axes, self->kept, error);
}

/* Everything but the elements. `is_first` of a new store. */
static bool describe(ZarrSink *self, bool is_first, Error *error)
{
    if ((has_shape(self) && !write_dimensions(self, error)) ||
        !cf_write_attributes(&self->array->base, is_first, self->options, self->result, error))
        return false;
    zarr_take_fill_value(self->array);
    return (!has_shape(self) || write_metadata(self, error)) &&
           (self->options->is_verbatim ||
            ((self->chunks = zarr_chunk_output_open(self->shared->store, self->array, error)) &&
             chunk_writer_open(&self->writer, &self->base, self->chunks, true, error)));
}

static bool prepare(NewSink *wanted, int count, SharedStore *shared, bool is_begun, Error *error)
{
    OutputStore *store = shared->store;
    double bytes = 0;
    for (int i = 0; i < count; i++) {
        if (!create_sink(&wanted[i], shared, error))
            return false;
        bytes += least_stored_bytes(&((ZarrSink *)wanted[i].sink)->storage, wanted[i].result);
    }
    bool done =
        staged_file_check_room(&store->staged, bytes, wanted->name->options->earlier, error);
    for (int i = 0; done && i < count; i++)
        done = zarr_claim_dimension(store, &((ZarrSink *)wanted[i].sink)->array->base, wanted,
                                    count, error);
    for (int i = 0; done && i < count; i++)
        done = describe((ZarrSink *)wanted[i].sink, i == 0 && !is_begun && !store->old, error);
    return done;
}

static bool held_store_holds(const HeldOutput *held, const char *path, bool *found, Error *error)
{
    (void)error;
    const OutputStore *store = ((SharedStore *)held->state)->store;
    *found = output_store_find(store, path) || output_store_keeps(store, path);
    return true;
}

static bool finish_held_store(HeldOutput *held, Error *error)
{
    OutputStore *store = ((SharedStore *)held->state)->store;
    dataset_enter(&ZARR_FORMAT, store->base.label);
    return dataset_leave(&ZARR_FORMAT, output_store_finish(store, error), "write", error);
}

static void release_held_store(HeldOutput *held)
{
    release(held->state);
}

static void hold(HeldOutput *held, SharedStore *shared)
{
    static const HeldOutputOps OPS = {held_store_holds, finish_held_store, release_held_store};
    *held = (HeldOutput){held->paths, held->starts_afresh, &OPS, shared, &shared->store->staged};
    shared->unclosed++;
    shared->unfinished++;
}

bool zarr_create(NewSink *wanted, int count, Error *error)
{
    HeldOutput *held = wanted->name->options->held;
    bool is_begun = held && held->state;
    SharedStore *shared = is_begun ? held->state : allocate(sizeof *shared, error);
    if (!shared)
        return false;
    shared->unclosed++;
    dataset_enter(&ZARR_FORMAT, wanted->name->path);
    bool done = (is_begun ? file_plan_make(&shared->store->plan, wanted, count, error)
                          : output_store_open(&shared->store, wanted, count, error)) &&
                output_store_make_way(shared->store, wanted, count, error) &&
                prepare(wanted, count, shared, is_begun, error);
    if (done && held && !is_begun)
        hold(held, shared);
    release(shared);
    return dataset_leave(&ZARR_FORMAT, done, "write", error);
}
