/* Keeps an output's missing values and its word for them, _FillValue, in step. */
#ifndef FORMATS_METADATA_FILL_CHOICE_H
#define FORMATS_METADATA_FILL_CHOICE_H

#include "formats/names/output_name.h"

/* What a job must store for its missing values. `original` is the metadata of its first input, or
 * NULL. */
Fill fill_choose(const OutputOptions *options, OutputFormat format, const Metadata *original);

/* The _FillValue that the output of such a job has, in the result's type. False if it has none.
 * `is_cf` says that its format FOLLOWS_CF. */
bool fill_declared(const OutputOptions *options, const Result *result, bool is_cf, Number *value);

/* Whether the job replaces the values that its input's missing_value marks. */
bool fill_replaces_missing_value(const OutputOptions *options, const Metadata *original);

#endif
