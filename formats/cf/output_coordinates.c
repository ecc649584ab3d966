#include "formats/cf/output_coordinates.h"

#include "core/element.h"
#include "core/sizes.h"
#include "formats/cf/converted_coordinates.h"
#include "formats/cf/coordinate_packing.h"
#include "formats/cf/coordinate_traits.h"
#include "formats/cf/inherited_attributes.h"
#include "formats/dataset/variable.h"
#include "formats/dataset/variable_attributes.h"

#include <math.h>
#include <string.h>

/* So many fit in one block, whatever their type. */
enum { BLOCK_VALUES = 1 << 17 };

/* A stretch of one variable, and where it belongs in another. */
typedef struct {
    Variable *from, *to;
    Stretch stretch;
    int64_t place;
} Piece;

typedef enum { PIECE_DONE, PIECE_DIFFERS, PIECE_FAILED } PieceOutcome;

/* Takes a block of a piece with its values, and a text to work in. */
typedef PieceOutcome BlockAction(const Piece *block, const Text *values, Text *spare, Error *error);

static PieceOutcome write_block(const Piece *block, const Text *values, Text *spare, Error *error)
{
    Variable *to = block->to;
    const DatasetFormat *format = to->dataset->format;
    DType own = block->from->dtype;
    int64_t count = block->stretch.count;
    const char *data = values->data;
    if (own != to->dtype) {
        char *converted = text_reserve(spare, (size_t)(count * dtype_size(to->dtype)));
        if (!converted)
            return (void)fail_no_memory(error), PIECE_FAILED;
        for (int64_t i = 0; i < count; i++)
            if (!element_convert(converted + i * dtype_size(to->dtype), to->dtype,
                                 data + i * dtype_size(own), own))
                return PIECE_DIFFERS;
        data = converted;
    }
    bool written = to->is_text ? format->write_strings(to, block->place, count, data, error)
                               : format->write_numbers(to, block->place, count, data, error);
    return written ? PIECE_DONE : PIECE_FAILED;
}

static PieceOutcome compare_block(const Piece *block, const Text *values, Text *spare, Error *error)
{
    Stretch target = {block->place, 1, block->stretch.count};
    if (!variable_read_stretch(block->to, &target, spare, error))
        return PIECE_FAILED;
    DType a = block->from->dtype;
    DType b = block->to->dtype;
    if (a == b && values->length == spare->length &&
        memcmp(values->data, spare->data, values->length) == 0)
        return PIECE_DONE;
    bool same = !block->to->is_text;
    for (int64_t i = 0; same && i < target.count; i++) {
        long double first = element_value(values->data + i * dtype_size(a), a);
        long double second = element_value(spare->data + i * dtype_size(b), b);
        same = first == second || (isnan(first) && isnan(second));
    }
    return same ? PIECE_DONE : PIECE_DIFFERS;
}

static bool mean_the_same(Variable *from, Variable *to)
{
    return variable_can_be_coordinates(from) && from->is_text == to->is_text &&
           (!to->type_details || to->type_details == from->type_details) &&
           cf_same_units(from, to) && cf_same_packing(from, to);
}

static PieceOutcome for_each_block(const Piece *piece, BlockAction *act, Error *error)
{
    PieceOutcome outcome = mean_the_same(piece->from, piece->to) ? PIECE_DONE : PIECE_DIFFERS;
    Text values = {0};
    Text spare = {0};
    Piece block = *piece;
    Stretch *own = &block.stretch;
    int64_t count = piece->stretch.count;
    for (int64_t done = 0; outcome == PIECE_DONE && done < count; done += own->count) {
        own->first = piece->stretch.first + done * own->step;
        own->count = min64(min64(BLOCK_VALUES, 2 * own->count), count - done);
        block.place = piece->place + done;
        outcome = variable_read_stretch(block.from, own, &values, error)
                      ? act(&block, &values, &spare, error)
                      : PIECE_FAILED;
    }
    text_free(&spare);
    text_free(&values);
    return outcome;
}

bool cf_same_coordinates(Variable *a, Variable *b)
{
    if (!variable_can_be_coordinates(b) || !shape_equal(&a->shape, &b->shape))
        return false;
    Error cause = {0};
    PieceOutcome outcome =
        for_each_block(&(Piece){a, b, {0, 1, a->shape.dim[0]}, 0}, compare_block, &cause);
    if (outcome == PIECE_FAILED && cause.kind != ERROR_DATA)
        dataset_note(&cause);
    return outcome == PIECE_DONE;
}

/* As variable_revisit, for the coordinates. */
static Variable *revisit_coordinates(const Dimension *dimension, int file, Error *error)
{
    Variable *data = variable_revisit(dimension->owner, file, error);
    if (!data)
        return NULL;
    VariableAxis axis;
    variable_axis(data, dimension->stored_axis, NULL, &axis);
    if (axis.coordinates) {
        variable_close(data);
        return axis.coordinates;
    }
    error_set(error, ERROR_DATA, "%s: cannot read its coordinates: they are damaged",
              data->dataset->label);
    variable_leave(data, false, "read its coordinates", error);
    return NULL;
}

/* Writes what one file has of a dimension's coordinates. Clears `fits` if the copy has other units,
 * or a type that would change them. */
static bool copy_from_file(const Dimension *dimension, int file, Variable *copy, bool *fits,
                           Error *error)
{
    const Metadata *owner = dimension->owner;
    Piece piece = {revisit_coordinates(dimension, file, error), copy, dimension->taken, 0};
    if (!piece.from)
        return false;
    if (dimension->joined) {
        int64_t start = file > 0 ? owner->file_end[file - 1] : 0;
        piece.stretch =
            stretch_within(dimension->taken, start, owner->file_end[file] - start, &piece.place);
    }
    /* Coordinates get the same checks as any other array. */
    PieceOutcome outcome = variable_footprint(piece.from, &(Footprint){0}, error)
                               ? for_each_block(&piece, write_block, error)
                               : PIECE_FAILED;
    *fits = outcome == PIECE_DONE;
    return variable_leave(piece.from, outcome != PIECE_FAILED, "read its coordinates", error);
}

/* In the order in which they are tried. */
typedef enum { AS_STORED, CONVERTED, CONVERTED_TO_FLOAT64 } Manner;

/* Leaves `copy` NULL if they cannot be written in that manner. */
static bool make_copy(const Dimension *carrier, Manner manner, CoordinatesMaker *make,
                      const void *context, Variable **copy, Error *error)
{
    const Metadata *owner = carrier->owner;
    Variable *original = revisit_coordinates(carrier, metadata_first_file(owner), error);
    if (!original)
        return false;
    bool done = true;
    if (manner == AS_STORED) {
        done = make(context, original, copy, error) &&
               (!*copy || cf_inherit_coordinate_attributes(*copy, original, owner, error));
    } else if (original->dtype != DTYPE_NONE) {
        static const DatasetFormat BARE = {.name = "memory"};
        Variable like = {&(Dataset){.format = &BARE},
                         .dtype = manner == CONVERTED ? original->dtype : DTYPE_FLOAT64};
        done = make(context, &like, copy, error) &&
               (!*copy || cf_inherit_meaning(*copy, original, error));
    }
    return variable_leave(original, done, "read its coordinates", error);
}

static bool copy_as_stored(const Dimension *carrier, Variable *copy, bool *fits, Error *error)
{
    const Metadata *owner = carrier->owner;
    int first = metadata_first_file(owner);
    int end = carrier->joined ? owner->files.count : first + 1;
    for (int file = first; *fits && carrier->taken.count > 0 && file < end;
         file = metadata_next_file(owner, file + 1))
        if (!copy_from_file(carrier, file, copy, fits, error))
            return false;
    return true;
}

bool cf_copy_coordinates(KeptCoordinates *kept, CoordinatesMaker *make, const void *context,
                         Variable **copy, Error *error)
{
    const Dimension *carrier = kept->carrier;
    *copy = NULL;
    if (!carrier)
        return true;
    const char *loss = JOINED_COORDINATES_DIFFER;
    Manner manner = carrier->wrap.is_turned || carrier->wrap.period > 0 ? CONVERTED : AS_STORED;
    for (; manner <= CONVERTED_TO_FLOAT64; manner++) {
        bool done = make_copy(carrier, manner, make, context, copy, error);
        bool fits = *copy != NULL;
        if (done && fits)
            done = (manner == AS_STORED ? copy_as_stored : cf_write_converted)(carrier, *copy,
                                                                               &fits, error);
        if (done && fits)
            return true;
        loss = done && *copy && cf_holds_times(*copy, carrier->name) ? JOINED_TIMES_DIFFER : loss;
        variable_close(*copy);
        *copy = NULL;
        if (!done)
            return false;
    }
    kept->loss = loss;
    return true;
}
