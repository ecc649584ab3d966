#include "formats/cf/description_memory.h"

#include "core/sizes.h"
#include "formats/cf/companion.h"
#include "formats/cf/file_attributes.h"
#include "formats/cf/references.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"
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

static void note_term(Tally *tally, int64_t bytes, const char *file)
{
    tally->file = bytes > tally->largest ? file : tally->file;
    tally->largest = max64(tally->largest, bytes);
}

static int64_t coordinate_bytes(Variable *coordinates, int64_t limit)
{
    Footprint footprint;
    bool sound = variable_footprint(coordinates, &footprint, &(Error){0});
    return CHUNK_COPIES * (sound ? footprint.chunk_bytes : 0) +
           ATTRIBUTES_COPIED * variable_attribute_bytes(coordinates, limit);
}

/* Adds the most that any file takes for the coordinates of `dimension`, or without one for
 * attributes. */
static bool add_input(Tally *tally, const Metadata *input, const Dimension *dimension, Error *error)
{
    /* The files of a pattern are compared by their JSON. */
    AttributeUse use = input->files.count > 1 ? ATTRIBUTES_AS_JSON : ATTRIBUTES_COPIED;
    int64_t most = 0;
    for (int file = 0; file < input->files.count; file++) {
        Variable *variable = variable_revisit(input, file, error);
        if (!variable)
            return false;
        VariableAxis axis = {0};
        if (dimension)
            variable_axis(variable, dimension->stored_axis, NULL, &axis);
        else
            most = max64(most, use * variable_attribute_bytes(variable, tally->limit));
        if (axis.coordinates)
            most = max64(most, coordinate_bytes(axis.coordinates, tally->limit));
        variable_close(axis.coordinates);
        if (!variable_leave(variable, true, "read its metadata", error))
            return false;
        note_term(tally, most, input->files.items[file]);
    }
    tally->total += most;
    return true;
}

static void measure_companions(Variable *data, int64_t limit, int64_t *most)
{
    StringList paths = {0};
    Text names = {0};
    cf_add_coordinate_names(data, &names);
    reference_add_paths(REFERENCE_COORDINATES, &names, "", &paths);
    text_free(&names);
    cf_add_companion_paths(data, "", &paths);
    for (int axis = 0; axis < data->shape.rank; axis++) {
        VariableAxis found;
        variable_axis(data, axis, NULL, &found);
        if (found.coordinates)
            cf_add_companion_paths(found.coordinates, "", &paths);
        variable_close(found.coordinates);
    }
    for (int i = 0; i < paths.count; i++) {
        Variable *companion = variable_open_beside(data, paths.items[i]);
        if (!companion)
            continue;
        /* A larger one is left out. */
        int64_t bytes = companion_memory(companion);
        if (bytes <= companion_allowance(limit))
            *most = max64(*most,
                          bytes + ATTRIBUTES_COPIED * variable_attribute_bytes(companion, limit));
        if (*most <= limit)
            cf_add_companion_paths(companion, "", &paths);
        variable_close(companion);
    }
    string_list_free(&paths);
}

/* Adds the most that an input's companions, or its file's attributes, take. One file speaks for a
 * pattern. */
static bool add_surroundings(Tally *tally, const Result *result, Error *error)
{
    int64_t most = 0;
    for (int i = 0; i < result->provenance.inputs; i++) {
        const Metadata *input = result->provenance.input[i];
        int file = metadata_first_file(input);
        Variable *data = variable_revisit(input, file, error);
        if (!data)
            return false;
        Variable *group = cf_open_file_attributes(data, result);
        AttributeUse use = result->provenance.inputs > 1 || input->files.count > 1
                               ? ATTRIBUTES_AS_JSON
                               : ATTRIBUTES_COPIED;
        most = max64(most, group ? use * variable_attribute_bytes(group, tally->limit) : 0);
        variable_close(group);
        measure_companions(data, tally->limit, &most);
        if (!variable_leave(data, true, "read its metadata", error))
            return false;
        note_term(tally, most, input->files.items[file]);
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

bool cf_admit_description(Sink *sink, const OutputName *name, const Result *result, Error *error)
{
    const OutputOptions *options = name->options;
    const MemoryGate *gate = &options->memory;
    Tally tally = {.limit = gate->limit};
    /* The first part also holds an outline of the whole. */
    bool measured =
        add_result(&tally, options, result, error) &&
        (!format_has(name->format, FOLLOWS_CF) || add_surroundings(&tally, result, error)) &&
        (!result->part || options->shard.index > 0 ||
         (add_result(&tally, options, result->part->whole, error) &&
          add_surroundings(&tally, result->part->whole, error)));
    if (!measured)
        return false;
    sink->description = (Description){max64(tally.total - FREE_BYTES, 0), tally.file};
    return sink->description.bytes == 0 || !gate->admit || gate->admit(gate->context, sink, error);
}
