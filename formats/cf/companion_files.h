/* What the files behind companion.h share. */
#ifndef FORMATS_CF_COMPANION_FILES_H
#define FORMATS_CF_COMPANION_FILES_H

#include "formats/cf/companion.h"

#define READING_COMPANIONS "read its coordinates"

/* A run of a dimension's indexes that one file has, counted within that file. */
typedef struct {
    int file; /* only for a joined dimension */
    Stretch stretch;
} Piece;

/* Cuts the longest one off the start of `rest`, which must not be empty. */
Piece next_piece(const Dimension *dimension, Stretch *rest);

/* To be closed; NULL if the data's file has none. */
Variable *route_follow(const Route *route, Variable *data);

/* Bounds have those of their coordinates, unless they state another epoch, as xarray's may. */
Units route_units(const Route *route, Variable *data);

#endif
