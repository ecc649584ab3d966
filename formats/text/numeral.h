/* The quick way from plain decimal text to a number. Whatever it declines is for cell.h. */
#ifndef FORMATS_TEXT_NUMERAL_H
#define FORMATS_TEXT_NUMERAL_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* digits * 10^exponent */
typedef struct {
    uint64_t digits;
    int64_t exponent;
    bool negative;
} Numeral;

/* Within these powers of ten, any 19 digits make a normal float64. */
enum { NUMERAL_DIGITS = 19, LEAST_POWER = -307, GREATEST_POWER = 288 };

/* A power of ten is at least fraction * 2^exponent, and under (fraction + 2) * 2^exponent. The
 * fraction's top bit is set. */
typedef struct {
    uint64_t fraction;
    int exponent;
} PowerOfTen;

/* The table, to be indexed by power - LEAST_POWER. Any thread may ask. */
const PowerOfTen *powers_of_ten(void);

static inline bool is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* Appends a run of digits to `value`, eight at a time, which spares a branch on each. */
static inline const char *scan_digits(const char *text, uint64_t *value)
{
    static const uint32_t TENS[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    for (int count = 8; count == 8; text += count) {
        uint64_t word;
        memcpy(&word, text, sizeof word);
        word ^= 0x3030303030303030;
        uint64_t others = ((word + 0x7676767676767676) | word) & 0x8080808080808080;
        count = others ? __builtin_ctzll(others) / 8 : 8;
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
        word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
        *value = *value * TENS[count] + (uint32_t)(word * 10000 + (word >> 32));
    }
    return text;
}

/* Reads a number such as -1.5e3, with `mark` for the point unless that is 0. Returns what follows,
 * or NULL if there is none or it has too many digits. It may look 8 bytes past the number. */
static inline const char *numeral_scan(const char *text, char mark, Numeral *numeral)
{
    *numeral = (Numeral){.negative = *text == '-'};
    const char *first = text + (numeral->negative | (*text == '+'));
    text = scan_digits(first, &numeral->digits);
    int64_t count = text - first;
    if (*text == mark && mark) {
        const char *fraction = text + 1;
        text = scan_digits(fraction, &numeral->digits);
        numeral->exponent = fraction - text;
        count += text - fraction;
    }
    if (count == 0)
        return NULL;
    for (; count > NUMERAL_DIGITS; first++) {
        if (*first != '0' && *first != mark)
            return NULL;
        count -= *first == '0';
    }
    if ((*text | ' ') != 'e')
        return text;
    bool falls = text[1] == '-';
    const char *power = text + 1 + (falls | (text[1] == '+'));
    int64_t size = 0;
    for (text = power; is_digit(*text) && text < power + 4; text++)
        size = size * 10 + (*text - '0');
    numeral->exponent += falls ? -size : size;
    return text == power || is_digit(*text) ? NULL : text;
}

/* The nearest float64, by one multiplication, after Eisel and Lemire. False if the product is too
 * near halfway between two to tell, or the power is outside the table. */
static inline bool numeral_to_double(const Numeral *numeral, const PowerOfTen *powers,
                                     double *value)
{
    enum { SPARE_BITS = 11, HALF = 1 << (SPARE_BITS - 1), MOST_ERROR = 6, BIAS = 1023 };
    uint64_t bits = 0;
    if (numeral->digits) {
        if (numeral->exponent < LEAST_POWER || numeral->exponent > GREATEST_POWER)
            return false;
        PowerOfTen power = powers[numeral->exponent - LEAST_POWER];
        int zeros = __builtin_clzll(numeral->digits);
        uint64_t high = (uint64_t)((__uint128_t)(numeral->digits << zeros) * power.fraction >> 64);
        int slack = !(high >> 63);
        high <<= slack;
        if (HALF - high % (2 * HALF) <= MOST_ERROR)
            return false;
        /* The fraction's leading bit adds 1 to the exponent, and so does a carry from rounding. */
        int exponent = power.exponent + 127 - zeros - slack + BIAS - 1;
        bits = ((uint64_t)exponent << 52) + (high >> SPARE_BITS) + (high / HALF & 1);
    }
    bits |= (uint64_t)numeral->negative << 63;
    memcpy(value, &bits, sizeof bits);
    return true;
}

#endif
