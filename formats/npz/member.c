#include "formats/npz/member.h"

#include "core/sizes.h"
#include "formats/codecs/crc32.h"
#include "formats/files/section.h"
#include "formats/npz/checksum.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 16, ALWAYS_VERIFIED_BYTES = 1 << 20 };
/* A shorter piece takes longer to join to the others than to read again. */
enum { SHORTEST_SUMMED_PIECE = 8192 };

typedef struct {
    Section base;
    ZipMember member;
    atomic_llong taken; /* bytes, as often as they were read */
    PartialChecksum partial;
} Stored;

typedef struct {
    Section base;
    ZipMember member;
    z_stream inflater;
    int64_t fed; /* of the stored bytes */
    uint32_t checksum;
    uint8_t block[BLOCK_BYTES];
} Deflated;

static bool verify(const Section *section, uint32_t checksum, const ZipMember *member, Error *error)
{
    return checksum == member->checksum ||
           fail(error, ERROR_DATA, "%s: is damaged: its CRC-32 checksum is wrong", section->label);
}

static bool read_stored(Section *section, void *data, int64_t bytes, int64_t offset, Error *error)
{
    Stored *self = (Stored *)section;
    if (!input_read_at(section->file, data, bytes, self->member.offset + offset, error))
        return false;
    self->taken += bytes;
    if (bytes >= SHORTEST_SUMMED_PIECE)
        partial_checksum_add(&self->partial, data, bytes, offset);
    return true;
}

static bool finish_stored(Section *section, Error *error)
{
    Stored *self = (Stored *)section;
    if (section->bytes - self->taken > max64(self->taken, ALWAYS_VERIFIED_BYTES))
        return true;
    for (;;) {
        int64_t next;
        SummedSpan summed = partial_checksum_start(&self->partial, section->bytes, &next);
        if (summed.end == section->bytes)
            return verify(section, summed.checksum, &self->member, error);
        char block[BLOCK_BYTES];
        int64_t bytes = min64(next - summed.end, BLOCK_BYTES);
        if (!input_read_at(section->file, block, bytes, self->member.offset + summed.end, error))
            return false;
        partial_checksum_add(&self->partial, block, bytes, summed.end);
    }
}

static bool fail_inflating(const Deflated *self, const char *cause, Error *error)
{
    return fail(error, ERROR_DATA, "%s: is damaged: cannot inflate it: %s", self->base.label,
                cause);
}

/* Returns the bytes that it made, which are fewer only at the stream's end; or -1. */
static int64_t inflate_to(Deflated *self, uint8_t *data, int64_t bytes, Error *error)
{
    z_stream *inflater = &self->inflater;
    inflater->next_out = data;
    for (int status = Z_OK; status == Z_OK && inflater->next_out < data + bytes;) {
        if (inflater->avail_in == 0) {
            int64_t more = min64(self->member.stored_bytes - self->fed, BLOCK_BYTES);
            if (!input_read_at(self->base.file, self->block, more, self->member.offset + self->fed,
                               error))
                return -1;
            self->fed += more;
            inflater->next_in = self->block;
            inflater->avail_in = (uInt)more;
        }
        inflater->avail_out = (uInt)min64(data + bytes - inflater->next_out, GIB);
        status = inflate(inflater, Z_NO_FLUSH);
        if (status == Z_MEM_ERROR)
            return (void)fail_no_memory(error), -1;
        if (status != Z_OK && status != Z_STREAM_END)
            return fail_inflating(self, inflater->msg ? inflater->msg : "it ends early", error), -1;
    }
    return inflater->next_out - data;
}

static bool read_deflated(Section *section, void *data, int64_t bytes, int64_t offset, Error *error)
{
    Deflated *self = (Deflated *)section;
    int64_t made = inflate_to(self, data, bytes, error);
    if (made != bytes)
        return made >= 0 && fail_inflating(self, "it is shorter than the archive says", error);
    self->checksum = crc32_extend(self->checksum, data, bytes);
    return offset + bytes < section->bytes || verify(section, self->checksum, &self->member, error);
}

static void close_deflated(Section *section)
{
    inflateEnd(&((Deflated *)section)->inflater);
}

static Input *open_deflated(Section base, const ZipMember *member, Error *error)
{
    static const SectionOps OPS = {read_deflated, .close = close_deflated};
    Deflated *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    self->base = base;
    self->base.ops = &OPS;
    self->member = *member;
    if (inflateInit2(&self->inflater, -MAX_WBITS) == Z_OK)
        return input_open_section(&self->base, error);
    free(self);
    return (void)fail_no_memory(error), NULL;
}

Input *zip_member_open(Input *file, const ZipMember *member, const char *label, Error *error)
{
    static const SectionOps OPS = {read_stored, .finish = finish_stored};
    Section base = {&OPS, file, label, member->bytes, .is_sequential = member->is_deflated};
    if (member->is_deflated)
        return open_deflated(base, member, error);
    Stored *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    *self = (Stored){base, *member, .partial = {.lock = PTHREAD_MUTEX_INITIALIZER}};
    return input_open_section(&self->base, error);
}
