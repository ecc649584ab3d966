/* Opens text as a table, and reads it whole and in part. */
#include "formats/text/numeral.h"
#include "formats/text/table.h"
#include "tests/fuzz/support.h"

#include <stdlib.h>

/* The quick conversion must agree with the C library's wherever it gives an answer. */
static void check_numerals(Bytes file)
{
    char *text = must_allocate(file.size + PIECE_PADDING);
    memset(mempcpy(text, file.data, file.size), 0, PIECE_PADDING);
    for (const char *next = text; next < text + file.size; next++) {
        Numeral numeral;
        double value;
        const char *end = numeral_scan(next, '.', &numeral);
        if (!end || (*end | ' ') == 'x' || !numeral_to_double(&numeral, powers_of_ten(), &value))
            continue;
        char *own_end;
        require(strtod(next, &own_end) == value && own_end == end);
        next = end;
    }
    free(text);
}

/* Every other row of the last column must be as it was in the whole. */
static void check_part(Source *source, const char *whole)
{
    size_t size = (size_t)dtype_size(source->dtype);
    int64_t columns = shape_row_elements(&source->shape);
    Box box = {.start = {0, columns - 1},
               .size = {source->shape.rank, {(source->shape.dim[0] + 1) / 2, 1}}};
    char *part = must_allocate((size_t)box.size.dim[0] * size);
    Error error;
    require(source->ops->read_every(source, &box, (int64_t[]){2, 1}, part, &error));
    for (size_t row = 0; row < (size_t)box.size.dim[0]; row++)
        require(memcmp(part + row * size, whole + ((2 * row + 1) * (size_t)columns - 1) * size,
                       size) == 0);
    free(part);
}

static void read_table(Source *source)
{
    char *whole =
        must_allocate((size_t)(shape_elements(&source->shape) * dtype_size(source->dtype)));
    Error error;
    if (source_read(source, &(Box){.size = source->shape}, whole, &error)) {
        check_part(source, whole);
    } else {
        require_refusal(&error);
        /* Or the rows were counted by other rules than they are read by. */
        require(strstr(error.message, ": line "));
    }
    free(whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char SEPARATORS[] = {0, ',', ';', '\t', SEPARATOR_BLANKS, SEPARATOR_NONE};
    static const char MARKS[] = {0, '.', ','};
    Bytes file = {data, size};
    ArrayName name = {"x.csv", "x.csv", .threads = 1};
    name.text.as = (DType)take_choice(&file, DTYPE_COUNT);
    name.text.separator = SEPARATORS[take_choice(&file, sizeof SEPARATORS)];
    name.text.decimal = MARKS[take_choice(&file, sizeof MARKS)];
    name.text.header = take_choice(&file, 12);
    name.text.hash = (HashMeaning)(size % (HASH_ROW + 1));
    name.text.has_header = name.text.header > 0;
    name.dataset[0] = (char)take_number(&file, 1);
    check_numerals(file);
    Error error;
    Input *input = input_holding(file.data, file.size, false);
    Source *source = table_open(&name, input, &error);
    if (source) {
        read_table(source);
    } else {
        require_refusal(&error);
        input_close(input);
    }
    source_close(source);
    return 0;
}
