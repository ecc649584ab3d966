/* The layers above formats, through a format that lives in memory. */
#include "core/element.h"
#include "core/sizes.h"
#include "formats/chunks/chunk_writer.h"
#include "formats/chunks/chunked_source.h"
#include "formats/dataset/dataset_source.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
#include "formats/metadata/made_coordinates.h"
#include "formats/names/output_name.h"
#include "tests/unit/suites.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SUCCEEDS(call) ck_assert_msg(call, "%s", error.message)

/* Both /t and its coordinates /x hold big-endian 10, 20, 30, 40 and then an absent chunk. */
static int64_t get(ChunkStore *store, const int64_t *origin, uint8_t *buffer, int64_t capacity,
                   uint32_t *skipped, Error *error)
{
    if (origin[0] == 4)
        return CHUNK_ABSENT;
    memcpy(buffer, (uint8_t[]){0, 10 * (origin[0] + 1), 0, 10 * (origin[0] + 2)}, 4);
    return 4;
}

static Source *open_source(Variable *variable, const Source *layout, StringList *holders,
                           Error *error)
{
    static const ChunkStoreOps OPS = {.get = get};
    static ChunkStore store = {&OPS, .fill = {0, 99}};
    Source own = *layout;
    own.swapped = true;
    own.storage.chunks = (Shape){1, {2}};
    return chunked_source_open(&own, &store, error);
}

static Dataset *open_toy(const Dataset *base, Error *error)
{
    return memcpy(allocate(sizeof *base, error), base, sizeof *base);
}

static bool find(Dataset *dataset, const char *path, Variable **found, Error *error)
{
    if (strcmp(path, "/") != 0 && strcmp(path, "/t") != 0 && strcmp(path, "/x") != 0)
        return true;
    Variable *own = *found = variable_create(dataset, path, sizeof *own, error);
    own->is_group = !path[1];
    if (own->is_group)
        return true;
    own->dtype = DTYPE_INT16;
    own->shape = (Shape){1, {5}};
    return string_list_add(&own->dimensions, "x") &&
           variable_set_string(own, "units", path[1] == 't' ? "K" : "km") &&
           (path[1] == 'x' ||
            variable_set_number(own, "scale_factor", (Number){true, .real = 0.5}, DTYPE_FLOAT32));
}

static bool list(Variable *group, Contents *contents, Error *error)
{
    return contents_add(contents, REACH_DATASET, "/t") &&
           contents_add(contents, REACH_DATASET, "/x");
}

static bool owns_folder(const char *path)
{
    return true;
}

static const DatasetFormat TOY = {"toy", open_toy,    find,
                                  list,  open_source, .owns_folder = owns_folder};

static void write_netcdf(const Source *source, const char *path, Copying copying)
{
    Error error;
    OutputOptions options = {path, .threads = 1, .history = "copied", .copying = copying};
    OutputName name;
    Result result = {source->dtype, source->shape, .original = source->metadata};
    axes_of_source(&result.axes, source);
    NewSink wanted = {&name, &result};
    SUCCEEDS(output_name_parse(&options, &name, &error) && sinks_open(&wanted, 1, &error));
    SUCCEEDS(sink_commit(wanted.sink, &error) &&
             staged_file_commit(wanted.sink->file, false, &error));
    sink_close(wanted.sink);
}

START_TEST(another_format_reaches_netcdf_with_attributes_and_coordinates)
{
    Error error;
    char folder[] = "/tmp/gpuproc-XXXXXX";
    ArrayName name = {"toy", ".", .is_copied = true};
    Source *source = dataset_source_open(&TOY, &name, NULL, &error);
    SUCCEEDS(source && mkdtemp(folder));
    ck_assert(source->metadata->packing.scale == 0.5);
    snprintf(name.path, sizeof name.path, "%s/out.nc", folder);
    write_netcdf(source, name.path, COPYING_AS_STORED);
    source_close(source);

    SUCCEEDS(source = source_open(&name, NULL, NULL, &error));
    Variable *data = variable_revisit(source->metadata, 0, &error);
    SUCCEEDS(data);
    ck_assert(source->metadata->packing.scale == 0.5 && variable_says(data, "units", "K"));
    ck_assert_str_eq(source->metadata->dimension[0].name, "x");
    VariableAxis axis;
    Text values = {0};
    variable_axis(data, 0, NULL, &axis);
    ck_assert(axis.coordinates && variable_says(axis.coordinates, "units", "km"));
    SUCCEEDS(variable_read_stretch(axis.coordinates, &(Stretch){0, 1, 5}, &values, &error));
    ck_assert(memcmp(values.data, (int16_t[]){10, 20, 30, 40, 99}, 10) == 0);
    text_free(&values);
    variable_close(axis.coordinates);
    SUCCEEDS(variable_leave(data, true, "read", &error));
    source_close(source);
    ck_assert(unlink(name.path) == 0 && rmdir(folder) == 0);
}
END_TEST

START_TEST(made_coordinates_reach_netcdf)
{
    Error error;
    Arena arena = {0};
    Axis axis;
    MadeCoordinates made = {"month", 3, (double[]){1, 2, 12}, DTYPE_INT16,
                            .attributes = (const char *[]){"units", "1", NULL}};
    char folder[] = "/tmp/gpuproc-XXXXXX";
    SUCCEEDS(axis_make_coordinates(&axis, &made, &arena, &error) && mkdtemp(folder));
    ArrayName name = {"out"};
    snprintf(name.path, sizeof name.path, "%s/out.nc", folder);
    write_netcdf(&(Source){.dtype = DTYPE_INT8,
                           .shape = {1, {3}},
                           .metadata = (Metadata *)axis.dimension[0]->owner},
                 name.path, NOT_COPYING);
    arena_free(&arena);

    Source *source = source_open(&name, NULL, NULL, &error);
    Variable *data = source ? variable_revisit(source->metadata, 0, &error) : NULL;
    SUCCEEDS(data);
    ck_assert_str_eq(source->metadata->dimension[0].name, "month");
    VariableAxis found;
    Text values = {0};
    variable_axis(data, 0, NULL, &found);
    ck_assert(found.coordinates && variable_says(found.coordinates, "units", "1"));
    SUCCEEDS(variable_read_stretch(found.coordinates, &(Stretch){0, 1, 3}, &values, &error));
    ck_assert(memcmp(values.data, (int16_t[]){1, 2, 12}, 6) == 0);
    text_free(&values);
    variable_close(found.coordinates);
    SUCCEEDS(variable_leave(data, true, "read", &error));
    source_close(source);
    ck_assert(unlink(name.path) == 0 && rmdir(folder) == 0);
}
END_TEST

/* A chunk is 2 rows of so many bytes, so that the third has no room in memory. */
enum { WIDTH = PARTIAL_CHUNK_BYTES / 4, CHUNKS = 3 };
static uint8_t stored[2][CHUNKS][2];

static bool put(ChunkStore *store, const int64_t *origin, const void *encoded, int64_t bytes,
                Error *error)
{
    for (int row = 0; row < 2; row++)
        stored[origin[0] / 2][origin[1] / WIDTH][row] +=
            ((const uint8_t *)encoded)[row * WIDTH + 7];
    return true;
}

START_TEST(chunks_that_are_written_in_parts_are_put_once)
{
    static const ChunkStoreOps OPS = {.put = put};
    ChunkStore store = {&OPS, .fill = {99}};
    Sink sink = {.dtype = DTYPE_UINT8,
                 .shape = {2, {LENGTH_UNKNOWN, CHUNKS * WIDTH}},
                 .chunks = {2, {2, WIDTH}}};
    ChunkWriter writer;
    Error error;
    uint8_t *row = malloc(CHUNKS * WIDTH);
    SUCCEEDS(chunk_writer_open(&writer, &sink, &store, true, &error));
    for (int i = 0; i < 3; i++) {
        for (int chunk = 0; chunk < CHUNKS; chunk++)
            memset(row + chunk * WIDTH, 10 * i + chunk + 1, WIDTH);
        WriteRequest request = {&(Box){{i, 0}, {2, {1, CHUNKS * WIDTH}}}, row};
        SUCCEEDS(chunk_writer_encode(&writer, &request, &error) &&
                 chunk_writer_write(&writer, &request, &error));
        text_free(&request.encoded);
    }
    SUCCEEDS(chunk_writer_finish(&writer, &error));
    ck_assert_mem_eq(stored, ((uint8_t[]){1, 11, 2, 12, 3, 13, 21, 99, 22, 99, 23, 99}),
                     sizeof stored);
    chunk_writer_close(&writer);
    free(row);
}
END_TEST

START_TEST(a_folder_s_stamp_sees_a_file_rewritten_in_place)
{
    char folder[32] = "/tmp/gpuproc-XXXXXX";
    char path[64];
    ck_assert(mkdtemp(folder));
    folder[strlen(folder)] = '/';
    snprintf(path, sizeof path, "%schunk", folder);
    FILE *chunk = fopen(path, "w");
    FileStamps stamps[3] = {0};
    stamps_add_holders(&stamps[0], &(StringList){(char *[]){folder}, 1});
    stamps_add_holders(&stamps[1], &(StringList){(char *[]){folder}, 1});
    ck_assert(fputs("new", chunk) >= 0 && fclose(chunk) == 0);
    stamps_add_holders(&stamps[2], &(StringList){(char *[]){folder}, 1});
    ck_assert(stamps_agree(&stamps[0], &stamps[1]));
    ck_assert(!stamps_agree(&stamps[0], &stamps[2]));
    ck_assert(unlink(path) == 0 && rmdir(folder) == 0);
}
END_TEST

START_TEST(every_float16_converts_to_float64_and_back)
{
    for (int bits = 0; bits <= UINT16_MAX; bits++) {
        double wide;
        uint16_t back;
        if (!element_convert(&wide, DTYPE_FLOAT64, &(uint16_t){bits}, DTYPE_FLOAT16) ||
            !element_convert(&back, DTYPE_FLOAT16, &wide, DTYPE_FLOAT64) ||
            (back != bits && wide == wide))
            ck_abort_msg("%x", bits);
    }
    ck_assert(!element_convert(&(double){0}, DTYPE_FLOAT64, &(int64_t){INT64_MAX}, DTYPE_INT64));
}
END_TEST

TCase *dataset_tests(void)
{
    TCase *tests = tcase_create("datasets");
    tcase_add_test(tests, another_format_reaches_netcdf_with_attributes_and_coordinates);
    tcase_add_test(tests, made_coordinates_reach_netcdf);
    tcase_add_test(tests, chunks_that_are_written_in_parts_are_put_once);
    tcase_add_test(tests, a_folder_s_stamp_sees_a_file_rewritten_in_place);
    tcase_add_test(tests, every_float16_converts_to_float64_and_back);
    return tests;
}
