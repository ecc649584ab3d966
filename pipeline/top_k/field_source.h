/* The values or the indices of an array of Candidates. */
#ifndef PIPELINE_TOP_K_FIELD_SOURCE_H
#define PIPELINE_TOP_K_FIELD_SOURCE_H

#include "formats/source.h"
#include "kernels/top_k/ranking.h"

typedef enum { FIELD_VALUE, FIELD_INDEX, FIELDS } Field;

typedef struct {
    Source base;
    Source *candidates;
    Field field;
    Ranking ranking;
} FieldSource;

/* Its base must be like the candidates' already, and it borrows those. `dtype` and `nominal` are
 * the values'. Closing it frees it. */
Source *field_source_init(FieldSource *self, Source *candidates, Field field, Ranking ranking,
                          DType dtype, DType nominal);

/* NULL if it is another kind of source. */
const FieldSource *source_as_field(const Source *source);

#endif
