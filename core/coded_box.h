/* A box of an array as bitshuffle and LZ4 store it: blocks that can be decoded side by side, and
 * after them a table of those. Files hand such boxes out, and devices expand them. */
#ifndef CORE_CODED_BOX_H
#define CORE_CODED_BOX_H

#include <stdint.h>

/* The bytes of a block, and the most that LZ4 makes of them. */
enum { LARGEST_BLOCK = 8192, LONGEST_CODED_BLOCK = LARGEST_BLOCK + LARGEST_BLOCK / 255 + 16 };

/* The elements that fill a byte of each plane of bits. */
enum { BITSHUFFLE_GROUP = 8 };

/* A block of fewer than BITSHUFFLE_GROUP elements is stored as it is. Any other has a multiple of
 * that, and is an LZ4 block of their planes. The table is sound; the blocks may be damaged. */
typedef struct {
    uint32_t from, length; /* in the coded box */
    uint32_t to, bytes;    /* in the dense one */
} CodedBlock;

typedef struct {
    int element_size; /* 1, 2, 4 or 8 */
    int64_t table;    /* where it starts, which is at a multiple of sizeof(CodedBlock) */
    int64_t blocks;
    int64_t decoded_bytes;
} CodedBox;

static inline int64_t coded_box_bytes(const CodedBox *box)
{
    return box->table + box->blocks * (int64_t)sizeof(CodedBlock);
}

#endif
