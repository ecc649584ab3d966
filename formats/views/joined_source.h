/* The source that joins the arrays of many files along one axis, keeping only a few open. */
#ifndef FORMATS_VIEWS_JOINED_SOURCE_H
#define FORMATS_VIEWS_JOINED_SOURCE_H

#include "formats/views/member_pool.h"

/* For a name whose path is a pattern, with `matches` as for source_open.
 * Looks at every file, and fails with ERROR_DATA at one that does not fit the first. */
Source *joined_source_open(const ArrayName *name, StringList *matches, MemberOpener *open_member,
                           Error *error);

#endif
