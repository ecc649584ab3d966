/* Describes the arrays in a file without reading their elements. */
#ifndef FORMATS_CATALOG_H
#define FORMATS_CATALOG_H

#include "core/shape.h"
#include "core/warnings.h"
#include "formats/metadata/coordinate_range.h"

typedef struct {
    const char *file;
    const char *name;      /* the dataset's path; NULL in a format that holds one array */
    const char *variable;  /* the path by which netCDF knows it, if that is another; or NULL */
    StringList links;      /* its other paths */
    bool is_placeholder;   /* it only stands for a netCDF dimension */
    bool is_scale;         /* its attributes CLASS and NAME only say so */
    const char *dtype;     /* a type's name, or what the dataset holds instead of numbers */
    bool shapeless;        /* an HDF5 null dataspace, or a link that leads nowhere */
    bool stands_for_empty; /* its numbers only describe an array that has none */
    Shape shape;
    Shape chunks; /* rank 0 if not chunked */
    StringList filters;
    StringList dimensions;   /* one for each axis, empty where it has no name; or none at all */
    CoordinateRanges ranges; /* in the listing of a group, only of the coordinates themselves */
    StringList attribute_names;
    StringList attribute_values; /* as JSON */
} ArrayInfo;

typedef struct {
    void (*visit)(void *context, const ArrayInfo *info);
    void *context;
    int64_t memory; /* the most that one array's attributes may take beyond the fixed overhead */
    /* Told what they would take, in place of a visit, if that is more. */
    void (*skip)(void *context, const char *file, int64_t bytes);
    Warnings *warnings;
} CatalogVisitor;

/* Visits the array that `name` describes, or every variable of a dataset or group. */
bool catalog_list(const char *name, const CatalogVisitor *visitor, Error *error);

#endif
