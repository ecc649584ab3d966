/* The header of a classic netCDF file: its dimensions, its variables, and where their data lies. */
#ifndef FORMATS_CLASSIC_HEADER_H
#define FORMATS_CLASSIC_HEADER_H

#include "formats/dataset/directory.h"

/* A variable also has at most MAX_RANK dimensions, and a file DIRECTORY_MOST_ARRAYS variables. */
enum {
    CLASSIC_MOST_HEADER_BYTES = 16 << 20,
    CLASSIC_MOST_DIMENSIONS = 1 << 16,
    CLASSIC_MOST_ATTRIBUTES = 8192, /* of one variable, or of the file */
    CLASSIC_LONGEST_NAME = 1024,
};

enum { CLASSIC_DIMENSIONS_TAG = 10 };

/* A list of attributes, which stays in the header's bytes until it is wanted. */
typedef struct {
    int64_t at, bytes;
} AttributeList;

typedef struct {
    int64_t dimensions_at; /* in the header */
    AttributeList attributes;
    DType dtype;    /* DTYPE_NONE for char */
    bool is_record; /* its first dimension is the unlimited one */
    int64_t begin;
    int64_t bytes; /* of its data, or of one record of that; without padding */
} ClassicVariable;

typedef struct {
    Input *input; /* borrowed, as is the label */
    const char *label;
    int64_t file_bytes;
    Text bytes; /* all of the header */
    int version;
    int64_t records;
    int64_t record_stride; /* bytes from one record to the next */
    StringList dimensions;
    int64_t *length; /* of each of those; 0 for the unlimited one */
    AttributeList attributes;
    Directory names;
    ClassicVariable *variable; /* for each of those */
} ClassicHeader;

/* Fails with ERROR_DATA unless the header is sound and within the limits. It leaves `records`
 * negative if the file does not state them. Call classic_header_free in any case. */
bool classic_header_read(ClassicHeader *header, Input *input, const char *label, Error *error);

/* Gives a variable its type, shape and dimensions. */
bool classic_describe(ClassicHeader *header, const ClassicVariable *stored, Variable *variable,
                      Error *error);

bool classic_load_attributes(ClassicHeader *header, AttributeList list, Attributes *attributes,
                             Error *error);

void classic_header_free(ClassicHeader *header);

#endif
