/* Reads words, which zero bytes separate, as a command line and as everything that one can hold. */
#include "cmd/options.h"
#include "core/io.h"
#include "core/sizes.h"
#include "formats/metadata/coordinate_scan.h"
#include "formats/metadata/made_coordinates.h"
#include "formats/names/array_name.h"
#include "formats/names/output_name.h"
#include "tests/fuzz/support.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_WORDS = 16 };

static const char *const FILES[] = {"x.npy",  "x.h5",     "x.raw", "a.h5",
                                    "a:b.h5", "f[1].npy", "f2.npy"};

static char folder_path[PATH_MAX];
static int folder = -1;

static void remove_folder(void)
{
    for (int i = 0; i < COUNT_OF(FILES); i++)
        unlinkat(folder, FILES[i], 0);
    rmdir(folder_path);
}

static void make_folder(void)
{
    snprintf(folder_path, sizeof folder_path, "%s/gpuproc-fuzz-XXXXXX", scratch_folder());
    require(mkdtemp(folder_path) && (folder = open(folder_path, O_DIRECTORY)) >= 0);
    for (int i = 0; i < COUNT_OF(FILES); i++)
        require(mknodat(folder, FILES[i], S_IFREG | S_IRUSR, 0) == 0);
    atexit(remove_folder);
}

/* The folder holds no other, so a path leaves it only from the root or through "..", and no
 * wildcard matches a leading dot. That leaves datasets their slashes. */
static bool stays_in_folder(const char *name)
{
    return !strchr("/.\\", name[0]) || (!strchr(name, '/') && !strstr(name, ".."));
}

static void check_located(const Selector *selector, Dimension dimension)
{
    Error error;
    Located located;
    if (!selector_locate(selector, &dimension, 0, &located, &error)) {
        require(error.kind == ERROR_DATA);
        return;
    }
    Stretch taken = dimension.taken = located.taken;
    int64_t end = located.wrap.period ? 2 * located.wrap.period : dimension.extent;
    int64_t last = taken.first + (taken.count - 1) * taken.step;
    require(taken.count >= 1 && taken.count <= (located.drops_axis ? 1 : dimension.extent));
    require(min64(taken.first, last) >= 0 && max64(taken.first, last) < end);
    dimension.wrap = located.wrap;
    long double *values = coordinates_load(&dimension, 0, &error);
    require(values);
    for (int64_t i = 1; located.wrap.is_turned && i < taken.count; i++)
        require(values[i] > values[i - 1] && values[i] - values[0] < FULL_TURN);
    free(values);
}

/* Whatever its name, on coordinates of every kind. */
static void check_selector(const Selector *selector)
{
    static const double VALUES[][5] = {{0, 90, 180, 270, 360}, {170, 100, 0.5, -60, -170}};
    static const char *const MEANINGS[][5] = {
        {"units", "m"},
        {"units", "degrees_east"},
        {"units", "days since 1582-10-01"},
        {"units", "months since 2000-01-31", "calendar", "noleap"},
        {"units", "seconds since 2016-12-31 23:59", "calendar", "utc"}};
    Arena arena = {0};
    for (int i = 0; i < COUNT_OF(VALUES) * COUNT_OF(MEANINGS); i++) {
        Axis axis;
        MadeCoordinates made = {"x", 5, VALUES[i % 2], DTYPE_FLOAT32,
                                .attributes = MEANINGS[i / 2]};
        require(axis_make_coordinates(&axis, &made, &arena, &(Error){0}));
        check_located(selector, *axis.dimension[0]);
    }
    arena_free(&arena);
}

static void check_slice(const char *word)
{
    static Slice slice;
    const char *bracket = strrchr(word, '[');
    bool is_read = bracket && slice_parse(bracket, &slice, &(Error){0});
    for (int i = 0; is_read && i < slice.named_items; i++) {
        require(slice.items > 0 && slice.named[i].selector.name[0]);
        check_selector(&slice.named[i].selector);
    }
}

/* As the epoch of times, or as a date. */
static void check_date(const char *word)
{
    WrittenDate written, again;
    Date date;
    for (Calendar calendar = 0; calendar < CALENDAR_UNKNOWN && date_parse(word, &written);
         calendar++) {
        require(date_start(&written, calendar) <= date_end(&written, calendar));
        if (calendar_date(calendar, date_start(&written, calendar), &date))
            require(calendar_has(calendar, date) && date_parse(date_text(date).text, &again) &&
                    again.date.year == date.year && again.date.day == date.day);
    }
    Units units = {0};
    TimeScale scale;
    snprintf(units.name, sizeof units.name, "%s", word);
    if (units_read_times(&units, &scale))
        require(units_are_dates(&units) && time_text(&scale, 1e4L).text[0]);
}

static void check_array_name(const char *word)
{
    static ArrayName name;
    Error error;
    if (!array_name_parse(word, &name, &error)) {
        require_refusal(&error);
        return;
    }
    size_t length = strlen(name.path);
    require(length > 0 && strncmp(word, name.path, length) == 0 && strchr(":[", word[length]));
    require(name.is_pattern || strcmp(name.path, "-") == 0 || access(name.path, F_OK) == 0);
    require(name.skip >= 0 && shape_check(&name.shape, word, &error));
    require(name.dtype == DTYPE_NONE || !name.dataset[0]);
}

static void check_output_name(const OutputOptions *options)
{
    static OutputName name;
    Error error;
    if (!output_name_parse(options, &name, &error)) {
        require(error.kind == ERROR_USAGE);
        return;
    }
    require(name.format < FORMAT_COUNT && name.path[0]);
    require(!options->name || strncmp(options->name, name.path, strlen(name.path)) == 0);
    /* Only escapes may be missing from the dataset's name. */
    const char *rest = options->name ? options->name + strlen(name.path) : "";
    rest += format_has(name.format, IS_FOLDER) ? strspn(rest, "/") : 0;
    require(strchr(rest, '\\') || strcmp(rest + (*rest != '\0'), name.dataset) == 0);
    require(format_has(name.format, HAS_VARIABLES) ? !name.gzip : !name.dataset[0]);
}

static void check_numbers(const char *word)
{
    Number number;
    if (number_parse(word, &number)) {
        double real = strtod(word, NULL);
        require(number.real == real || (isnan(real) && isnan(number.real)));
        require(number.is_float || (double)number.magnitude == fabs(real));
    }
    int64_t count;
    int64_t bytes;
    bool is_size = parse_size(word, &bytes);
    require(!is_size || (bytes >= 0 && size_text(bytes).text[0]));
    require(!parse_count(word, &count) || (is_size && count == bytes));
}

/* What is accepted must come back the same from its own text. */
static void check_shape_and_type(const char *word)
{
    Error error;
    Shape shape, again;
    if (shape_parse(word, true, &shape, &error)) {
        require(shape_parse(shape_text(&shape).text, true, &again, &error));
        require(shape_equal(&shape, &again));
        int64_t bytes;
        require(
            !__builtin_mul_overflow(shape_elements(&shape), dtype_size(DTYPE_COMPLEX128), &bytes));
    }
    DType dtype, same;
    if (dtype_parse(word, &dtype, &error))
        require(dtype_parse(dtype_name(dtype), &same, &error) && dtype == same);
}

/* Whether it is UTF-8 without control characters, by decoding and counting the bytes needed. */
static bool is_printable(const char *text)
{
    for (const uint8_t *next = (const uint8_t *)text; *next;) {
        int ones = __builtin_clz(~((uint32_t)*next << 24));
        uint32_t code = *next++ & 0x7fU >> ones;
        for (int i = 1; i < ones; i++, code = code << 6 | (*next++ & 0x3fU))
            if (*next >> 6 != 2)
                return false;
        int needed = code < 0x80 ? 0 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
        if (ones != needed || code < 0x20 || (code >= 0x7f && code < 0xa0) ||
            (code >= 0xd800 && code < 0xe000) || code > 0x10ffff)
            return false;
    }
    return true;
}

static bool is_json_string(const char *text)
{
    const char *next = text + 1;
    for (; *next && *next != '"'; next++)
        if (*next == '\\' && *++next != '"' && *next != '\\' &&
            (*next != 'u' || strspn(next + 1, "0123456789abcdef") < 4))
            return false;
    return text[0] == '"' && strcmp(next, "\"") == 0 && is_printable(text);
}

static void check_escaping(const char *word)
{
    Text text = {0};
    text_add_printable(&text, word);
    require(is_printable(text_string(&text)));
    require(is_printable(word) == (strcmp(word, text_string(&text)) == 0));
    text_clear(&text);
    text_add_json(&text, word);
    require(is_json_string(text_string(&text)));
    text_free(&text);
}

static void check_command_line(int count, char **words)
{
    Options options;
    Error error;
    if (!options_parse(count, words, &options, &error))
        require(error.kind == ERROR_USAGE);
    else if (!options.output.name || stays_in_folder(options.output.name))
        check_output_name(&options.output);
    options_free(&options);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (folder < 0)
        make_folder();
    /* libFuzzer's own paths are relative to where it started. */
    int start = open(".", O_DIRECTORY);
    require(start >= 0 && fchdir(folder) == 0);
    char *words[MOST_WORDS + 2] = {"gpuproc"};
    int count = 1;
    for (Bytes bytes = {data, size}; bytes.size > 0 && count <= MOST_WORDS;) {
        const char *word = words[count++] = take_text(&bytes);
        check_numbers(word);
        check_shape_and_type(word);
        check_escaping(word);
        check_slice(word);
        check_date(word);
        if (stays_in_folder(word)) {
            check_array_name(word);
            check_output_name(&(OutputOptions){.name = word});
        }
    }
    check_command_line(count, words);
    while (--count > 0)
        free(words[count]);
    require(fchdir(start) == 0);
    close(start);
    return 0;
}
