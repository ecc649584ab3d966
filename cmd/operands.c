#include "cmd/operands.h"

#include "core/io.h"
#include "formats/array_name.h"
#include "formats/output_name.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* An array operand before it is opened. */
typedef struct {
    ArrayName name;
    bool is_stream; /* standard input or another pipe; `status` then tells which */
    struct stat status;
    int fd; /* of a FIFO, opened without waiting for its writer; or -1 */
} Pending;

static bool look_at(Pending *array, const char *text, Error *error)
{
    if (!array_name_parse(text, &array->name, error))
        return false;
    const char *path = array->name.path;
    if (strcmp(path, "-") == 0) {
        array->is_stream = fstat(STDIN_FILENO, &array->status) == 0;
    } else if (!array->name.is_pattern && stat(path, &array->status) == 0 &&
               S_ISFIFO(array->status.st_mode)) {
        array->is_stream = true;
        array->fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    }
    return true;
}

/* `target` is NULL if the output is not a file that could matter. */
static bool open_array(Operands *operands, Pending *arrays, int number, const OutputName *target,
                       Error *error)
{
    Pending *array = &arrays[number];
    ArrayName *name = &array->name;
    for (int earlier = 0; earlier < number; earlier++) {
        const Pending *other = &arrays[earlier];
        if (operands->source[earlier] && strcmp(other->name.label, name->label) == 0) {
            operands->source[number] = operands->source[earlier];
            return true;
        }
        if (array->is_stream && other->is_stream && same_file(&array->status, &other->status))
            return fail(error, ERROR_USAGE,
                        "%s and %s are one stream; spell them alike to use it twice",
                        other->name.label, name->label);
    }
    name->stored_values |= target && target->options->copying == COPYING_AS_STORED &&
                           format_is_hdf5(target->format) && !name->is_pattern &&
                           !name->has_missing;
    operands->source[number] = source_open(name, array->fd, target ? target->path : NULL, error);
    array->fd = -1;
    if (operands->source[number])
        operands->distinct[operands->distinct_count++] = operands->source[number];
    return operands->source[number] != NULL;
}

bool operands_open(Operands *operands, char *const *names, int count, const OutputOptions *output,
                   Error *error)
{
    *operands = (Operands){.count = count};
    OutputName target;
    Error reported_later;
    bool has_target = output->name && output_name_parse(output, &target, &reported_later);
    Pending *arrays = allocate(((size_t)count + 1) * sizeof *arrays, error);
    if (!arrays)
        return false;
    /* A writer such as tee opens all of its FIFOs before it writes to any. */
    bool opened = true;
    for (int i = 0; i < count; i++) {
        arrays[i].fd = -1;
        opened = opened && (number_parse(names[i], &operands->number[i]) ||
                            look_at(&arrays[i], names[i], error));
    }
    for (int i = 0; i < count; i++) {
        opened = opened && (!arrays[i].name.label ||
                            open_array(operands, arrays, i, has_target ? &target : NULL, error));
        if (arrays[i].fd >= 0)
            close(arrays[i].fd);
    }
    free(arrays);
    return opened;
}

void operands_close(Operands *operands)
{
    for (int i = 0; i < operands->distinct_count; i++)
        source_close(operands->distinct[i]);
}
