/* xarray names some coordinates only in the `coordinates` of their file or group. They are those of
 * each variable there that has their dimensions. Call these within dataset_enter. */
#ifndef FORMATS_CF_GROUP_COORDINATES_H
#define FORMATS_CF_GROUP_COORDINATES_H

#include "formats/dataset/dataset.h"

/* Adds those that are the variable's and are not yet among the names, each after a space. */
void cf_add_group_coordinates(Variable *variable, Text *names);

/* Adds the paths of all that `value` names, which is that attribute of the group at `path`. Cuts
 * the value up. False if memory ran out. */
bool cf_add_group_coordinate_paths(Text *value, const char *path, StringList *paths);

/* The same for the attribute of a group that is open. */
bool cf_list_group_coordinates(Variable *group, const char *path, StringList *paths);

#endif
