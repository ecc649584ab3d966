/* A context's latest programs by their sources, so that each is built once, whichever threads and
 * stages ask for it. It also limits how many are built at once, since a compiler takes memory. */
#ifndef KERNELS_OPENCL_PROGRAM_TABLE_H
#define KERNELS_OPENCL_PROGRAM_TABLE_H

#include "core/text.h"
#include "kernels/opencl/api.h"

typedef struct ProgramTable ProgramTable;
typedef cl_program ProgramMaker(void *context, Error *error);

ProgramTable *program_table_open(Error *error);

/* Returns a reference, for the caller to release, to the program of this source. Calls `make`
 * unless that is in the table or on its way there. A failure is not remembered. */
cl_program program_table_get(ProgramTable *table, const Text *source, ProgramMaker *make,
                             void *context, Error *error);

/* Accepts NULL. */
void program_table_close(ProgramTable *table);

#endif
