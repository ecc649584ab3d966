#include "pipeline/run/read_cache.h"

#include <stdlib.h>
#include <string.h>

typedef struct KeptBox {
    struct KeptBox *next;
    int64_t key;
    size_t bytes;
    char data[];
} KeptBox;

void read_cache_init(ReadCache *cache)
{
    for (int i = 0; i < READ_CACHE_BUCKETS; i++)
        atomic_init(&cache->bucket[i], NULL);
}

static const KeptBox *find(const KeptBox *kept, int64_t key)
{
    while (kept && kept->key != key)
        kept = kept->next;
    return kept;
}

bool read_cache_get(ReadCache *cache, int64_t key, void *data)
{
    const KeptBox *kept = find(atomic_load(&cache->bucket[key % READ_CACHE_BUCKETS]), key);
    if (kept)
        memcpy(data, kept->data, kept->bytes);
    return kept != NULL;
}

void read_cache_put(ReadCache *cache, int64_t key, const void *data, int64_t bytes)
{
    KeptBox *kept = malloc(sizeof *kept + (size_t)bytes);
    if (!kept)
        return;
    *kept = (KeptBox){NULL, key, (size_t)bytes};
    memcpy(kept->data, data, kept->bytes);
    while (!atomic_compare_exchange_weak(&cache->bucket[key % READ_CACHE_BUCKETS], &kept->next,
                                         kept)) {
        /* Two devices may have read the box at once, and there is room for one copy. */
        if (find(kept->next, key)) {
            free(kept);
            return;
        }
    }
}

void read_cache_free(ReadCache *cache)
{
    for (int i = 0; i < READ_CACHE_BUCKETS; i++) {
        for (KeptBox *kept = atomic_load(&cache->bucket[i]), *next; kept; kept = next) {
            next = kept->next;
            free(kept);
        }
    }
}
