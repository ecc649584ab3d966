#include "formats/cf/characters.h"

#include "core/sizes.h"
#include "formats/dataset/verbatim.h"

#include <stdlib.h>
#include <string.h>

/* So that a block of them is part of the fixed overhead. */
enum { WIDEST_TEXT = 1 << 10 };

int64_t characters_width(Variable *variable)
{
    int rank = variable->shape.rank;
    int64_t width = (rank == 1 || rank == 2) && verbatim_kind(variable) == VERBATIM_CHARACTERS
                        ? variable->shape.dim[rank - 1]
                        : 0;
    return width <= WIDEST_TEXT ? width : 0;
}

bool characters_read(Variable *variable, int64_t row, Text *strings, Error *error)
{
    int last = variable->shape.rank - 1;
    int64_t width = variable->shape.dim[last];
    Selection run = {{.start = {row}, .size = {last + 1, {1}}}, {1, 1}};
    Text characters = {0};
    bool read = true;
    for (int64_t done = 0; read && done < width; done += VERBATIM_LONGEST_RUN) {
        run.box.start[last] = done;
        run.box.size.dim[last] = min64(width - done, VERBATIM_LONGEST_RUN);
        read = verbatim_read_text(variable, &run, &characters, error);
    }
    for (size_t i = 0; read && i < characters.length && characters.data[i]; i += 2)
        text_add_bytes(strings, characters.data + i, 1);
    text_add_bytes(strings, "", 1);
    text_free(&characters);
    return read && (!strings->failed || fail_no_memory(error));
}

bool characters_write(Variable *to, int64_t first, int64_t count, const char *strings, Error *error)
{
    int64_t width = to->shape.dim[to->shape.rank - 1];
    char *rows = allocate((size_t)(count * width), error);
    for (int64_t i = 0; rows && i < count; i++, strings += strlen(strings) + 1)
        strncpy(rows + i * width, strings, (size_t)width);
    bool written = rows && to->dataset->format->write_numbers(
                               to, first, to->shape.rank > 1 ? count : width, rows, error);
    free(rows);
    return written;
}
