/* The source that joins many arrays along one axis, keeping only a few open. */
#ifndef FORMATS_VIEWS_JOINED_SOURCE_H
#define FORMATS_VIEWS_JOINED_SOURCE_H

#include "formats/views/member_pool.h"

/* Adds the datasets that the name matches in its one file, or none if it is no pattern there. */
typedef bool DatasetMatcher(const ArrayName *name, StringList *datasets, Error *error);

/* For a name whose path or dataset is a pattern, with `matches` as for source_open.
 * Looks at every array, and fails with ERROR_DATA at one that does not fit the first. */
Source *joined_source_open(const ArrayName *name, StringList *matches, DatasetMatcher *match,
                           MemberOpener *open_member, Error *error);

#endif
