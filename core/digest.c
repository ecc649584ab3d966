#include "core/digest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

__extension__ typedef unsigned __int128 Bits;

#define BASIS ((Bits)UINT64_C(0x6c62272e07bb0142) << 64 | UINT64_C(0x62b821756295c58d))
#define PRIME ((Bits)1 << 88 | 0x13b)

static Bits state_of(Digest digest)
{
    return ((Bits)digest.high << 64 | digest.low) ^ BASIS;
}

void digest_add(Digest *digest, const void *bytes, size_t length)
{
    Bits state = state_of(*digest);
    for (size_t i = 0; i < length; i++)
        state = (state ^ ((const uint8_t *)bytes)[i]) * PRIME;
    state ^= BASIS;
    *digest = (Digest){(uint64_t)state, (uint64_t)(state >> 64)};
}

void digest_add_integer(Digest *digest, int64_t integer)
{
    digest_add(digest, &integer, sizeof integer);
}

void digest_add_string(Digest *digest, const char *string)
{
    digest_add(digest, string ? string : "", string ? strlen(string) + 1 : 1);
}

DigestText digest_text(Digest digest)
{
    DigestText out;
    Bits state = state_of(digest);
    snprintf(out.text, sizeof out.text, "%016" PRIx64 "%016" PRIx64, (uint64_t)(state >> 64),
             (uint64_t)state);
    return out;
}

uint64_t string_hash(const char *string)
{
    Digest digest = {0};
    digest_add_string(&digest, string);
    return digest.low ^ digest.high;
}
