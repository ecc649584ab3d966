#include "formats/flat/raw_items.h"

#include "core/dtype.h"
#include "core/io.h"
#include "core/shape.h"
#include "core/sizes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* An MRC header is 256 words, and an extension may follow it. */
enum { MRC_BYTES = 1024, MRC_MODE = 3, MRC_EXTENSION = 23, MRC_MARK = 52, MRC_BYTE_ORDER = 53 };

/* A FITS header is cards of text, padded to whole blocks. */
enum { CARD_BYTES = 80, CARD_VALUE = 10, FITS_BLOCK = 2880, MOST_CARDS = 1 << 14 };

typedef struct {
    DType dtype;
    Shape shape;
    int64_t skip;
    bool is_big_endian, has_trailer;
} RawLayout;

static RawLayout read_mrc(const char *head)
{
    static const DType MODES[] = {[0] = DTYPE_INT8,      [1] = DTYPE_INT16,  [2] = DTYPE_FLOAT32,
                                  [4] = DTYPE_COMPLEX64, [6] = DTYPE_UINT16, [12] = DTYPE_FLOAT16};
    uint32_t word[MRC_BYTES / 4];
    memcpy(word, head, sizeof word);
    bool is_big_endian = (word[MRC_BYTE_ORDER] & 0xff) == 0x11;
    for (int i = 0; is_big_endian && i < COUNT_OF(word); i++)
        word[i] = __builtin_bswap32(word[i]);
    return (RawLayout){word[MRC_MODE] < COUNT_OF(MODES) ? MODES[word[MRC_MODE]] : DTYPE_NONE,
                       {3, {word[2], word[1], word[0]}},
                       MRC_BYTES + (int64_t)word[MRC_EXTENSION],
                       is_big_endian,
                       false};
}

static bool card_is(const char *card, const char *keyword)
{
    return strncmp(card, keyword, strlen(keyword)) == 0;
}

/* Has no type unless the first header describes an array whose stored values are the real ones. */
static RawLayout read_fits(const Extent *file)
{
    RawLayout layout = {.is_big_endian = true, .has_trailer = true};
    char card[CARD_BYTES + 1] = "";
    for (int64_t at = 0; at < MOST_CARDS * CARD_BYTES; at += CARD_BYTES) {
        if (read_at(file->fd, card, CARD_BYTES, file->offset + at) != CARD_BYTES)
            break;
        double value = strtod(card + CARD_VALUE, NULL);
        int64_t whole = strtoll(card + CARD_VALUE, NULL, 10);
        if (card_is(card, "BITPIX  ") && whole >= -64 && whole <= 64)
            layout.dtype = whole == 8 ? DTYPE_UINT8
                                      : dtype_from_kind(whole < 0 ? 'f' : 'i', abs((int)whole) / 8);
        else if (card_is(card, "NAXIS") && card[strlen("NAXIS")] != ' ' &&
                 layout.shape.rank < MAX_RANK)
            layout.shape.dim[layout.shape.rank++] = whole;
        else if ((card_is(card, "BZERO   ") && value != 0) ||
                 (card_is(card, "BSCALE  ") && value != 1))
            break;
        else if (card_is(card, "END     ") && layout.shape.rank > 0) {
            layout.shape = shape_reversed(&layout.shape);
            layout.skip = round_up(at + CARD_BYTES, FITS_BLOCK);
            return layout;
        }
    }
    return (RawLayout){0};
}

void raw_items_add(Text *out, const Input *input, const char *head, int64_t length)
{
    RawLayout layout = {0};
    Extent file;
    if (length >= MRC_BYTES && memcmp(head + 4 * MRC_MARK, "MAP ", 4) == 0)
        layout = read_mrc(head);
    else if (length >= CARD_BYTES && card_is(head, "SIMPLE  =") && input_extent(input, &file))
        layout = read_fits(&file);
    if (layout.dtype != DTYPE_NONE)
        text_printf(out, "dtype=%s,shape=%s,skip=%" PRId64 "%s%s", dtype_name(layout.dtype),
                    shape_text(&layout.shape).text, layout.skip,
                    layout.is_big_endian ? ",endian=big" : "",
                    layout.has_trailer ? ",trailer=yes" : "");
}
