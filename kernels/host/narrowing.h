/* Programs compute integers in 64 or 128 bits, which suits a device. The host rewrites them to use
 * the narrowest lanes that hold each node's range. The outputs keep their bits. A rewritten program
 * faults if and only if the original does, but only the original says how. */
#ifndef KERNELS_HOST_NARROWING_H
#define KERNELS_HOST_NARROWING_H

#include "kernels/host/loops.h"
#include "kernels/program.h"

/* How a fold whose node is now in lanes reaches the same states as before. */
typedef struct {
    NarrowMethod method;
    u64 flip;      /* the lanes' sign; for a maximum, the bits to flip so that they sort as keys */
    u64 base;      /* what the state's key has more than that */
    u64 better;    /* the greater of the flipped lanes, if they take only two values; else 0 */
    bool is_split; /* the key's last bit belongs to the second key, as in key_wide */
    int position;  /* the input that breaks the ties of NARROW_ARGMAX */
} NarrowFold;

typedef struct {
    Program program; /* with the original's inputs, and its outputs but for their nodes */
    NarrowFold fold[MAX_OUTPUTS];
    bool needs_runs; /* some fold cannot work on columns, only on elements that lie side by side */
} Narrowed;

/* False if the program is too long for it. */
bool narrow_program(Narrowed *narrowed, const Program *program);

#endif
