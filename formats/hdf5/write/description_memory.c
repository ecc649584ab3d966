#include "formats/hdf5/write/description_memory.h"

#include "core/sizes.h"
#include "formats/hdf5/guards/guards.h"
#include "formats/hdf5/library/attribute_memory.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/scales/scales.h"
#include "formats/hdf5/write/output_file.h"
#include "formats/parts/part.h"

/* A chunk as stored, its buffers between filters, which grow by doubling, and the cached one. */
enum { CHUNK_COPIES = 5 };
/* So much is part of the fixed overhead. */
enum { FREE_BYTES = 4 << 20 };

typedef struct {
    int64_t limit;
    int64_t total;    /* the library's caches may keep one object's while the next is copied */
    int64_t largest;  /* of its terms */
    const char *file; /* which has that */
} Tally;

static int64_t scale_bytes(hid_t scale, int64_t limit)
{
    StringList files = {0};
    Survey survey = {0};
    bool sound = h5_check_storage(scale, "", &files, &survey, &(Error){0});
    int64_t chunk = sound ? survey.largest_chunk : 0;
    survey_free(&survey);
    string_list_free(&files);
    return CHUNK_COPIES * chunk + h5_attribute_memory(scale, ATTRIBUTES_COPIED, limit);
}

/* Adds the most that any file takes for the scale of `dimension`, or without one for attributes. */
static bool add_input(Tally *tally, const Metadata *input, const Dimension *dimension, Error *error)
{
    /* The files of a pattern are compared by their JSON. */
    AttributeUse use = input->files.count > 1 ? ATTRIBUTES_AS_JSON : ATTRIBUTES_COPIED;
    int64_t most = 0;
    for (int file = 0; file < input->files.count; file++) {
        hid_t dataset = h5_reopen(input, file, error);
        if (dataset < 0)
            return false;
        hid_t scale = dimension ? h5_open_scale(dataset, dimension->stored_axis) : H5I_INVALID_HID;
        if (!dimension)
            most = max64(most, h5_attribute_memory(dataset, use, tally->limit));
        else if (scale >= 0)
            most = max64(most, scale_bytes(scale, tally->limit));
        h5_release(scale);
        h5_release(dataset);
        if (most > tally->largest) {
            tally->largest = most;
            tally->file = input->files.items[file];
        }
    }
    tally->total += most;
    return true;
}

static bool add_result(Tally *tally, const OutputOptions *options, const Result *result,
                       Error *error)
{
    for (int number = 0; number < result->axes.rank; number++) {
        const Axis *axis = &result->axes.axis[number];
        for (int i = 0; i < axis->dimensions && !axis->lost_coordinates; i++)
            if (axis->dimension[i]->has_coordinates &&
                !add_input(tally, axis->dimension[i]->owner, axis->dimension[i], error))
                return false;
    }
    return options->copying == NOT_COPYING || !result->original ||
           add_input(tally, result->original, NULL, error);
}

bool h5_admit_description(Sink *sink, const OutputName *name, const Result *result, Error *error)
{
    const OutputOptions *options = name->options;
    const MemoryGate *gate = &options->memory;
    Tally tally = {.limit = gate->limit};
    h5_lock(name->path);
    /* The first part also holds an outline of the whole. */
    bool measured = add_result(&tally, options, result, error) &&
                    (!result->part || options->shard.index > 0 ||
                     add_result(&tally, options, result->part->whole, error));
    if (!h5_finish(measured, H5_DESCRIBING, error))
        return false;
    sink->description = (Description){max64(tally.total - FREE_BYTES, 0), tally.file};
    return sink->description.bytes == 0 || !gate->admit || gate->admit(gate->context, sink, error);
}
