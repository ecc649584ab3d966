/* Many small allocations that are freed together. All zeros is empty. */
#ifndef CORE_ARENA_H
#define CORE_ARENA_H

#include "core/error.h"

typedef struct ArenaBlock ArenaBlock;

typedef struct {
    ArenaBlock *latest;
} Arena;

/* Zeroed, and aligned for any type. */
void *arena_allocate(Arena *arena, size_t bytes, Error *error);

void *arena_copy(Arena *arena, const void *data, size_t bytes, Error *error);

void arena_free(Arena *arena);

#endif
