#include "formats/classic/layout.h"

#include "core/sizes.h"
#include "formats/files/section.h"

#include <inttypes.h>
#include <string.h>

/* From where the first of some variables begins to where the last one's data ends. */
typedef struct {
    int64_t begin, end;
    int64_t padded_bytes;
    int variables;
} Span;

static bool fail_misplaced(const ClassicHeader *header, int number, Error *error)
{
    return fail(error, ERROR_DATA,
                "%s: its netCDF header is damaged: the data of %s is out of place", header->label,
                header->names.paths.items[number]);
}

static bool check_within_file(const ClassicHeader *header, int64_t end, Error *error)
{
    return end <= header->file_bytes ||
           fail(error, ERROR_DATA,
                "%s: is truncated: it has %" PRId64
                " bytes, but its netCDF header needs %s%" PRId64,
                header->label, header->file_bytes, end == INT64_MAX ? "over " : "", end);
}

/* Spans the variables of fixed size, or the first record. They must follow `after` in order. */
static bool measure(const ClassicHeader *header, bool of_records, int64_t after, Span *span,
                    Error *error)
{
    *span = (Span){.begin = after, .end = after};
    for (int i = 0; i < header->names.paths.count; i++) {
        const ClassicVariable *own = &header->variable[i];
        if (own->is_record != of_records)
            continue;
        if (own->begin < span->end || own->begin > INT64_MAX / 2 - own->bytes)
            return fail_misplaced(header, i, error);
        span->begin = span->variables++ ? span->begin : own->begin;
        /* A gap would push the last variable into the next record. */
        if (of_records && own->begin != span->begin + span->padded_bytes)
            return fail_misplaced(header, i, error);
        span->end = own->begin + own->bytes;
        span->padded_bytes += round_up(own->bytes, 4);
    }
    return true;
}

bool classic_settle_layout(ClassicHeader *header, Error *error)
{
    Span fixed;
    Span record = {0};
    if (!measure(header, false, (int64_t)header->bytes.length, &fixed, error) ||
        !check_within_file(header, fixed.end, error))
        return false;
    /* SciPy places record variables anyhow while there are no records. */
    if (header->records != 0 && !measure(header, true, fixed.end, &record, error))
        return false;
    int64_t used = record.end - record.begin;
    int64_t stride = header->record_stride = record.variables == 1 ? used : record.padded_bytes;
    if (header->records < 0) {
        int64_t bytes = max64(header->file_bytes - record.begin, 0);
        /* Records of a lone variable are not padded, but the file's end may be. */
        bool is_padded =
            stride > 0 && bytes % 4 == 0 && bytes % stride < 4 && record.variables == 1;
        header->records = stride == 0 ? 0 : is_padded ? bytes / stride : divide_up(bytes, stride);
    }
    if (header->records == 0 || record.variables == 0)
        return true;
    bool overflows = header->records - 1 > (INT64_MAX - record.end) / stride;
    return check_within_file(
        header, overflows ? INT64_MAX : record.end + (header->records - 1) * stride, error);
}

/* Records that are no further apart share a read: a system call for each costs more. */
enum { SHARED_STRIDE = 4096, SHARED_READ_BYTES = 1 << 16 };

typedef struct {
    Section base;
    int64_t begin, stride;
    int64_t bytes; /* of one record of the variable */
} Records;

static inline void gather(char *to, const char *from, int64_t count, int64_t stride, int64_t bytes)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * bytes, from + i * stride, (size_t)bytes);
}

static bool read_together(const Records *self, char *data, int64_t count, int64_t position,
                          Error *error)
{
    char shared[SHARED_READ_BYTES];
    if (!input_read_at(self->base.file, shared, (count - 1) * self->stride + self->bytes, position,
                       error))
        return false;
    /* A series has one number in each record, and a constant size spares the calls. */
    if (self->bytes == 4)
        gather(data, shared, count, self->stride, 4);
    else if (self->bytes == 8)
        gather(data, shared, count, self->stride, 8);
    else
        gather(data, shared, count, self->stride, self->bytes);
    return true;
}

static bool read_records(Section *section, void *data, int64_t bytes, int64_t offset, Error *error)
{
    const Records *self = (const Records *)section;
    bool are_close = self->stride <= SHARED_STRIDE;
    for (int64_t done = 0, part; done < bytes; done += part) {
        char *to = (char *)data + done;
        int64_t within = (offset + done) % self->bytes;
        int64_t position = self->begin + (offset + done) / self->bytes * self->stride + within;
        int64_t count = are_close && within == 0
                            ? min64((bytes - done) / self->bytes, SHARED_READ_BYTES / self->stride)
                            : 0;
        bool shares = count > 1;
        part = shares ? count * self->bytes : min64(self->bytes - within, bytes - done);
        if (!(shares ? read_together(self, to, count, position, error)
                     : input_read_at(section->file, to, part, position, error)))
            return false;
    }
    return true;
}

Input *classic_open_records(const ClassicHeader *header, const ClassicVariable *variable,
                            const char *label, Error *error)
{
    static const SectionOps OPS = {.read = read_records};
    Records *self = allocate(sizeof *self, error);
    if (!self)
        return NULL;
    *self = (Records){{&OPS, header->input, label, .bytes = header->records * variable->bytes},
                      variable->begin,
                      header->record_stride,
                      variable->bytes};
    return input_open_section(&self->base, error);
}
