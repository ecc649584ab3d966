/* The order of sort and argsort, in the common subset of C and OpenCL C. A key is an unsigned
 * integer of the element's size. All NaNs have one key, the highest, and both zeros have one. */

/* A pair is an element's key with its position, which travel together between the passes of a long
 * argsort. A narrow one is a u64 with the key in its high half, and a wide one is two u64. */
enum { SORT_VALUES, SORT_POSITIONS, SORT_PAIRS };

typedef struct {
    u64 sign;     /* the sign bit; 0 if there is none */
    u64 infinity; /* its bits; 0 unless the elements are floats */
    u32 size;     /* of an element, in bytes */
    u32 takes_pairs;
    u32 gives; /* one of the above */
    u32 result_size;
} SortRule;

/* A negative float's key is the sign bit less its magnitude. Masks, not branches, let it vectorise.
 */
#define SORT_KEYS(Word)                                                                       \
    FUNCTION Word sort_key_##Word(Word bits, Word sign, Word infinity)                        \
    {                                                                                         \
        Word magnitude = bits & ~sign;                                                        \
        Word negative = (Word)0 - (magnitude != bits);                                        \
        Word is_nan = (Word)0 - (magnitude > infinity);                                       \
        Word number = (magnitude ^ negative) - negative;                                      \
        Word quiet_nan = infinity | infinity >> 1;                                            \
        return infinity ? sign + ((number & ~is_nan) | (quiet_nan & is_nan)) : bits ^ sign;   \
    }                                                                                         \
    FUNCTION Word sort_bits_##Word(Word key, Word sign, Word infinity)                        \
    {                                                                                         \
        Word negative = infinity ? (Word)0 - ((key & sign) == 0) : 0;                         \
        return ((((key - sign) ^ negative) - negative) | (negative & sign)) & (2 * sign - 1); \
    }

SORT_KEYS(u32)
SORT_KEYS(u64)

/* Of a wide pair, its first half. */
FUNCTION u64 sort_load(SORT_GLOBAL const char *array, u64 index, u32 size)
{
    SORT_GLOBAL const char *element = array + index * size;
    return size == 1   ? *(SORT_GLOBAL const u8 *)element
           : size == 2 ? *(SORT_GLOBAL const u16 *)element
           : size == 4 ? *(SORT_GLOBAL const u32 *)element
                       : *(SORT_GLOBAL const u64 *)element;
}

FUNCTION void sort_store(SORT_GLOBAL char *array, u64 index, u32 size, u64 bits)
{
    SORT_GLOBAL char *element = array + index * size;
    if (size == 1)
        *(SORT_GLOBAL u8 *)element = (u8)bits;
    else if (size == 2)
        *(SORT_GLOBAL u16 *)element = (u16)bits;
    else if (size == 4)
        *(SORT_GLOBAL u32 *)element = (u32)bits;
    else
        *(SORT_GLOBAL u64 *)element = bits;
}

FUNCTION u64 sort_key_at(SortRule rule, SORT_GLOBAL const char *input, u64 index)
{
    u64 bits = sort_load(input, index, rule.size);
    return rule.takes_pairs && rule.size == 8 ? bits >> 32
                                              : sort_key_u64(bits, rule.sign, rule.infinity);
}

/* Gives the input's element `from`, which lies at `position` in its line, the place `to`. */
FUNCTION void sort_give(SortRule rule, SORT_GLOBAL char *output, u64 to,
                        SORT_GLOBAL const char *input, u64 from, u64 position)
{
    if (rule.takes_pairs)
        position =
            rule.size == 8 ? (u32)sort_load(input, from, 8) : sort_load(input, 2 * from + 1, 8);
    if (rule.gives == SORT_VALUES) {
        sort_store(output, to, rule.size, sort_load(input, from, rule.size));
    } else if (rule.gives == SORT_POSITIONS) {
        sort_store(output, to, 8, position);
    } else if (rule.result_size == 8) {
        sort_store(output, to, 8, sort_key_at(rule, input, from) << 32 | position);
    } else {
        sort_store(output, 2 * to, 8, sort_key_at(rule, input, from));
        sort_store(output, 2 * to + 1, 8, position);
    }
}
