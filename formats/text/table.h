/* A table of numbers in text, such as CSV. Its columns are its datasets. */
#ifndef FORMATS_TEXT_TABLE_H
#define FORMATS_TEXT_TABLE_H

#include "formats/dataset/catalog.h"
#include "formats/names/array_name.h"
#include "formats/source.h"
#include "formats/text/text_file.h"

/* The whole table, or the column that the name gives. On success the source owns `input`. Each
 * read parses its own rows, so parsing runs on the job's threads. */
Source *table_open(const ArrayName *name, Input *input, Error *error);

/* Visits the table and each column that has a name, or only the named one. */
bool table_list(const ArrayName *name, Input *input, const CatalogVisitor *visitor, Error *error);

#endif
