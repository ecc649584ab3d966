/* Reads the members of a zip archive, and verifies their checksums. */
#ifndef FORMATS_NPZ_MEMBER_H
#define FORMATS_NPZ_MEMBER_H

#include "formats/npz/zip_archive.h"

/* Shares `file`, and borrows the label. A deflated member is read in order, and verified when its
 * end is read. A stored one is read in any order by any threads, and verified by input_finish,
 * unless most of it was not read and that is over 1 MiB. */
Input *zip_member_open(Input *file, const ZipMember *member, const char *label, Error *error);

#endif
