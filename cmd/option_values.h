/* Readers for the values of options. Each stores into a field of the type that it names, or fails
 * with ERROR_USAGE and a message that follows the option's name. */
#ifndef CMD_OPTION_VALUES_H
#define CMD_OPTION_VALUES_H

#include "pipeline/task/task.h"

enum { MOST_COUNT = 1024 };

typedef bool ValueReader(const char *text, void *field, Error *error);

ValueReader read_string;    /* const char *, borrowed */
ValueReader read_number;    /* Number, which may be complex */
ValueReader read_real;      /* Number */
ValueReader read_tolerance; /* Number, finite and not negative */
ValueReader read_axis;      /* AxisOption */
ValueReader read_range;     /* double[2], finite and rising */
ValueReader read_size;      /* int64_t, positive */
ValueReader read_count;     /* int, from 1 to MOST_COUNT */
ValueReader read_length;    /* int64_t, positive */
ValueReader read_seed;      /* uint64_t */
ValueReader read_dtype;     /* DType */
ValueReader read_shape;     /* Shape */
ValueReader read_chunks;    /* Shape, with positive extents */
ValueReader read_compress;  /* OutputOptions */
ValueReader read_attribute; /* StringList, appended to */
ValueReader read_save;      /* Text, to which a NamedText is appended */
ValueReader read_device;    /* Settings */
ValueReader read_overflow;  /* uint32_t */
ValueReader read_align;     /* AlignRule */
ValueReader read_precision; /* Precision */

/* Splits NAME=TEXT, which it borrows. False if it is not that. */
bool named_text_parse(const char *word, NamedText *named);

#endif
