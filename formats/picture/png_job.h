/* The text chunk in which a PNG file names the job that drew it. */
#ifndef FORMATS_PICTURE_PNG_JOB_H
#define FORMATS_PICTURE_PNG_JOB_H

#include "formats/names/output_name.h"

/* The chunk's keyword. It must come straight after the image's header. */
#define PNG_JOB_KEY "gpuproc_job"

/* Whether the file has that chunk, which names the job in the options, and is not cut short. Needs
 * no libpng. */
bool png_is_current(const OutputName *name);

#endif
