/* Plain loops, for the compiler to vectorise. The including file defines LOOPS_NAME.
 *
 * A key of some rank is found a bit at a time, by counting the keys below a trial value. That takes
 * no branch and moves nothing, and with digits of 16 bits a vector holds many lines. */
#include "kernels/order/loops.h"

#define EACH_LINE for (int j = 0; j < PANEL_LINES; j++)

/* The rows of a panel lie far apart, where the processor does not look ahead. */
enum { PREFETCH_ROWS = 12 };

static inline int64_t place_of(const Lines *lines, int64_t i)
{
    return (lines->member ? lines->member[i] : i) * lines->stride;
}

static void search_digit(PanelRow *row, int length, const int16_t *rank, int bits, int16_t *digit)
{
    PanelRow found;
    EACH_LINE found[j] = INT16_MIN;
    for (int bit = 1 << (bits - 1); bit > 0; bit >>= 1) {
        PanelRow trial;
        PanelRow below = {0};
        EACH_LINE trial[j] = (int16_t)(found[j] + bit);
        for (int i = 0; i < length; i++)
            EACH_LINE below[j] = (int16_t)(below[j] + (row[i][j] < trial[j]));
        EACH_LINE found[j] = (int16_t)(below[j] <= rank[j] ? trial[j] : found[j]);
    }
    memcpy(digit, found, sizeof found);
}

/* Gives `lower`, but the least or greatest digit where `higher` is below or above its own. */
static void clamp_digits(PanelRow *to, PanelRow *lower, PanelRow *higher, int length,
                         const int16_t *digit)
{
    PanelRow own;
    memcpy(own, digit, sizeof own);
    for (int i = 0; i < length; i++) {
        PanelRow row;
        EACH_LINE
        {
            int16_t kept = lower[i][j];
            row[j] = (int16_t)(higher[i][j] < own[j]   ? INT16_MIN
                               : higher[i][j] > own[j] ? INT16_MAX
                                                       : kept);
        }
        memcpy(to[i], row, sizeof row);
    }
}

static void search_digits(PanelRow *panel, int length, const int16_t *rank, int bytes,
                          PanelRow *digit)
{
    int64_t digits = panel_planes(bytes) - 1;
    PanelRow *spare = panel + digits * length;
    for (int64_t k = 0; k < digits; k++) {
        PanelRow *row = panel + k * length;
        for (int64_t higher = k - 1; higher >= 0; higher--, row = spare)
            clamp_digits(spare, row, panel + higher * length, length, digit[higher]);
        search_digit(row, length, rank, bytes == 1 ? 8 : 16, digit[k]);
    }
}

/* The types are pasted into declarations, where they cannot be parenthesised. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ORDER_LOOPS(Key, DIGITS)                                                               \
    static int64_t load_line_##Key(const Lines *line, u64 *restrict key)                       \
    {                                                                                          \
        const Key *data = line->data;                                                          \
        const Lines own = *line;                                                               \
        int64_t nans = 0;                                                                      \
        if (own.stride == 1 && !own.member) {                                                  \
            for (int64_t i = 0; i < own.length; i++) {                                         \
                key[i] = order_key_##Key(data[i], own.rule);                                   \
                nans += is_nan_##Key(data[i], own.rule);                                       \
            }                                                                                  \
            return nans;                                                                       \
        }                                                                                      \
        for (int64_t i = 0; i < own.length; i++) {                                             \
            key[i] = order_key_##Key(data[place_of(&own, i)], own.rule);                       \
            nans += is_nan_##Key(data[place_of(&own, i)], own.rule);                           \
        }                                                                                      \
        return nans;                                                                           \
    }                                                                                          \
    static void load_panel_##Key(const Lines *lines, const int64_t *start,                     \
                                 PanelRow *restrict panel, int16_t *nans)                      \
    {                                                                                          \
        const Lines own = *lines;                                                              \
        const Key *data = own.data;                                                            \
        bool are_neighbours = true;                                                            \
        EACH_LINE are_neighbours &= start[j] == start[0] + j;                                  \
        Key count[PANEL_LINES] = {0};                                                          \
        PanelRow total = {0};                                                                  \
        for (int64_t i = 0; i < own.length; i++) {                                             \
            Key bits[PANEL_LINES];                                                             \
            const Key *row = data + place_of(&own, i);                                         \
            if (!are_neighbours) {                                                             \
                EACH_LINE bits[j] = row[start[j]];                                             \
            } else {                                                                           \
                memcpy(bits, row + start[0], sizeof bits);                                     \
                int64_t later = i + PREFETCH_ROWS < own.length ? i + PREFETCH_ROWS : i;        \
                for (size_t j = 0; j < PANEL_LINES; j += 64 / sizeof(Key))                     \
                    __builtin_prefetch(data + place_of(&own, later) + start[j]);               \
            }                                                                                  \
            EACH_LINE count[j] = (Key)(count[j] + is_nan_##Key(bits[j], own.rule));            \
            EACH_LINE bits[j] = order_key_##Key(bits[j], own.rule);                            \
            for (int k = 0; k < DIGITS; k++)                                                   \
                EACH_LINE panel[k * own.length + i][j] =                                       \
                    (int16_t)((u16)(bits[j] >> 16 * (DIGITS - 1 - k)) ^ 0x8000);               \
        }                                                                                      \
        EACH_LINE total[j] = (int16_t)count[j];                                                \
        memcpy(nans, total, sizeof total);                                                     \
    }                                                                                          \
    static inline Key join_##Key(PanelRow *row, int64_t length, int j)                         \
    {                                                                                          \
        Key key = (Key)((u16)row[0][j] ^ 0x8000);                                              \
        for (int k = 1; k < DIGITS; k++)                                                       \
            key = (Key)(key << 8 << 8 | (Key)((u16)row[k * length][j] ^ 0x8000));              \
        return key;                                                                            \
    }                                                                                          \
    static void search_panel_##Key(PanelRow *panel, int length, const int16_t *rank, u64 *key, \
                                   u64 *next)                                                  \
    {                                                                                          \
        PanelRow digit[DIGITS];                                                                \
        search_digits(panel, length, rank, sizeof(Key), digit);                                \
        Key found[PANEL_LINES];                                                                \
        Key least[PANEL_LINES];                                                                \
        PanelRow above = {0};                                                                  \
        EACH_LINE key[j] = found[j] = join_##Key(digit, 1, j);                                 \
        EACH_LINE least[j] = (Key)-1;                                                          \
        for (int i = 0; next && i < length; i++) {                                             \
            EACH_LINE                                                                          \
            {                                                                                  \
                Key own = join_##Key(panel + i, length, j);                                    \
                above[j] = (int16_t)(above[j] + (own > found[j]));                             \
                own = own > found[j] ? own : (Key)-1;                                          \
                least[j] = own < least[j] ? own : least[j];                                    \
            }                                                                                  \
        }                                                                                      \
        if (next)                                                                              \
            EACH_LINE next[j] = rank[j] + 1 < length - above[j] ? found[j] : least[j];         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
ORDER_LOOPS(u8, 1)
ORDER_LOOPS(u16, 1)
ORDER_LOOPS(u32, 2)
ORDER_LOOPS(u64, 4)

const OrderLoops LOOPS_NAME[KEY_WIDTHS] = {
    {load_line_u8, load_panel_u8, search_panel_u8},
    {load_line_u16, load_panel_u16, search_panel_u16},
    {load_line_u32, load_panel_u32, search_panel_u32},
    {load_line_u64, load_panel_u64, search_panel_u64},
};
