#include "formats/hdf5/guards/source_shape.h"

#include "formats/hdf5/library/shapes.h"

typedef struct {
    int rank;
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK];
} Bounds;

static bool find_bounds(Bounds *bounds, hid_t space)
{
    bounds->rank = H5Sget_simple_extent_ndims(space);
    return H5Sget_select_npoints(space) > 0 &&
           H5Sget_select_bounds(space, bounds->low, bounds->high) >= 0;
}

/* Whether the source's selection differs from the other only along its first axis. */
static bool has_same_rows(const Bounds *from, const Bounds *to)
{
    for (int axis = from->rank - 1, other = to->rank - 1; axis > 0; axis--, other--)
        if (from->high[axis] - from->low[axis] !=
            (other < 0 ? 0 : to->high[other] - to->low[other]))
            return false;
    return true;
}

/* A mapping of a whole source states no shape. If the source has too few rows, this gives `from`
 * as many as were mapped. */
static bool lengthen(Mapping *mapping, hid_t source)
{
    Shape shape = h5_dataset_shape(source);
    int64_t mapped = H5Sget_select_npoints(mapping->to);
    int64_t row = shape.rank > 0 ? shape_row_elements(&shape) : 0;
    if (H5Sget_select_type(mapping->from) != H5S_SEL_ALL || row <= 0 || mapped % row != 0 ||
        mapped / row <= shape.dim[0])
        return false;
    hsize_t extents[H5S_MAX_RANK];
    shape.dim[0] = mapped / row;
    h5_extents(&shape, extents);
    h5_release(mapping->from);
    mapping->from = H5Screate_simple(shape.rank, extents, NULL);
    return true;
}

bool h5_note_source_shape(Mapping *mapping, hid_t source, Error *error)
{
    Bounds from;
    Bounds to;
    bool is_virtual = h5_is_virtual(source);
    bool is_short = lengthen(mapping, source);
    if (!find_bounds(&from, mapping->from) || !find_bounds(&to, mapping->to))
        return true;
    Shape readable = h5_dataset_shape(source);
    /* Beyond a virtual source HDF5 gives its fill value. */
    for (int axis = 0; !is_short && axis < readable.rank && is_virtual; axis++)
        readable.dim[axis] = INT64_MAX;
    bool pairs_up = readable.rank == from.rank &&
                    ((!is_short &&
                      H5Sget_select_npoints(mapping->from) == H5Sget_select_npoints(mapping->to)) ||
                     has_same_rows(&from, &to));
    bool fits = pairs_up;
    for (int axis = 0; fits && axis < from.rank; axis++)
        fits = from.high[axis] < (hsize_t)readable.dim[axis];
    if (fits)
        return true;
    if (!pairs_up) {
        /* The audit can follow a mapping only if both sides have equally many elements. */
        h5_release(mapping->from);
        mapping->from = H5Scopy(mapping->to);
    }
    mapping->readable = allocate(sizeof *mapping->readable, error);
    if (mapping->readable && pairs_up)
        *mapping->readable = readable;
    return mapping->readable != NULL;
}
