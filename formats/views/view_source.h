/* The source that is a view of another, through an IndexMap. */
#ifndef FORMATS_VIEWS_VIEW_SOURCE_H
#define FORMATS_VIEWS_VIEW_SOURCE_H

#include "core/index_map.h"
#include "formats/source.h"

typedef struct {
    Source base;
    Source *whole;
    IndexMap map; /* between the stored axes of the two */
} ViewSource;

/* `map` and `shape` are in the axes that the user sees, and the length of `whole` is known. Borrows
 * that, and its metadata, whose dimensions then no longer hold. Spools a stream that the view would
 * not read in order. The view has nothing to close. */
Source *view_source_init(ViewSource *view, Source *whole, const IndexMap *map, const Shape *shape,
                         Error *error);

/* The same for a box of a source that is no stream. */
Source *view_source_of_box(ViewSource *view, Source *whole, const Box *box);

/* NULL if it is another kind of source. */
const ViewSource *source_as_view(const Source *source);

#endif
