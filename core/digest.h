/* A 128-bit FNV-1a hash. It tells things apart that differ by accident, not by design. */
#ifndef CORE_DIGEST_H
#define CORE_DIGEST_H

#include <stddef.h>
#include <stdint.h>

/* All zeros is the digest of nothing. */
typedef struct {
    uint64_t low, high;
} Digest;

typedef struct {
    char text[33];
} DigestText;

void digest_add(Digest *digest, const void *bytes, size_t length);
void digest_add_integer(Digest *digest, int64_t integer);

/* With its end, so that "a", "bc" differs from "ab", "c". NULL counts as empty. */
void digest_add_string(Digest *digest, const char *string);

/* In hexadecimal. */
DigestText digest_text(Digest digest);

/* 64 bits of the digest of one string. */
uint64_t string_hash(const char *string);

#endif
