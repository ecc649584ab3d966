/* Text as a file that can be read in any order, a piece of whole lines at a time. */
#ifndef FORMATS_TEXT_TEXT_FILE_H
#define FORMATS_TEXT_TEXT_FILE_H

#include "formats/files/input.h"

#include <string.h>

typedef struct {
    const char *label;
    Extent extent;        /* after any byte order mark; offsets count from its start */
    bool is_copy;         /* the extent is in a file of its own */
    int64_t longest_line; /* that may be held */
} TextFile;

/* Whether a file that starts with these bytes is text. */
bool text_file_recognise(const char *head, int64_t length);

/* Borrows `input`. A stream, gzipped text or UTF-16 is read to its end, and copied to TMPDIR as
 * UTF-8 unless it is small. Close the file whatever the result. */
bool text_file_open(TextFile *file, Input *input, const char *label, int64_t longest_line,
                    Error *error);
void text_file_close(TextFile *file);

/* Sets `line` to the number of the one that holds `offset`, from 1. */
bool text_file_find_line(const TextFile *file, int64_t offset, int64_t *line, Error *error);

/* Fails with ERROR_DATA, and names the line that holds `offset` before the message. */
bool text_file_fail(const TextFile *file, int64_t offset, Error *error, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

enum { PIECE_BYTES = 1 << 16, PIECE_PADDING = 32 };

/* Start with the file, an offset, perhaps a size, and zeros, and free `buffer` when done. */
typedef struct {
    const TextFile *file;
    int64_t offset; /* of the buffer's start */
    char *buffer;
    const char *end; /* of its whole lines; PIECE_PADDING more bytes may be read, and hold a 0 */
    int64_t size;    /* of a read; it grows to hold the longest line */
} Piece;

/* Moves on to the next lines, of which the last has a line end too. After the last the piece is
 * empty. */
bool piece_advance(Piece *piece, Error *error);

static inline int64_t piece_offset(const Piece *piece, const char *place)
{
    return piece->offset + (place - piece->buffer);
}

/* CR and LF each end a line, so CRLF ends one and then a blank one. */
static inline bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static inline const char *line_end(const char *text)
{
    while (!*(text += strcspn(text, "\r\n")))
        text++;
    return text;
}

#endif
