#include "formats/hdf5/write/coordinates.h"

#include "core/signals.h"
#include "core/sizes.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/hdf5/library/attributes.h"
#include "formats/hdf5/library/files.h"
#include "formats/hdf5/library/filters.h"
#include "formats/hdf5/library/shapes.h"
#include "formats/hdf5/library/types.h"
#include "formats/hdf5/scales/scale_blocks.h"
#include "formats/hdf5/scales/scales.h"
#include "formats/hdf5/write/output_attributes.h"
#include "formats/hdf5/write/output_dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { UNLIMITED_CHUNK = 4096 };

/* A stretch of one scale, and where it belongs in another. */
typedef struct {
    hid_t from, to;
    Stretch stretch;
    int64_t place;
} Piece;

typedef enum { PIECE_DONE, PIECE_DIFFERS, PIECE_UNREADABLE, PIECE_UNWRITABLE } PieceOutcome;

/* Takes a block of a piece, as `type`, with `spare` room for as much again. */
typedef PieceOutcome BlockAction(const Piece *block, hid_t type, char *values, char *spare);

static PieceOutcome for_each_block(const Piece *piece, hid_t type, BlockAction *act)
{
    size_t size = H5Tget_size(type);
    int64_t count = piece->stretch.count;
    int64_t most = clamp64(SCALE_BLOCK_BYTES / max64((int64_t)size, 1), 1, count);
    char *values = note_allocation(calloc(2 * (size_t)most, size));
    PieceOutcome outcome = values ? PIECE_DONE : PIECE_UNREADABLE;
    Piece block = *piece;
    Stretch *own = &block.stretch;
    for (int64_t done = 0; outcome == PIECE_DONE && done < count; done += own->count) {
        own->first = piece->stretch.first + done * own->step;
        own->count = min64(min64(most, 2 * own->count), count - done);
        block.place = piece->place + done;
        outcome = h5_read_stretch(block.from, own, type, values)
                      ? act(&block, type, values, values + (size_t)most * size)
                      : PIECE_UNREADABLE;
        h5_free_strings(type, values, own->count);
    }
    free(values);
    return outcome;
}

static Stretch target_of(const Piece *block)
{
    return (Stretch){block->place, 1, block->stretch.count};
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static PieceOutcome write_block(const Piece *block, hid_t type, char *values, char *spare)
{
    (void)spare;
    return h5_write_stretch(block->to, target_of(block), type, values) ? PIECE_DONE
                                                                       : PIECE_UNWRITABLE;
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
    Stretch target = target_of(block);
    bool read = h5_read_stretch(block->to, &target, type, spare);
    /* If it was shortened, its strings are longer than the block's. */
    bool same = read && target.count == block->stretch.count &&
                same_values(type, values, spare, target.count);
    h5_free_strings(type, spare, target.count);
    return same ? PIECE_DONE : read ? PIECE_DIFFERS : PIECE_UNREADABLE;
}

static bool is_plain_number(hid_t type)
{
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

static PieceOutcome treat_piece(const Piece *piece, bool writes)
{
    static const char *const MEANING[] = {"scale_factor", "add_offset", "_Unsigned"};
    if (!h5_same_units(piece->from, piece->to))
        return PIECE_DIFFERS;
    for (int i = 0; i < COUNT_OF(MEANING); i++)
        if (!h5_same_attribute(piece->from, piece->to, MEANING[i]))
            return PIECE_DIFFERS;
    hid_t from = H5Dget_type(piece->from);
    hid_t to = H5Dget_type(piece->to);
    PieceOutcome outcome = PIECE_DIFFERS;
    bool numbers = (is_plain_number(from) || H5Tget_class(from) == H5T_ENUM) && is_plain_number(to);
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
    return treat_piece(&(Piece){a, b, {0, 1, length}, 0}, false) == PIECE_DONE;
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

/* Coordinates get the same checks as any other array. */
static bool check_piece(const Piece *piece, const char *label, Error *error)
{
    StringList files = {0};
    Survey survey = {0};
    bool sound = h5_check_storage(piece->from, label, &files, &survey, error) &&
                 h5_audit_stretch(piece->from, piece->stretch, &survey, label, error);
    survey_free(&survey);
    string_list_free(&files);
    return sound;
}

/* Writes what one file has of a dimension's coordinates to `scale`. Clears `fits` if that has other
 * units, or a type that would change them. */
static bool copy_from_file(const H5Output *output, const Dimension *dimension, int file,
                           hid_t scale, bool *fits, Error *error)
{
    const Metadata *owner = dimension->owner;
    const char *path = owner->files.items[file];
    Piece piece = {open_input_scale(dimension, file, error), scale, dimension->taken, 0};
    if (piece.from < 0)
        return false;
    if (dimension->joined) {
        int64_t start = file > 0 ? owner->file_end[file - 1] : 0;
        piece.stretch =
            stretch_within(dimension->taken, start, owner->file_end[file] - start, &piece.place);
    }
    bool sound = check_piece(&piece, path, error);
    PieceOutcome outcome = sound ? treat_piece(&piece, true) : PIECE_DIFFERS;
    if (outcome == PIECE_DONE && dimension->joined)
        outcome = treat_piece(&piece, false);
    if (outcome == PIECE_UNREADABLE)
        h5_fail(error, ERROR_DATA, path, "read its coordinates");
    if (outcome == PIECE_UNWRITABLE)
        h5_fail(error, ERROR_IO, output->staged->label, "write");
    h5_release(piece.from);
    *fits = outcome == PIECE_DONE;
    return sound && (outcome == PIECE_DONE || outcome == PIECE_DIFFERS);
}

hid_t h5_create_scale(const H5Output *output, int axis, hid_t type, const Number *fill)
{
    hsize_t length = (hsize_t)h5_dataset_shape(output->dataset).dim[axis];
    bool unlimited = output->is_netcdf && h5_is_unlimited(output->dataset, axis);
    hid_t space = H5Screate_simple(1, &length, &(hsize_t){unlimited ? H5S_UNLIMITED : length});
    hid_t creation = h5_dataset_creation();
    if (unlimited)
        H5Pset_chunk(creation, 1,
                     &(hsize_t){(hsize_t)clamp64((int64_t)length, 1, UNLIMITED_CHUNK)});
    if (unlimited && is_plain_number(type))
        h5_set_fill(creation, h5_dtype(type), fill);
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
    int file = metadata_first_file(dimension->owner);
    hid_t original = open_input_scale(dimension, file, error);
    if (original < 0)
        return false;
    hid_t stored = H5Dget_type(original);
    /* A copy, since the type may have a name in the input's file. */
    hid_t type = output->is_netcdf && H5Tget_class(stored) != H5T_STRING
                     ? h5_netcdf_type(h5_dtype(stored))
                     : H5Tcopy(stored);
    Number fill;
    bool has_fill = type >= 0 && h5_read_fill_value(original, h5_dtype(type), &fill);
    *scale = type < 0 ? type : h5_create_scale(output, number, type, has_fill ? &fill : NULL);
    /* If its header left the cache before it had a name, HDF5 would miscount its links and delete
     * it on closing. That also ends this setting. */
    if (*scale >= 0)
        H5Odisable_mdc_flushes(*scale);
    bool created = type < 0 || (*scale >= 0 && h5_inherit_scale_attributes(output, original, *scale,
                                                                           dimension->owner));
    if (!created && *scale >= 0)
        h5_fail(error, ERROR_DATA, dimension->owner->files.items[file],
                "copy the attributes of its coordinates");
    else if (!created)
        h5_fail(error, ERROR_IO, output->staged->label, "write");
    h5_release(type);
    h5_release(stored);
    h5_release(original);
    return created;
}

bool h5_copy_coordinates(const H5Output *output, int axis, hid_t *scale, Error *error)
{
    KeptCoordinates *kept = &output->kept[axis];
    const Dimension *carrier = kept->carrier;
    *scale = H5I_INVALID_HID;
    if (!carrier)
        return true;
    h5_register_codecs();
    bool done = create_like(output, axis, carrier, scale, error);
    bool agrees = *scale >= 0;
    const Metadata *owner = carrier->owner;
    int end = carrier->joined ? owner->files.count : metadata_first_file(owner) + 1;
    for (int file = metadata_first_file(owner);
         done && agrees && carrier->taken.count > 0 && file < end;
         file = metadata_next_file(owner, file + 1))
        done = copy_from_file(output, carrier, file, *scale, &agrees, error);
    if (!agrees)
        kept->loss = *scale >= 0 && h5_holds_times(*scale, carrier->name)
                         ? JOINED_TIMES_DIFFER
                         : JOINED_COORDINATES_DIFFER;
    signals_blame_file(output->staged->label);
    if (!done || !agrees) {
        h5_release(*scale);
        *scale = H5I_INVALID_HID;
    }
    return done;
}
