#include "cmd/operands.h"

#include "core/io.h"
#include "formats/array_name.h"
#include "formats/output_name.h"

#include <fcntl.h>
#include <unistd.h>

/* Whether `name` is standard input or another pipe; `status` then tells which. */
static bool names_a_stream(const char *name, struct stat *status)
{
    ArrayName parsed;
    Error ignored;
    if (!array_name_parse(name, &parsed, &ignored))
        return false;
    if (strcmp(parsed.path, "-") == 0)
        return fstat(STDIN_FILENO, status) == 0;
    return stat(parsed.path, status) == 0 && S_ISFIFO(status->st_mode);
}

static bool name_one_stream(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return names_a_stream(a, &first) && names_a_stream(b, &second) && same_file(&first, &second);
}

/* A FIFO, opened without waiting for its writer; -1 for anything else. */
static int open_if_fifo(const char *name)
{
    ArrayName parsed;
    Error ignored;
    struct stat status;
    Number number;
    bool is_fifo = !number_parse(name, &number) && array_name_parse(name, &parsed, &ignored) &&
                   strcmp(parsed.path, "-") != 0 && stat(parsed.path, &status) == 0 &&
                   S_ISFIFO(status.st_mode);
    return is_fifo ? open(parsed.path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

/* Sets `fd` to -1 if it takes it over. */
static bool open_array(Operands *operands, char *const *names, int number, int *fd,
                       const char *output, Error *error)
{
    for (int earlier = 0; earlier < number; earlier++) {
        if (strcmp(names[earlier], names[number]) == 0) {
            operands->source[number] = operands->source[earlier];
            return true;
        }
        if (name_one_stream(names[earlier], names[number]))
            return fail(error, ERROR_USAGE,
                        "%s and %s are one stream; spell them alike to use it twice",
                        names[earlier], names[number]);
    }
    operands->source[number] = source_open(names[number], *fd, output, error);
    *fd = -1;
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
    /* A writer such as tee opens all of its FIFOs before it writes to any. */
    int fd[MAX_OPERANDS];
    for (int i = 0; i < count; i++)
        fd[i] = open_if_fifo(names[i]);
    bool opened = true;
    for (int i = 0; i < count; i++) {
        opened = opened &&
                 (number_parse(names[i], &operands->number[i]) ||
                  open_array(operands, names, i, &fd[i], has_target ? target.path : NULL, error));
        if (fd[i] >= 0)
            close(fd[i]);
    }
    return opened;
}

void operands_close(Operands *operands)
{
    for (int i = 0; i < operands->distinct_count; i++)
        source_close(operands->distinct[i]);
}
