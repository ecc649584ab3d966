#include "core/arena.h"

#include <stdlib.h>
#include <string.h>

enum { BLOCK_UNITS = 4096 };

struct ArenaBlock {
    ArenaBlock *earlier;
    size_t used, capacity;
    max_align_t unit[];
};

void *arena_allocate(Arena *arena, size_t bytes, Error *error)
{
    size_t units = bytes / sizeof(max_align_t) + 1;
    ArenaBlock *block = arena->latest;
    if (!block || block->capacity - block->used < units) {
        size_t capacity = units > BLOCK_UNITS ? units : BLOCK_UNITS;
        if (!(block = allocate(sizeof *block + capacity * sizeof(max_align_t), error)))
            return NULL;
        block->earlier = arena->latest;
        block->capacity = capacity;
        arena->latest = block;
    }
    block->used += units;
    return block->unit + block->used - units;
}

void *arena_copy(Arena *arena, const void *data, size_t bytes, Error *error)
{
    void *copy = arena_allocate(arena, bytes, error);
    return copy && bytes > 0 ? memcpy(copy, data, bytes) : copy;
}

void arena_free(Arena *arena)
{
    while (arena->latest) {
        ArenaBlock *block = arena->latest;
        arena->latest = block->earlier;
        free(block);
    }
}
