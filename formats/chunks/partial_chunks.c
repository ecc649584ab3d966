#include "formats/chunks/partial_chunks.h"

#include "core/io.h"
#include "core/strided.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The room for one chunk. It is used again once that is whole. */
typedef struct Slot {
    int64_t origin[MAX_RANK]; /* first, as the key */
    int64_t written;          /* elements; 0 if the slot is free */
    uint8_t *data;            /* NULL if it lies in the file */
    int64_t offset;
    struct Slot *next_free;
} Slot;

struct PartialChunks {
    const Shape *chunk;
    int element_size;
    const void *fill;
    int64_t bytes; /* of a chunk */
    pthread_mutex_t lock;
    void *in_use;  /* a tree of slots */
    Slot *free[2]; /* in memory, and in the file */
    int64_t slots_in_memory, slots_in_file;
    int fd;
};

PartialChunks *partial_chunks_open(const Shape *chunk, int element_size, const void *fill,
                                   Error *error)
{
    PartialChunks *self = allocate(sizeof *self, error);
    if (self)
        *self = (PartialChunks){chunk,
                                element_size,
                                fill,
                                shape_elements(chunk) * element_size,
                                PTHREAD_MUTEX_INITIALIZER,
                                .fd = -1};
    return self;
}

static int compare_origins(const void *a, const void *b)
{
    return memcmp(a, b, MAX_RANK * sizeof(int64_t));
}

static bool fail_in_file(Error *error)
{
    return fail(error, ERROR_IO, "%s: cannot keep unfinished chunks there: %s", scratch_folder(),
                strerror(errno));
}

static void set_free(PartialChunks *self, Slot *slot)
{
    Slot **list = &self->free[slot->data == NULL];
    slot->written = 0;
    slot->next_free = *list;
    *list = slot;
}

static bool add_slot(PartialChunks *self, Error *error)
{
    bool in_memory = self->slots_in_memory == 0 ||
                     (self->slots_in_memory + 1) * self->bytes <= PARTIAL_CHUNK_BYTES;
    if (!in_memory && self->fd < 0 && (self->fd = scratch_file_open()) < 0)
        return fail_in_file(error);
    Slot *slot = allocate(sizeof *slot + (size_t)(in_memory ? self->bytes : 0), error);
    if (!slot)
        return false;
    slot->data = in_memory ? (uint8_t *)(slot + 1) : NULL;
    slot->offset = self->slots_in_file * self->bytes;
    ++*(in_memory ? &self->slots_in_memory : &self->slots_in_file);
    set_free(self, slot);
    return true;
}

static Slot *find_slot(PartialChunks *self, const int64_t *origin, Error *error)
{
    int64_t key[MAX_RANK] = {0};
    memcpy(key, origin, (size_t)self->chunk->rank * sizeof *key);
    Slot **found = tfind(key, &self->in_use, compare_origins);
    if (found)
        return *found;
    if (!self->free[0] && !self->free[1] && !add_slot(self, error))
        return NULL;
    Slot **list = &self->free[self->free[0] == NULL];
    Slot *slot = *list;
    memcpy(slot->origin, key, sizeof key);
    if (!tsearch(slot, &self->in_use, compare_origins)) {
        (void)fail_no_memory(error);
        return NULL;
    }
    *list = slot->next_free;
    return slot;
}

/* Returns the slot's chunk: its own memory, or else `buffer`. */
static uint8_t *load(const PartialChunks *self, const Slot *slot, uint8_t *buffer, Error *error)
{
    uint8_t *chunk = slot->data ? slot->data : buffer;
    if (slot->written == 0)
        copy_strided(chunk, 1, self->fill, 0, shape_elements(self->chunk), self->element_size);
    else if (!slot->data && read_at(self->fd, buffer, self->bytes, slot->offset) != self->bytes)
        return fail_in_file(error), NULL;
    return chunk;
}

static void hand_over(PartialChunks *self, Slot *slot, uint8_t *buffer)
{
    if (slot->data)
        memcpy(buffer, slot->data, (size_t)self->bytes);
    tdelete(slot, &self->in_use, compare_origins);
    set_free(self, slot);
}

bool partial_chunks_add(PartialChunks *partial, const Box *box, const void *data,
                        const ChunkVisit *visit, int64_t due, uint8_t *buffer, bool *is_whole,
                        Error *error)
{
    pthread_mutex_lock(&partial->lock);
    Slot *slot = find_slot(partial, visit->origin, error);
    uint8_t *chunk = slot ? load(partial, slot, buffer, error) : NULL;
    bool added = chunk != NULL;
    if (added) {
        Selection selection = selection_of(box, NULL);
        chunk_visit_copy(visit, &selection, partial->chunk, chunk, (void *)data,
                         partial->element_size, true);
        slot->written += shape_elements(&visit->part.size);
        *is_whole = slot->written == due;
        if (*is_whole)
            hand_over(partial, slot, buffer);
        else if (!slot->data)
            added =
                write_at(partial->fd, buffer, partial->bytes, slot->offset) || fail_in_file(error);
    }
    pthread_mutex_unlock(&partial->lock);
    return added;
}

bool partial_chunks_take(PartialChunks *partial, int64_t *origin, uint8_t *buffer, bool *found,
                         Error *error)
{
    pthread_mutex_lock(&partial->lock);
    Slot *slot = partial->in_use ? *(Slot **)partial->in_use : NULL;
    bool loaded = !slot || load(partial, slot, buffer, error);
    *found = slot && loaded;
    if (*found) {
        memcpy(origin, slot->origin, sizeof slot->origin);
        hand_over(partial, slot, buffer);
    }
    pthread_mutex_unlock(&partial->lock);
    return loaded;
}

void partial_chunks_close(PartialChunks *partial)
{
    if (!partial)
        return;
    tdestroy(partial->in_use, free);
    for (int list = 0; list < 2; list++) {
        for (Slot *slot = partial->free[list], *next; slot; slot = next) {
            next = slot->next_free;
            free(slot);
        }
    }
    if (partial->fd >= 0)
        close(partial->fd);
    free(partial);
}
