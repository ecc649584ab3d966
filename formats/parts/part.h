/* The file that a shard writes: a block of the result, or arrays of states that a merge finishes.
 * docs/parts.md has the format. */
#ifndef FORMATS_PARTS_PART_H
#define FORMATS_PARTS_PART_H

#include "formats/sink.h"

enum { PART_VERSION = 1, MOST_PARTS = 65536 };

#define PART_GROUP "/gpuproc_part"
#define PART_OUTLINE "outline"
/* A group with the attributes that a netCDF file of the result would get. */
#define PART_FILE_ATTRIBUTES PART_GROUP "/.file"
/* With the job after it, a link to a block. A virtual dataset goes through that, so that it never
 * shows the part of another job. */
#define PART_LINK PART_GROUP "/block_"

typedef enum { PART_BLOCK, PART_STATES, PART_EMPTY, PART_KINDS } PartKind;

/* What a merge evaluates once it has added the states up. */
typedef struct {
    const char *formula;
    const char *names; /* NAME=VALUE, with a space after each */
    const char *dtype; /* as --dtype, or empty */
    const char *overflow;
} Recipe;

/* For Result.part. The first part, which is never empty, also records `whole` and `recipe`. */
struct Part {
    PartKind kind;
    const Result *whole;
    int64_t start[MAX_RANK]; /* of a block */
    bool is_packed;          /* it has stored values that any output but HDF5 would get decoded */
    Fill fill;               /* of the job, without its old marks */
    Recipe recipe;           /* of states */
};

/* An array in a part of states. Its elements have several words each. */
typedef struct {
    char name[32];
    char meaning[192]; /* for the merge, which wants the same from every part */
    DType word;
    int words;        /* 0 for a plain array, which has no axis for them */
    Box place;        /* in the array that all parts make up */
    uint64_t covered; /* how many of the job's terms went into it, modulo 2^64 */
} PartArray;

/* The box with a last axis for the words, if there are any. */
Box part_box_with_words(const Box *box, int words);

/* Adds an array to the sink of a part of states, with the names of `axes` unless that is NULL. What
 * the returned sink takes, counted from the array's own start, is committed with the part; commit
 * and close it before that. Unwritten, the array takes no room. */
Sink *part_add_array(Sink *part, const PartArray *array, const Axes *axes, Error *error);

/* What every part says of itself. */
typedef struct {
    PartKind kind;
    Shard shard;
    char job[40];
    Box place; /* of a block */
} PartLabel;

/* Fails with ERROR_DATA unless the file is a whole part of a known version. Adds the path of a
 * block's dataset to `dataset`. */
bool part_read_label(const char *path, PartLabel *label, Text *dataset, Error *error);

/* Sets ERROR_DATA, and returns false. */
bool part_fail_damaged(const char *path, Error *error);

/* What the first part says of the result, beyond what PART_OUTLINE shows as a source. */
typedef struct {
    Storage storage;
    uint32_t unlimited; /* a bit for each axis that a netCDF output lets grow */
    bool is_packed;
    Fill fill;
    Text formula, names, dtype, overflow;
} PartOutline;

/* Whatever the result, call part_outline_free. */
bool part_read_outline(const char *path, PartOutline *outline, Error *error);
void part_outline_free(PartOutline *outline);

/* Fills in the rest of `array` by its name. Sets `word` to DTYPE_NONE if the part has none. */
bool part_find_array(const char *path, PartArray *array, Error *error);

/* Reads what that array has of `box`, which lies dense in `data`, and leaves the rest alone. */
bool part_read_array(const char *path, const PartArray *array, const Box *box, void *data,
                     Error *error);

#endif
