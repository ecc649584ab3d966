#include "formats/parts/part.h"

bool part_fail_damaged(const char *path, Error *error)
{
    return fail(error, ERROR_DATA, "%s: is a damaged part; delete it, and run its shard again",
                path);
}

Box part_box_with_words(const Box *box, int words)
{
    Box whole = *box;
    if (words > 0) {
        whole.start[whole.size.rank] = 0;
        whole.size.dim[whole.size.rank++] = words;
    }
    return whole;
}
