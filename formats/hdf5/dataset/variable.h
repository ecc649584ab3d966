/* HDF5's files and objects as datasets and variables. */
#ifndef FORMATS_HDF5_DATASET_VARIABLE_H
#define FORMATS_HDF5_DATASET_VARIABLE_H

#include "formats/dataset/variable.h"
#include "formats/hdf5/guards/guards.h"
#include "formats/hdf5/scales/scale_index.h"

typedef struct {
    Dataset base;
    hid_t file;
    bool is_listed; /* so that many names of scales are wanted, and the index pays */
    ScaleIndex index;
} H5Dataset;

typedef struct {
    Variable base;
    hid_t id;
    Text named; /* the path by which it was found, if it was; links may have led out of the file */
    Text alias; /* as ArrayInfo.variable */
    Shape held; /* of one that was chosen: its shape without padding */
    Survey survey; /* made for its footprint; reads are audited from then on */
    bool is_surveyed;
} H5Variable;

/* Takes the open group or dataset over, whatever the result. */
Variable *h5_variable(Dataset *dataset, hid_t id, const char *path, Error *error);

/* Negative for a variable of another format. It may be an outline (outline/outline.h). */
hid_t h5_id(const Variable *variable);

/* Has the variable hold the dataset from which the library can read values. Negative if it fails.
 */
hid_t h5_readable_id(Variable *variable);

hid_t h5_file(const Dataset *dataset);

/* A new dataspace of the dataset with that selection; negative if it fails. */
hid_t h5_select_run(hid_t dataset, const Selection *run);

/* Values in a type of any kind, to be reclaimed and freed. Call it after variable_footprint. */
void *h5_read_verbatim(Variable *variable, const Selection *run, hid_t type, Error *error);

/* The rest are operations of HDF5_FORMAT. */

Variable *h5_choose(Dataset *dataset, ArrayName *name, Error *error);
Source *h5_open_source(Variable *variable, const Source *layout, StringList *holders, Error *error);

bool h5_footprint(Variable *variable, Footprint *footprint, Error *error);
bool h5_read_numbers(Variable *variable, const Selection *selection, void *elements, Error *error);
bool h5_read_strings(Variable *variable, Stretch *stretch, Text *strings, Error *error);
bool h5_write_numbers(Variable *variable, int64_t first, int64_t count, const void *elements,
                      Error *error);
bool h5_write_strings(Variable *variable, int64_t first, int64_t count, const char *strings,
                      Error *error);

VerbatimKind h5_verbatim_kind(Variable *variable);
bool h5_read_text(Variable *variable, const Selection *run, Text *strings, Error *error);

int h5_get_attribute(Variable *variable, const char *name, Attribute *value);
bool h5_list_attributes(Variable *variable, bool as_created, StringList *names, Error *error);
bool h5_set_attribute(Variable *variable, const char *name, const Attribute *value);
bool h5_copy_attribute(Variable *to, Variable *from, const char *name);

Variable *h5_look_up(Dataset *dataset, ArrayName *name, Error *error);
bool h5_list(Variable *group, Contents *contents, Error *error);
bool h5_list_members(Variable *group, StringList *names, Error *error);
bool h5_describe(Variable *variable, ArrayInfo *info, Error *error);
bool h5_warn_of_storage(Variable *variable, Warnings *warnings, Error *error);

#endif
