/* Defines the table STRIP_SEARCHES, for whichever vector unit the compiler is aimed at. */
#include "kernels/top_k/loops.h"

/* A lone line is tested in blocks that have no branch: long ones, and then short ones. */
enum { LONG_BLOCK = 128, SHORT_BLOCK = 16 };

#define STRIP_SEARCH(Bits)                                                                 \
    static inline int64_t skip_##Bits(const Bits *data, int64_t step, int64_t end,         \
                                      BitRange wanted, int block)                          \
    {                                                                                      \
        for (; step + block <= end; step += block) {                                       \
            Bits nearest = (Bits)-1;                                                       \
            _Pragma("GCC unroll 4") for (int i = 0; i < block; i++)                        \
            {                                                                              \
                Bits distance = (Bits)(data[step + i] - (Bits)wanted.first);               \
                nearest = distance < nearest ? distance : nearest;                         \
            }                                                                              \
            if (nearest <= (Bits)wanted.span)                                              \
                break;                                                                     \
        }                                                                                  \
        return step;                                                                       \
    }                                                                                      \
    static int64_t along_##Bits(const Strip *strip, int64_t step, int64_t end, u64 *hits)  \
    {                                                                                      \
        const Bits *data = strip->data;                                                    \
        BitRange wanted = strip->wanted[0];                                                \
        if ((Bits)(data[step] - (Bits)wanted.first) > (Bits)wanted.span) {                 \
            step = skip_##Bits(data, step, end, wanted, LONG_BLOCK);                       \
            step = skip_##Bits(data, step, end, wanted, SHORT_BLOCK);                      \
            step = skip_##Bits(data, step, end, wanted, 1);                                \
        }                                                                                  \
        *hits = step < end;                                                                \
        return step;                                                                       \
    }                                                                                      \
    static int64_t across_##Bits(const Strip *strip, int64_t step, int64_t end, u64 *hits) \
    {                                                                                      \
        int lanes = strip->lanes;                                                          \
        Bits first[MOST_LANES], span[MOST_LANES];                                          \
        for (int i = 0; i < lanes; i++) {                                                  \
            first[i] = (Bits)strip->wanted[i].first;                                       \
            span[i] = (Bits)strip->wanted[i].span;                                         \
        }                                                                                  \
        u64 found = 0;                                                                     \
        for (; step < end; step++) {                                                       \
            const Bits *data = (const Bits *)strip->data + step * strip->stride;           \
            Bits any = 0;                                                                  \
            for (int i = 0; i < lanes; i++)                                                \
                any |= (Bits)(data[i] - first[i]) <= span[i];                              \
            if (!any)                                                                      \
                continue;                                                                  \
            for (int i = 0; i < lanes; i++)                                                \
                found |= (u64)((Bits)(data[i] - first[i]) <= span[i]) << i;                \
            break;                                                                         \
        }                                                                                  \
        *hits = found;                                                                     \
        return step;                                                                       \
    }                                                                                      \
    static int64_t search_##Bits(const Strip *strip, int64_t step, int64_t end, u64 *hits) \
    {                                                                                      \
        return strip->stride == 1 ? along_##Bits(strip, step, end, hits)                   \
                                  : across_##Bits(strip, step, end, hits);                 \
    }
STRIP_SEARCH(u8)
STRIP_SEARCH(u16)
STRIP_SEARCH(u32)
STRIP_SEARCH(u64)

StripSearch *const STRIP_SEARCHES[] = {search_u8, search_u16, search_u32, search_u64};
