/* Reads samples of the auxiliary coordinates in one file, for comparing them. */
#ifndef FORMATS_HDF5_AUXILIARY_FILE_H
#define FORMATS_HDF5_AUXILIARY_FILE_H

#include "formats/metadata/coordinates.h"

enum {
    MOST_AUXILIARIES = 8,
    MOST_AUXILIARY_AXES = 3,
    AUXILIARY_NAME_CAPACITY = 256,
    SAMPLE_POINTS = 1024
};

typedef struct {
    char name[AUXILIARY_NAME_CAPACITY];
    int rank;
    int axis[MOST_AUXILIARY_AXES]; /* the stored one of the data, for each of its own */
    int64_t extent[MOST_AUXILIARY_AXES];
    CoordinateTraits traits; /* only the units, the standard name and the axis */
} Auxiliary;

typedef struct {
    int count;
    Auxiliary item[MOST_AUXILIARIES];
} Auxiliaries;

/* Values that are spread evenly over a part of an auxiliary. */
typedef struct {
    int64_t count;
    double value[SAMPLE_POINTS];
} Sample;

typedef struct AuxiliaryFile AuxiliaryFile;

/* Lists the numeric ones in a file of an input, but for scalars, times, and those that lie along
 * time alone. */
AuxiliaryFile *auxiliary_file_open(const Metadata *metadata, int file, Auxiliaries *list,
                                   Error *error);

/* Samples a stretch along each axis of item `number`. Stretches of the same lengths are sampled at
 * the same places. Fails with ERROR_DATA for damage, or if that would take more than `memory`. */
bool auxiliary_file_sample(AuxiliaryFile *file, int number, const Stretch *along, int64_t memory,
                           Sample *sample, Error *error);

/* Accepts NULL. */
void auxiliary_file_close(AuxiliaryFile *file);

#endif
