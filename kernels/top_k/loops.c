#include "kernels/top_k/loops.h"

#include "kernels/host/vector_unit.h"

StripSearch *strip_search(int element_size)
{
    StripSearch *const *searches =
        vector_unit() == UNIT_PORTABLE ? PORTABLE_STRIP_SEARCHES : AVX2_STRIP_SEARCHES;
    return searches[__builtin_ctz((unsigned)element_size)];
}
