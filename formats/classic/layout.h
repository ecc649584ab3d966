/* Where a classic netCDF file has its data: the variables of fixed size one after another, and then
 * the records, each of which holds one index of every record variable. */
#ifndef FORMATS_CLASSIC_LAYOUT_H
#define FORMATS_CLASSIC_LAYOUT_H

#include "formats/classic/header.h"

/* Sets the stride of the records, and their count if the header lacks it. Fails with ERROR_DATA if
 * variables overlap, or the file is too short for them. */
bool classic_settle_layout(ClassicHeader *header, Error *error);

/* The records of one variable, as if they lay side by side. Shares the header's input. */
Input *classic_open_records(const ClassicHeader *header, const ClassicVariable *variable,
                            const char *label, Error *error);

#endif
