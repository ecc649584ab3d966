/* One kernel serves every copy that is not a single run. clEnqueueCopyBufferRect could not reverse,
 * repeat or transpose, and has only three axes. */
#include "kernels/opencl/held.h"

#include "core/sizes.h"
#include "kernels/opencl/trial.h"

#include <stdlib.h>

enum { GROUP_ITEMS = 256, WIDEST_WORD = 16 };

typedef struct {
    RemoteBuffer base;
    const Holder *holder;
    cl_mem memory;
} HeldBuffer;

/* As in cl/copy.cl. */
typedef struct {
    int64_t count, width, gathers;
    int64_t dense_offset, strided_offset;
    int64_t rank;
    int64_t extent[MAX_COPY_RANK];
    int64_t stride[MAX_COPY_RANK];
} WordCopy;

static bool transfer(RemoteBuffer *buffer, const Runs *runs, int element_size, void *data,
                     bool writes, Error *error)
{
    const HeldBuffer *self = (HeldBuffer *)buffer;
    cl_command_queue queue = self->holder->queue;
    size_t bytes = (size_t)(runs->length * element_size);
    cl_int status = CL_SUCCESS;
    for (int64_t run = 0; bytes > 0 && run < runs->count && status == CL_SUCCESS; run++) {
        size_t offset = (size_t)(runs_offset(runs, run) * element_size);
        char *own = (char *)data + (size_t)run * bytes;
        status = writes ? clEnqueueWriteBuffer(queue, self->memory, CL_FALSE, offset, bytes, own, 0,
                                               NULL, NULL)
                        : clEnqueueReadBuffer(queue, self->memory, CL_FALSE, offset, bytes, own, 0,
                                              NULL, NULL);
    }
    Traffic *traffic = self->holder->traffic;
    *(writes ? &traffic->uploaded : &traffic->downloaded) += runs->count * (int64_t)bytes;
    /* Even after a failure, since the earlier runs still use `data`. */
    cl_int finished = queue_finish(queue);
    return cl_check(status == CL_SUCCESS ? finished : status, writes ? "upload" : "download",
                    error);
}

static void release(RemoteBuffer *buffer)
{
    release_buffer(((HeldBuffer *)buffer)->memory);
    free(buffer);
}

/* Gathers a transposed and reversed array, in words of each width. */
static bool try_copies(Trial *trial, const void *holder)
{
    enum { ROWS = 5, COLUMNS = 3, BYTES = ROWS * COLUMNS * WIDEST_WORD };
    char *source = trial_buffer(trial, BUFFER_LEFT, BYTES);
    if (!source || !trial_buffer(trial, BUFFER_RIGHT, BYTES))
        return false;
    trial_fill(trial, source, BYTES / sizeof(uint64_t), DTYPE_UINT64, VALUES_ANY);
    if (!trial_upload(trial))
        return false;
    HeldBuffer held = {.holder = holder, .memory = trial->buffer[BUFFER_LEFT]};
    for (int size = 1; size <= WIDEST_WORD; size *= 2) {
        Copy copy = {&held.base, 0, size, 2, COLUMNS - 1, {COLUMNS, ROWS}, {-1, COLUMNS}};
        const char *got =
            held_copy(&copy, trial->buffer[BUFFER_RIGHT], 0, true, &trial->chain, trial->error)
                ? trial_download(trial, BUFFER_RIGHT)
                : NULL;
        if (!got)
            return false;
        for (int64_t i = 0; i < ROWS * COLUMNS; i++)
            trial_expect_same(trial, got + i * size,
                              source + (COLUMNS - 1 - i / ROWS + i % ROWS * COLUMNS) * size, size);
    }
    return true;
}

static bool build_kernel(Holder *holder, Error *error)
{
    Text source = {0};
    text_printf(&source, "#define COPY_RANK %d\n%s", MAX_COPY_RANK, cl_copy);
    Digest fingerprint = fingerprint_of(&source);
    const KernelSlot slots[] = {{"copy_words", &holder->kernel}, {NULL, NULL}};
    if (!runtime_build(holder->runtime, &source, NULL, slots, error))
        return false;
    holder->group_items = kernels_fit_items(holder->runtime, slots, GROUP_ITEMS);
    if (trial_run(holder->runtime, fingerprint, try_copies, holder, &holder->verdict, error))
        return true;
    release_kernel(holder->kernel);
    holder->kernel = NULL;
    return false;
}

/* A driver may find the memory only when the buffer is first used. */
static bool touch(const HeldBuffer *self, Error *error)
{
    cl_command_queue queue = self->holder->queue;
    cl_int status = clEnqueueFillBuffer(queue, self->memory, &(uint8_t){0}, 1, 0, 1, 0, NULL, NULL);
    return cl_check(status == CL_SUCCESS ? queue_finish(queue) : status, "allocate a buffer",
                    error);
}

RemoteBuffer *held_open(Holder *holder, int64_t bytes, Error *error)
{
    bool can_copy =
        (holder->kernel || build_kernel(holder, error)) &&
        (holder->verdict == VERDICT_RIGHT ||
         fail(error, ERROR_UNAVAILABLE, "%s copies wrongly", holder->runtime->device.name));
    HeldBuffer *self = can_copy ? allocate(sizeof *self, error) : NULL;
    if (!self)
        return NULL;
    *self = (HeldBuffer){
        {transfer, release, bytes}, holder, runtime_buffer(holder->runtime, 0, bytes, error)};
    if (self->memory && touch(self, error))
        return &self->base;
    release(&self->base);
    return NULL;
}

/* Takes neighbouring elements together, as far as both sides stay aligned. */
static WordCopy in_words(const Copy *copy, int64_t dense_offset, bool gathers)
{
    int64_t size = copy->element_size;
    WordCopy words = {1, size, gathers, dense_offset, copy->first * size, .rank = copy->rank};
    int64_t bits = WIDEST_WORD | words.dense_offset | words.strided_offset;
    for (int axis = 0; axis < copy->rank; axis++) {
        words.extent[axis] = copy->extent[copy->rank - 1 - axis];
        words.stride[axis] = copy->stride[copy->rank - 1 - axis] * size;
        bits |= axis > 0 ? words.stride[axis] : words.extent[0] * size;
    }
    if (words.stride[0] == size) {
        words.width = words.stride[0] = bits & -bits;
        words.extent[0] = words.extent[0] * size / words.width;
    }
    words.count = copy_bytes(copy) / words.width;
    return words;
}

bool held_copy(const Copy *copy, cl_mem dense, int64_t offset, bool gathers, Chain *chain,
               Error *error)
{
    const HeldBuffer *self = (HeldBuffer *)copy->held;
    if (copy->rank == 0 || (copy->rank == 1 && copy->stride[0] == 1)) {
        int64_t own = copy->first * copy->element_size;
        return gathers
                   ? chain_copy(chain, dense, offset, self->memory, own, copy_bytes(copy), error)
                   : chain_copy(chain, self->memory, own, dense, offset, copy_bytes(copy), error);
    }
    WordCopy words = in_words(copy, offset, gathers);
    const Argument arguments[] = {
        ARGUMENT(words), BUFFER_ARGUMENT(dense), BUFFER_ARGUMENT(self->memory), {0}};
    int64_t items = self->holder->group_items;
    return chain_launch(chain, self->holder->kernel,
                        (Grid){{divide_up(words.count, items)}, .items = items}, arguments, error);
}
