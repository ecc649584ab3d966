/* Takes fields from bytes that may lie about their lengths. */
#ifndef FORMATS_HDF5_CURSOR_H
#define FORMATS_HDF5_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    const uint8_t *at;
    uint64_t left;
    bool failed; /* it was asked for more than there is; nothing is left then */
} Cursor;

/* The next so many bytes, or a cursor that has failed. */
static inline Cursor cursor_take(Cursor *cursor, uint64_t bytes)
{
    if (cursor->failed || bytes > cursor->left)
        return *cursor = (Cursor){cursor->at, .failed = true};
    Cursor taken = {cursor->at, .left = bytes};
    cursor->at += bytes;
    cursor->left -= bytes;
    return taken;
}

/* A little-endian number of at most 8 bytes, or 0 if they are not there. */
static inline uint64_t cursor_number(Cursor *cursor, unsigned bytes)
{
    Cursor field = cursor_take(cursor, bytes);
    /* The commonest width is spared a call. */
    if (field.left == sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, field.at, sizeof word);
        return word;
    }
    uint64_t number = 0;
    memcpy(&number, field.at, field.left);
    return number;
}

/* Takes a signature of four characters, if that comes next. */
static inline bool cursor_signature(Cursor *cursor, const char *signature)
{
    return cursor->left >= 4 && memcmp(cursor->at, signature, 4) == 0 &&
           !cursor_take(cursor, 4).failed;
}

#endif
