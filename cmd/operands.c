#include "cmd/operands.h"

#include "formats/array_name.h"

static bool is_standard_input(const char *name)
{
    return name[0] == '-' && array_name_path_length(name) == 1;
}

static bool open_array(Operands *operands, char *const *names, int number, Error *error)
{
    for (int earlier = 0; earlier < number; earlier++) {
        if (strcmp(names[earlier], names[number]) == 0) {
            operands->source[number] = operands->source[earlier];
            return true;
        }
        if (is_standard_input(names[earlier]) && is_standard_input(names[number]))
            return fail(error, ERROR_USAGE,
                        "standard input holds one array, so it cannot be both %s and %s",
                        names[earlier], names[number]);
    }
    operands->source[number] = source_open(names[number], error);
    if (operands->source[number])
        operands->distinct[operands->distinct_count++] = operands->source[number];
    return operands->source[number] != NULL;
}

bool operands_open(Operands *operands, char *const *names, int count, Error *error)
{
    *operands = (Operands){.count = count};
    for (int i = 0; i < count; i++)
        if (!number_parse(names[i], &operands->number[i]) && !open_array(operands, names, i, error))
            return false;
    return true;
}

void operands_as_values(const Operands *operands, Expression *expression, Value *values)
{
    for (int i = 0; i < operands->count; i++) {
        const Source *source = operands->source[i];
        int first = 0;
        while (operands->source[first] != source)
            first++;
        if (!source)
            values[i] = expression_number(operands->number[i]);
        else
            values[i] = first < i ? values[first]
                                  : expression_input(expression, source->dtype, source->swapped);
    }
}

void operands_close(Operands *operands)
{
    for (int i = 0; i < operands->distinct_count; i++)
        source_close(operands->distinct[i]);
}
