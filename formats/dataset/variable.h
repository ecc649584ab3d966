/* Questions to a variable of any format. Call them within dataset_enter, unless they say otherwise.
 */
#ifndef FORMATS_DATASET_VARIABLE_H
#define FORMATS_DATASET_VARIABLE_H

#include "formats/dataset/dataset.h"

/* For a format: `bytes` of zeros that begin with a Variable. Copies the path. */
void *variable_create(Dataset *dataset, const char *path, size_t bytes, Error *error);

/* Returns it, to be closed once more. */
Variable *variable_share(Variable *variable);

/* Accepts NULL, and needs no dataset_enter. */
void variable_close(Variable *variable);

/* Enters the dataset in file number `file` of an input that is open, and opens its variable again.
 * Unless it fails, call variable_leave. */
Variable *variable_revisit(const Metadata *input, int file, Error *error);

/* Closes it, and does dataset_leave. */
bool variable_leave(Variable *variable, bool done, const char *action, Error *error);

/* Sets an error for an operation on the variable that has just failed without one. Returns false.
 */
bool variable_explain(const Variable *variable, Error *error, ErrorKind kind, const char *label,
                      const char *action);

/* The array that `name` means in the variable's group, or else at the root; or NULL. */
Variable *variable_open_beside(Variable *variable, const char *name);

/* Adds the name of the axis, if it has one, and finds its coordinates: the array of that name in
 * the nearest group that has one. Either `name` or `found` may be NULL. */
void variable_axis(Variable *variable, int axis, Text *name, VariableAxis *found);

typedef bool VariableReader(Variable *variable, const Selection *selection, void *values,
                            Error *error);

/* Has `read` take a selection of a lifted variable from the one that is stored. */
bool variable_read_lifted(Variable *variable, const Selection *selection, VariableReader *read,
                          void *values, Error *error);

/* Whether it holds numbers that are not complex. */
bool variable_is_real(const Variable *variable);

/* Whether gpuproc wrote it only for the sake of other variables, so that a job may change it. */
bool variable_is_companion(Variable *variable);

/* Whether it is one row of real numbers or strings. Accepts NULL. */
bool variable_can_be_coordinates(const Variable *variable);

/* Fails with ERROR_DATA if its storage is missing or damaged. */
bool variable_footprint(Variable *variable, Footprint *footprint, Error *error);

/* Reads stored numbers, in its dtype and little-endian. It is meant for coordinates. */
bool variable_read(Variable *variable, const Selection *selection, void *elements, Error *error);

/* Sets `values` to numbers as variable_read gives them, or to strings with their zero bytes, of a
 * variable with one axis. Shortens the stretch to keep them to about 1 MiB. */
bool variable_read_stretch(Variable *variable, Stretch *stretch, Text *values, Error *error);

#endif
