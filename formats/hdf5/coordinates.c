#include "formats/hdf5/coordinates.h"

#include "core/signals.h"
#include "core/sizes.h"
#include "formats/hdf5/attributes.h"
#include "formats/hdf5/files.h"
#include "formats/hdf5/filters.h"
#include "formats/hdf5/guards.h"
#include "formats/hdf5/output_attributes.h"
#include "formats/hdf5/scales.h"
#include "formats/hdf5/shapes.h"
#include "formats/hdf5/stated_lengths.h"
#include "formats/hdf5/types.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK_BYTES MIB

enum { UNLIMITED_CHUNK = 4096 };

/* Every step-th element of one scale, and where those belong in another. */
typedef struct {
    hid_t from, to;
    int64_t first, step, count;
    int64_t place;
} Piece;

typedef enum { PIECE_DONE, PIECE_DIFFERS, PIECE_UNREADABLE, PIECE_UNWRITABLE } PieceOutcome;

/* Takes a block of a piece, as `type`, with `spare` room for as much again. */
typedef PieceOutcome BlockAction(const Piece *block, hid_t type, char *values, char *spare);

/* A new dataspace of the scale with the run's elements selected, or a negative number. */
static hid_t select_run(hid_t scale, const Piece *run)
{
    hsize_t lowest = (hsize_t)min64(run->first, run->first + (run->count - 1) * run->step);
    hid_t space = H5Dget_space(scale);
    if (H5Sselect_hyperslab(space, H5S_SELECT_SET, &lowest, &(hsize_t){(hsize_t)llabs(run->step)},
                            &(hsize_t){(hsize_t)run->count}, NULL) >= 0)
        return space;
    h5_release(space);
    return H5I_INVALID_HID;
}

/* The values are in the scale's order, whatever the sign of the step. */
static bool move(hid_t scale, hid_t type, const Piece *run, void *values, bool writes)
{
    hid_t memory = H5Screate_simple(1, &(hsize_t){(hsize_t)run->count}, NULL);
    hid_t space = select_run(scale, run);
    bool moved =
        space >= 0 && (writes ? H5Dwrite(scale, type, memory, space, H5P_DEFAULT, values)
                              : H5Dread(scale, type, memory, space, H5P_DEFAULT, values)) >= 0;
    h5_release(space);
    h5_release(memory);
    return moved;
}

/* Shortens a block until its strings fit in BLOCK_BYTES, or it has only one. Returns their bytes,
 * or -1 for damage. */
static int64_t fit_strings(Piece *block)
{
    for (;; block->count /= 2) {
        hid_t space = select_run(block->from, block);
        int64_t bytes = h5_dataset_stated_bytes(block->from, space);
        h5_release(space);
        if (bytes <= BLOCK_BYTES || block->count == 1)
            return bytes;
    }
}

static void free_strings(hid_t type, char *values, int64_t count)
{
    for (int64_t i = 0; H5Tis_variable_str(type) > 0 && i < count; i++)
        H5free_memory(((char **)values)[i]);
}

/* May shorten the block. */
static bool read_block(Piece *block, hid_t type, char *values, char *spare)
{
    size_t size = H5Tget_size(type);
    int64_t stated = fit_strings(block);
    memset(values, 0, (size_t)block->count * size);
    if (stated < 0)
        return h5_note_damage(block->from,
                              "the lengths of its coordinates are false or unreadable");
    /* Reading may also mean decoding a chunk as long as the scale. */
    int64_t work = stated + h5_dataset_shape(block->from).dim[0] * (int64_t)sizeof(char *);
    int watch = H5Tis_variable_str(type) > 0 ? h5_watch_heap(work) : -1;
    bool read = move(block->from, type, block, values, false);
    signals_end_watch(watch);
    if (!read)
        return false;
    char *high = values + (size_t)(block->count - 1) * size;
    for (char *low = values; block->step < 0 && low < high; low += size, high -= size) {
        memcpy(spare, low, size);
        memcpy(low, high, size);
        memcpy(high, spare, size);
    }
    return true;
}

static PieceOutcome for_each_block(const Piece *piece, hid_t type, BlockAction *act)
{
    size_t size = H5Tget_size(type);
    int64_t most = clamp64(BLOCK_BYTES / max64((int64_t)size, 1), 1, piece->count);
    char *values = note_allocation(calloc(2 * (size_t)most, size));
    PieceOutcome outcome = values ? PIECE_DONE : PIECE_UNREADABLE;
    Piece block = *piece;
    for (int64_t done = 0; outcome == PIECE_DONE && done < piece->count; done += block.count) {
        block.first = piece->first + done * piece->step;
        block.place = piece->place + done;
        block.count = min64(min64(most, 2 * block.count), piece->count - done);
        char *spare = values + (size_t)most * size;
        outcome = read_block(&block, type, values, spare) ? act(&block, type, values, spare)
                                                          : PIECE_UNREADABLE;
        free_strings(type, values, block.count);
    }
    free(values);
    return outcome;
}

static Piece target_of(const Piece *block)
{
    return (Piece){.first = block->place, .step = 1, .count = block->count};
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static PieceOutcome write_block(const Piece *block, hid_t type, char *values, char *spare)
{
    (void)spare;
    Piece target = target_of(block);
    return move(block->to, type, &target, values, true) ? PIECE_DONE : PIECE_UNWRITABLE;
}

static bool same_values(hid_t type, const char *a, const char *b, int64_t count)
{
    bool is_text = H5Tget_class(type) == H5T_STRING;
    bool variable = is_text && H5Tis_variable_str(type) > 0;
    if (!variable && H5Tequal(type, H5T_NATIVE_LDOUBLE) <= 0)
        return memcmp(a, b, (size_t)count * H5Tget_size(type)) == 0;
    bool same = true;
    for (int64_t i = 0; same && variable && i < count; i++) {
        const char *first = ((char *const *)a)[i];
        const char *second = ((char *const *)b)[i];
        same = strcmp(first ? first : "", second ? second : "") == 0;
    }
    for (int64_t i = 0; same && !variable && i < count; i++) {
        long double first = ((const long double *)a)[i];
        long double second = ((const long double *)b)[i];
        same = first == second || (isnan(first) && isnan(second));
    }
    return same;
}

static PieceOutcome compare_block(const Piece *block, hid_t type, char *values, char *spare)
{
    Piece target = target_of(block);
    memset(spare, 0, (size_t)block->count * H5Tget_size(type));
    bool read = move(block->to, type, &target, spare, false);
    bool same = read && same_values(type, values, spare, block->count);
    free_strings(type, spare, block->count);
    return same ? PIECE_DONE : read ? PIECE_DIFFERS : PIECE_UNREADABLE;
}

static bool is_plain_number(hid_t type)
{
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

static PieceOutcome treat_piece(const Piece *piece, bool writes)
{
    static const char *const MEANING[] = {"units", "calendar", "scale_factor", "add_offset",
                                          "_Unsigned"};
    for (int i = 0; i < COUNT_OF(MEANING); i++)
        if (!h5_same_attribute(piece->from, piece->to, MEANING[i]))
            return PIECE_DIFFERS;
    hid_t from = H5Dget_type(piece->from);
    hid_t to = H5Dget_type(piece->to);
    PieceOutcome outcome = PIECE_DIFFERS;
    bool numbers = is_plain_number(from) && is_plain_number(to);
    /* A long double holds every value of every type of number. */
    if (numbers || H5Tequal(from, to) > 0)
        outcome = for_each_block(piece, numbers && !writes ? H5T_NATIVE_LDOUBLE : to,
                                 writes ? write_block : compare_block);
    h5_release(to);
    h5_release(from);
    return outcome;
}

bool h5_same_coordinates(hid_t a, hid_t b, int64_t length)
{
    return treat_piece(&(Piece){a, b, 0, 1, length, 0}, false) == PIECE_DONE;
}

static hid_t open_input_scale(const Dimension *dimension, int file, Error *error)
{
    hid_t dataset = h5_reopen(dimension->owner, file, error);
    hid_t scale = dataset < 0 ? dataset : h5_open_scale(dataset, dimension->stored_axis);
    if (dataset >= 0 && scale < 0)
        h5_fail(error, ERROR_DATA, dimension->owner->files.items[file], "read its coordinates");
    h5_release(dataset);
    return scale;
}

/* Narrows a piece to the `length` elements from `start`, and counts from there. */
static Piece part_within(Piece piece, int64_t start, int64_t length)
{
    int64_t stride = llabs(piece.step);
    int64_t before = piece.step > 0 ? start - piece.first : piece.first - (start + length - 1);
    int64_t skipped = divide_up(max64(before, 0), stride);
    int64_t end = min64(divide_up(max64(before + length, 0), stride), piece.count);
    piece.first += min64(skipped, end) * piece.step - start;
    piece.place = skipped;
    piece.count = max64(end - skipped, 0);
    return piece;
}

/* Coordinates get the same checks as any other array. */
static bool check_piece(const Piece *piece, const char *label, Error *error)
{
    StringList files = {0};
    Survey survey = {0};
    hid_t space = select_run(piece->from, piece);
    bool sound = h5_check_storage(piece->from, label, &files, &survey, error) &&
                 chunk_audit_run(&survey.audit, piece->from, space, label, error);
    h5_release(space);
    survey_free(&survey);
    string_list_free(&files);
    return sound;
}

/* Writes a dimension's coordinates to `scale`, or compares them; clears `agrees` if they differ. */
static bool treat_dimension(const H5Output *output, const Dimension *dimension, hid_t scale,
                            bool writes, bool *agrees, Error *error)
{
    const StringList *files = &dimension->owner->files;
    int count = writes && !dimension->joined ? 1 : files->count;
    Piece whole = {.to = scale, .first = dimension->first, .step = dimension->step};
    whole.count = h5_dataset_shape(scale).dim[0];
    PieceOutcome outcome = PIECE_DONE;
    int64_t start = 0;
    for (int file = 0; outcome == PIECE_DONE && file < count; file++) {
        whole.from = open_input_scale(dimension, file, error);
        if (whole.from < 0)
            return false;
        int64_t length = h5_dataset_shape(whole.from).dim[0];
        Piece piece = part_within(whole, start, length);
        if (piece.count > 0 && !check_piece(&piece, files->items[file], error)) {
            h5_release(whole.from);
            return false;
        }
        outcome = piece.count > 0 ? treat_piece(&piece, writes) : PIECE_DONE;
        if (outcome == PIECE_UNREADABLE)
            h5_fail(error, ERROR_DATA, files->items[file], "read its coordinates");
        if (outcome == PIECE_UNWRITABLE)
            h5_fail(error, ERROR_IO, output->staged.label, "write");
        h5_release(whole.from);
        start += dimension->joined ? length : 0;
    }
    *agrees &= outcome == PIECE_DONE;
    return outcome == PIECE_DONE || outcome == PIECE_DIFFERS;
}

hid_t h5_create_scale(const H5Output *output, int axis, hid_t type)
{
    hsize_t length = (hsize_t)h5_dataset_shape(output->dataset).dim[axis];
    bool unlimited = output->is_netcdf && h5_is_unlimited(output->dataset, axis);
    hid_t space = H5Screate_simple(1, &length, &(hsize_t){unlimited ? H5S_UNLIMITED : length});
    hid_t creation = h5_dataset_creation();
    if (unlimited)
        H5Pset_chunk(creation, 1,
                     &(hsize_t){(hsize_t)clamp64((int64_t)length, 1, UNLIMITED_CHUNK)});
    hid_t scale = H5Dcreate_anon(output->file, type, space, creation, H5P_DEFAULT);
    h5_release(creation);
    h5_release(space);
    return scale;
}

/* An empty scale with the type and attributes of the dimension's. It is negative, with no error,
 * if netCDF has no such type. */
static bool create_like(const H5Output *output, int number, const Dimension *dimension,
                        hid_t *scale, Error *error)
{
    hid_t original = open_input_scale(dimension, 0, error);
    if (original < 0)
        return false;
    hid_t stored = H5Dget_type(original);
    /* A copy, since the type may have a name in the input's file. */
    hid_t type = output->is_netcdf && H5Tget_class(stored) != H5T_STRING
                     ? h5_netcdf_type(h5_dtype(stored))
                     : H5Tcopy(stored);
    *scale = type < 0 ? type : h5_create_scale(output, number, type);
    /* If its header left the cache before it had a name, HDF5 would miscount its links and delete
     * it on closing. That also ends this setting. */
    if (*scale >= 0)
        H5Odisable_mdc_flushes(*scale);
    bool created = type < 0 || (*scale >= 0 && h5_inherit_scale_attributes(output, original, *scale,
                                                                           dimension->owner));
    if (!created && *scale >= 0)
        h5_fail(error, ERROR_DATA, dimension->owner->files.items[0],
                "copy the attributes of its coordinates");
    else if (!created)
        h5_fail(error, ERROR_IO, output->staged.label, "write");
    h5_release(type);
    h5_release(stored);
    h5_release(original);
    return created;
}

bool h5_copy_coordinates(const H5Output *output, int number, const Axis *axis, hid_t *scale,
                         Error *error)
{
    *scale = H5I_INVALID_HID;
    const Dimension *carrier = NULL;
    for (int i = 0; i < axis->dimensions && !carrier && !axis->lost_coordinates; i++)
        if (axis->dimension[i]->has_coordinates &&
            strcmp(axis->dimension[i]->name, axis_name(axis)) == 0)
            carrier = axis->dimension[i];
    if (!carrier)
        return true;
    h5_register_codecs();
    bool done = create_like(output, number, carrier, scale, error);
    bool agrees = *scale >= 0;
    done = done && (!agrees || treat_dimension(output, carrier, *scale, true, &agrees, error));
    /* A pattern is checked against itself too, for files whose grids or types differ. */
    for (int i = 0; done && agrees && i < axis->dimensions; i++) {
        const Dimension *other = axis->dimension[i];
        if (other->has_coordinates && (other != carrier || other->owner->files.count > 1))
            done = treat_dimension(output, other, *scale, false, &agrees, error);
    }
    signals_blame_file(output->staged.label);
    if (!done || !agrees) {
        h5_release(*scale);
        *scale = H5I_INVALID_HID;
    }
    return done;
}
