#include "formats/views/repeats.h"

#include "core/sizes.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Digest array;
    int member;
    bool is_source; /* of the member, and not the member itself */
} Sighting;

bool repeats_add(Repeats *repeats, int member, const struct stat *file, const char *dataset,
                 const Metadata *metadata)
{
    Digest own = {0};
    digest_add_integer(&own, (int64_t)file->st_dev);
    digest_add_integer(&own, (int64_t)file->st_ino);
    digest_add_string(&own, dataset);
    size_t known = metadata ? metadata->identities.length / sizeof(Digest) : 0;
    const Digest *array = known ? (const void *)metadata->identities.data : &own;
    for (size_t i = 0; i == 0 || i < known; i++)
        text_add_bytes(&repeats->sightings, &(Sighting){array[i], member, i > 0}, sizeof(Sighting));
    return !repeats->sightings.failed && !(metadata && metadata->identities.failed);
}

/* Of one array, the members that are that array come first. */
static int compare_sightings(const void *first, const void *second)
{
    const Sighting *a = first;
    const Sighting *b = second;
    int order = memcmp(&a->array, &b->array, sizeof a->array);
    order = order ? order : a->is_source - b->is_source;
    return order ? order : a->member - b->member;
}

bool repeats_find(Repeats *repeats, int pair[2])
{
    Sighting *seen = (void *)repeats->sightings.data;
    size_t count = repeats->sightings.length / sizeof *seen;
    if (count > 1)
        qsort(seen, count, sizeof *seen, compare_sightings);
    bool found = false;
    for (size_t i = 1; i < count; i++) {
        const Sighting *a = &seen[i - 1];
        const Sighting *b = &seen[i];
        if (a->is_source || a->member == b->member ||
            memcmp(&a->array, &b->array, sizeof a->array) != 0)
            continue;
        int later = (int)max64(a->member, b->member);
        if (!found || later < pair[1]) {
            pair[0] = (int)min64(a->member, b->member);
            pair[1] = later;
        }
        found = true;
    }
    return found;
}

void repeats_free(Repeats *repeats)
{
    text_free(&repeats->sightings);
}
