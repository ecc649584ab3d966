/* The arrays behind a source that is made of many, of which only a few are open at a time. */
#ifndef FORMATS_VIEWS_MEMBER_POOL_H
#define FORMATS_VIEWS_MEMBER_POOL_H

#include "formats/names/array_name.h"

/* Opens one file's array, unsliced. It borrows only the name's label. */
typedef Source *MemberOpener(const ArrayName *name, Error *error);

/* How many members may stay open while no thread reads them, for the chunks that they decoded. */
enum { FEWEST_IDLE_MEMBERS = 2, USUAL_IDLE_MEMBERS = 4, MOST_IDLE_MEMBERS = 64 };

/* All but the name is borrowed. */
typedef struct {
    Source *owner;         /* lends the members its cache, and counts the chunks that they decode */
    const ArrayName *name; /* of every member, but for its path */
    const StringList *paths;
    const struct stat *seen; /* each file, as it must stay */
    MemberOpener *open;
    int most_idle;
    const StringList *datasets; /* NULL if the name has every member's */
    const StringList *labels;   /* NULL if the paths will do */
    /* What an open member keeps, if those beyond the fewest must fit in the owner's cache; or 0. */
    int64_t idle_bytes;
} Members;

typedef struct MemberPool MemberPool;

MemberPool *member_pool_open(const Members *members, Error *error);

/* Opens a member outside the pool, for the caller to close. Not while others are being read. */
Source *member_pool_inspect(MemberPool *pool, int number, Error *error);

/* The name by which members are opened from now on. The caller may change it before any is held. */
ArrayName *member_pool_name(MemberPool *pool);

/* Opens a member if it is closed. `wanted` is all that will be read of it, or NULL. Unless this
 * fails, call member_pool_release. Threads may call both at once. */
Source *member_pool_hold(MemberPool *pool, int number, const Selection *wanted, Error *error);
void member_pool_release(MemberPool *pool, int number);

/* After the last read: fails if a member proved damaged, as its checksum shows only then. */
bool member_pool_finish(MemberPool *pool, Error *error);

/* Accepts NULL. */
void member_pool_close(MemberPool *pool);

#endif
