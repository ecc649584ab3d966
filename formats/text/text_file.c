#include "formats/text/text_file.h"

#include "core/io.h"
#include "core/number.h"
#include "core/sizes.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A stream that is shorter than one such read needs no TMPDIR. */
enum { COPY_BYTES = 1 << 18 };

typedef struct {
    const char *mark;
    int64_t length;
    const char *name; /* for iconv; NULL if the bytes will do as they are */
} Encoding;

static const Encoding *encoding_of(const char *head, int64_t length)
{
    static const Encoding ENCODINGS[] = {
        {"\xff\xfe\0\0", 4, "UTF-32LE"}, {"\0\0\xfe\xff", 4, "UTF-32BE"},
        {"\xff\xfe", 2, "UTF-16LE"},     {"\xfe\xff", 2, "UTF-16BE"},
        {"\xef\xbb\xbf", 3, NULL},       {"", 0, NULL}};
    const Encoding *encoding = ENCODINGS;
    while (encoding->length > length || memcmp(head, encoding->mark, (size_t)encoding->length) != 0)
        encoding++;
    return encoding;
}

bool text_file_recognise(const char *head, int64_t length)
{
    /* Raw numbers may spell a byte order mark by chance, but hardly go on as text. */
    bool is_wide = encoding_of(head, length)->name != NULL;
    int64_t ascii = 0;
    int64_t controls = 0;
    for (const unsigned char *byte = (const unsigned char *)head, *end = byte + length; byte < end;
         byte++) {
        bool is_control = iscntrl(*byte) && !isspace(*byte);
        ascii += *byte < 128 && !is_control;
        controls += is_control || *byte == UINT8_MAX;
    }
    if (is_wide)
        return ascii >= length / 8;
    /* A few stray bytes leave it text, and their line can then be named. */
    return length > 0 && (controls == 0 || (16 * controls <= length && 8 * ascii >= 7 * length));
}

static bool append(TextFile *file, const char *data, int64_t bytes, Error *error)
{
    if (file->extent.fd < 0 || !write_all(file->extent.fd, data, bytes))
        return fail(error, ERROR_IO,
                    "%s: copying its text to %s failed: %s; set TMPDIR to a folder with room",
                    file->label, scratch_folder(), strerror(errno));
    file->extent.length += bytes;
    return true;
}

/* Leaves the bytes of an unfinished character at the start of `data`, and their count in `held`. */
static bool append_converted(TextFile *file, iconv_t converter, char *data, size_t *held,
                             Error *error)
{
    char *next = data;
    for (int cause = E2BIG; cause == E2BIG;) {
        char utf8[1 << 15];
        char *out = utf8;
        size_t room = sizeof utf8;
        cause = iconv(converter, &next, held, &out, &room) == (size_t)-1 ? errno : 0;
        if (!append(file, utf8, out - utf8, error))
            return false;
        if (cause == EILSEQ)
            return text_file_fail(file, file->extent.length, error,
                                  "is not in the encoding of the file's byte order mark; if the "
                                  "file is raw data, give its dtype=");
    }
    memmove(data, next, *held);
    return true;
}

/* `converter` may be NULL. */
static bool copy_text(TextFile *file, Input *input, const iconv_t *converter, Error *error)
{
    char *data = allocate(COPY_BYTES, error);
    bool copied = data != NULL;
    size_t held = 0;
    for (bool more = true; copied && more;) {
        int64_t got = input_read(input, data + held, COPY_BYTES - (int64_t)held, error);
        more = got == COPY_BYTES - (int64_t)held;
        if (!file->is_copy)
            file->extent =
                (Extent){.fd = more ? scratch_file_open() : memfd_create("text", MFD_CLOEXEC)};
        file->is_copy = true;
        held += converter ? (size_t)got : 0;
        copied = got >= 0 && (converter ? append_converted(file, *converter, data, &held, error)
                                        : append(file, data, got, error));
    }
    free(data);
    return copied && (held == 0 || text_file_fail(file, file->extent.length, error,
                                                  "ends within a character; it is truncated"));
}

bool text_file_open(TextFile *file, Input *input, const char *label, int64_t longest_line,
                    Error *error)
{
    *file = (TextFile){label, .longest_line = longest_line};
    char head[4];
    int64_t length = input_peek(input, head, sizeof head, error);
    const Encoding *encoding = encoding_of(head, max64(length, 0));
    if (length < 0 || input_skip(input, encoding->length, error) < 0)
        return false;
    if (!encoding->name)
        return input_extent(input, &file->extent) || copy_text(file, input, NULL, error);
    iconv_t converter = iconv_open("UTF-8", encoding->name);
    if ((intptr_t)converter == -1)
        return fail(error, ERROR_UNAVAILABLE, "%s: cannot convert from %s: %s", label,
                    encoding->name, strerror(errno));
    bool copied = copy_text(file, input, &converter, error);
    iconv_close(converter);
    return copied;
}

void text_file_close(TextFile *file)
{
    if (file->is_copy && file->extent.fd >= 0)
        close(file->extent.fd);
}

static bool read_exactly(const TextFile *file, char *data, int64_t bytes, int64_t offset,
                         Error *error)
{
    int64_t got = read_at(file->extent.fd, data, bytes, file->extent.offset + offset);
    if (got < 0)
        return fail(error, ERROR_IO, "%s: cannot read: %s", file->label, strerror(errno));
    return got == bytes || fail(error, ERROR_DATA, "%s: shrank while it was read", file->label);
}

bool text_file_find_line(const TextFile *file, int64_t offset, int64_t *line, Error *error)
{
    char data[1 << 14];
    char previous = '\0';
    *line = 1;
    for (int64_t at = 0; at < offset; at += (int64_t)sizeof data) {
        int64_t bytes = min64(sizeof data, offset - at);
        if (!read_exactly(file, data, bytes, at, error))
            return false;
        for (int64_t i = 0; i < bytes; previous = data[i++])
            *line += data[i] == '\r' || (data[i] == '\n' && previous != '\r');
    }
    return true;
}

bool text_file_fail(const TextFile *file, int64_t offset, Error *error, const char *format, ...)
{
    char cause[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    int64_t line;
    return text_file_find_line(file, offset, &line, error) &&
           fail(error, ERROR_DATA, "%s: line %" PRId64 ": %s", file->label, line, cause);
}

static bool resize(Piece *piece, int64_t size, Error *error)
{
    free(piece->buffer);
    piece->size = size;
    piece->end = piece->buffer = malloc((size_t)size + 1 + PIECE_PADDING);
    return piece->buffer || fail_no_memory(error);
}

bool piece_advance(Piece *piece, Error *error)
{
    const TextFile *file = piece->file;
    if (!piece->buffer && !resize(piece, max64(piece->size, PIECE_BYTES), error))
        return false;
    piece->offset = min64(piece_offset(piece, piece->end), file->extent.length);
    for (;;) {
        int64_t left = file->extent.length - piece->offset;
        int64_t bytes = min64(piece->size, left);
        if (!read_exactly(file, piece->buffer, bytes, piece->offset, error))
            return false;
        if (bytes == left && left > 0)
            piece->buffer[bytes++] = '\n';
        while (bytes > 0 && !is_line_end(piece->buffer[bytes - 1]))
            bytes--;
        memset(piece->buffer + bytes, 0, PIECE_PADDING);
        piece->end = piece->buffer + bytes;
        if (bytes > 0 || left == 0)
            return true;
        if (piece->size >= file->longest_line) {
            text_file_fail(file, piece->offset, error, "is longer than %s; raise --memory",
                           size_text(piece->size).text);
            error->kind = error->kind == ERROR_DATA ? ERROR_UNAVAILABLE : error->kind;
            return false;
        }
        if (!resize(piece, min64(2 * piece->size, file->longest_line), error))
            return false;
    }
}
