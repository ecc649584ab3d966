#include "formats/text/cell.h"

#include "core/float16.h"
#include "core/number.h"
#include "formats/text/numeral.h"

#include <ctype.h>
#include <fenv.h>
#include <stdlib.h>
#include <strings.h>

static const char DIGITS[] = "0123456789";

/* float64 holds every integer with so many. */
enum { SAFE_DIGITS = 15 };

/* A number's real and imaginary parts as C spells them, with room for numeral_scan to look on. */
typedef struct {
    char part[2][LONGEST_NUMBER + 16];
    bool is_complex;
} Spelling;

/* The letter case counts: Na is sodium, and may well head a column. */
static bool is_missing(const char *cell)
{
    static const char *const WORDS[] = {"NA",   "na",   "N/A",  "n/a",  "N.A.",   "n.a.",
                                        "#N/A", "#NA",  "#NV",  "#N/D", "<NA>",   "NULL",
                                        "null", "Null", "None", "\\N",  "missing"};
    for (int i = 0; !is_digit(*cell) && *cell != '-' && i < COUNT_OF(WORDS); i++)
        if (strcmp(cell, WORDS[i]) == 0)
            return true;
    return false;
}

static bool ends_word(char c)
{
    return strchr(",;|\t\r\n", c) != NULL;
}

/* Other programs spell these in small letters too. */
static bool begins_as_named_error(const char *text)
{
    static const char *const WORDS[] = {"#N/A",   "#DIV/0!", "#VALUE!", "#REF!",
                                        "#NAME?", "#NUM!",   "#NULL!",  "#GETTING_DATA"};
    for (int i = 0; i < COUNT_OF(WORDS); i++)
        if (strncasecmp(text, WORDS[i], strlen(WORDS[i])) == 0 && ends_word(text[strlen(WORDS[i])]))
            return true;
    return false;
}

bool begins_as_sheet_error(const char *text)
{
    if (*text != '#')
        return false;
    /* A column that is too narrow shows only number signs. */
    size_t length = strspn(text, "#");
    if (length >= 3)
        return text[length] && strchr(",;|\t", text[length]);
    /* Each language has its own, in capitals: #WERT!, #¡DIV/0!, #ЗНАЧ!, #N/B. */
    for (length = 1; text[length] & 0x80 || isupper((unsigned char)text[length]) ||
                     (text[length] && strchr("/0_", text[length]));)
        length++;
    char word[8] = "";
    memcpy(word, text, length < sizeof word ? length : 0);
    return (length > 3 && (text[length] == '!' || text[length] == '?')) || is_missing(word) ||
           (strchr(word, '/') && !is_digit(word[1]) && ends_word(text[length])) ||
           begins_as_named_error(text);
}

/* Copies a cell with a hyphen for each minus sign, and an apostrophe for what may only stand
 * between thousands. False if it is too long. */
static bool simplify(const char *cell, bool spaces_group, char out[LONGEST_NUMBER + 1])
{
    static const struct {
        const char *utf8;
        char plain;
    } SIGNS[] = {{"\u2212", '-'},  {"\u2013", '-'},  {"\u00a0", '\''},
                 {"\u2009", '\''}, {"\u202f", '\''}, {"\u2019", '\''}};
    int length = 0;
    for (; *cell && length < LONGEST_NUMBER; cell++) {
        char plain = (char)(*cell == ' ' && spaces_group ? '\'' : *cell);
        for (int i = 0; plain & 0x80 && i < COUNT_OF(SIGNS); i++) {
            if (strncmp(cell, SIGNS[i].utf8, strlen(SIGNS[i].utf8)) == 0) {
                plain = SIGNS[i].plain;
                cell += strlen(SIGNS[i].utf8) - 1;
            }
        }
        out[length++] = plain;
    }
    out[length] = '\0';
    return !*cell;
}

static size_t copy(const char **text, size_t length, char **out)
{
    *out = mempcpy(*out, *text, length);
    *text += length;
    return length;
}

static size_t copy_digits(const char **text, char **out)
{
    return copy(text, strspn(*text, DIGITS), out);
}

/* Copies the digits before the decimal mark, without what stands between their thousands. */
static size_t copy_whole_part(const char **text, char group, char **out)
{
    bool has_leading_zero = **text == '0';
    size_t count = copy_digits(text, out);
    char between = **text;
    if (count < 1 || count > 3 || has_leading_zero || (between != group && between != '\''))
        return count;
    while (**text == between && strspn(*text + 1, DIGITS) == 3) {
        ++*text;
        count += copy_digits(text, out);
    }
    return count;
}

static size_t word_length(const char *text)
{
    static const char *const WORDS[] = {"infinity", "inf", "nan"};
    for (int i = 0; !is_digit(*text) && i < COUNT_OF(WORDS); i++)
        if (strncasecmp(text, WORDS[i], strlen(WORDS[i])) == 0)
            return strlen(WORDS[i]);
    return 0;
}

/* Returns what follows the real number at the start of `text`, or NULL if there is none. */
static const char *spell_real(const char *text, char decimal, char group, char *out)
{
    copy(&text, *text == '-' || *text == '+', &out);
    if (!copy(&text, word_length(text), &out)) {
        const char *whole = text;
        size_t digits = copy_whole_part(&text, group, &out);
        bool is_grouped = text > whole + digits;
        if (*text == decimal) {
            text++;
            *out++ = '.';
            digits += copy_digits(&text, &out);
        }
        if (digits == 0)
            return NULL;
        /* Fortran writes 1.5D+03. */
        bool has_sign = *text && (text[1] == '-' || text[1] == '+');
        if (tolower((unsigned char)*text) == 'e' ||
            (tolower((unsigned char)*text) == 'd' && has_sign)) {
            text++;
            *out++ = 'e';
            copy(&text, has_sign, &out);
            if (!copy_digits(&text, &out) || is_grouped)
                return NULL;
        }
    }
    memset(out, 0, sizeof(uint64_t));
    return text;
}

/* Takes simplified text. A complex number is 2j, 1+2j, 1+2i, or NumPy's (1+2j). */
static bool spell(const char *text, char decimal, bool groups, Spelling *out)
{
    char group = (char)(!groups ? '\'' : decimal == '.' ? ',' : '.');
    bool is_bracketed = *text == '(';
    text = spell_real(text + is_bracketed, decimal, group, out->part[0]);
    out->is_complex = text && *text;
    if (!out->is_complex)
        return text && !is_bracketed;
    const char *units = "jJ";
    if (*text == '+' || *text == '-') {
        text = spell_real(text, decimal, group, out->part[1]);
        units = "jJi";
    } else {
        memcpy(out->part[1], out->part[0], sizeof out->part[0]);
        spell_real("0", decimal, group, out->part[0]);
    }
    return text && *text && strchr(units, *text) && strcmp(text + 1, is_bracketed ? ")" : "") == 0;
}

static bool is_rounded_integer(const char *text)
{
    Number number;
    if (strlen(text) <= SAFE_DIGITS || !number_parse(text, &number) || number.is_float)
        return false;
    return fabs(number.real) >= 0x1p64 || (uint64_t)fabs(number.real) != number.magnitude;
}

/* The traits of a short cell such as -12.5, or 0 for any other. Most are settled here. */
static unsigned plain_traits(const char *cell)
{
    const char *whole = cell + (*cell == '-');
    const char *point = NULL;
    const char *end = whole;
    for (; is_digit(*end) || (*end == '.' && !point); end++)
        point = *end == '.' ? end : point;
    if (*end || !is_digit(*whole) || (!point && end - whole > SAFE_DIGITS))
        return 0;
    bool may_group = point && point - whole <= 3 && *whole != '0' && end - point == 4;
    return !point || may_group ? CELL_NUMBER : CELL_POINT;
}

unsigned cell_traits(const char *cell, char separator)
{
    unsigned traits = plain_traits(cell);
    if (traits)
        return traits;
    if (!*cell || is_missing(cell))
        return *cell ? CELL_MISSING : CELL_EMPTY;
    char text[LONGEST_NUMBER + 1] = "";
    Spelling spelling;
    bool fits = simplify(cell, separator != ',', text);
    for (int comma = 0; fits && comma < 2; comma++)
        if (spell(text, comma ? ',' : '.', true, &spelling))
            traits |= (comma ? CELL_COMMA : CELL_POINT) | (spelling.is_complex ? CELL_COMPLEX : 0) |
                      (is_rounded_integer(spelling.part[0]) ? CELL_ROUNDED : 0);
    if (traits)
        return traits;
    /* Signs of currencies, and digits of other scripts, begin with these bytes. */
    const char *body = text + strspn(text, "+-.,(<>~=$'\"\xc2\xa3\xa5\xe2\x82\xac");
    bool is_wide_digit = strncmp(body, "\xef\xbc", 2) == 0 && (body[2] & 0xf0) == 0x90;
    return is_digit(*body) || is_wide_digit || begins_as_sheet_error(cell) ? CELL_DAMAGED : 0;
}

static double rounded_towards(const char *text, int direction)
{
    fesetround(direction);
    double value = strtod(text, NULL);
    fesetround(FE_TONEAREST);
    return value;
}

static double nearest_float(const char *text, DType dtype)
{
    Numeral numeral;
    double value;
    if (!numeral_scan(text, '.', &numeral) || !numeral_to_double(&numeral, powers_of_ten(), &value))
        value = strtod(text, NULL);
    if (dtype == DTYPE_FLOAT64)
        return value;
    /* Rounding twice goes wrong where the first lands halfway. The text then tells the side. */
    if (dtype_round(dtype, nextafter(value, -HUGE_VAL)) !=
        dtype_round(dtype, nextafter(value, HUGE_VAL))) {
        double below = rounded_towards(text, FE_DOWNWARD);
        value = below != value ? below : rounded_towards(text, FE_UPWARD);
    }
    return dtype_round(dtype, value);
}

static CellOutcome store_float(const char *text, DType dtype, void *element)
{
    double value = nearest_float(text, dtype);
    if (isinf(value) && strpbrk(text, DIGITS))
        return CELL_OUT_OF_RANGE;
    if (dtype == DTYPE_FLOAT16)
        memcpy(element, &(uint64_t){float16_bits(value)}, sizeof(uint16_t));
    else if (dtype == DTYPE_FLOAT32)
        memcpy(element, &(float){(float)value}, sizeof(float));
    else
        memcpy(element, &value, sizeof value);
    return CELL_STORED;
}

/* 12.0 and 1.2e1 are integers too, and pass through no float. */
static CellOutcome store_integer(const char *text, DType dtype, void *element)
{
    bool negative = *text == '-';
    text += negative || *text == '+';
    if (word_length(text))
        return tolower((unsigned char)*text) == 'n' ? CELL_NO_VALUE : CELL_OUT_OF_RANGE;
    const char *end = text + strcspn(text, "e");
    int64_t power = *end ? strtoll(end + 1, NULL, 10) : 0;
    int64_t places =
        (int64_t)strspn(text, DIGITS) + clamp64(power, -2 * LONGEST_NUMBER, 2 * LONGEST_NUMBER);
    uint64_t size = 0;
    for (; text < end || places > 0; places--) {
        text += *text == '.';
        unsigned digit = text < end ? (unsigned)(*text++ - '0') : 0;
        if (places <= 0 && digit)
            return CELL_NOT_WHOLE;
        if (places > 0 &&
            (__builtin_mul_overflow(size, 10, &size) || __builtin_add_overflow(size, digit, &size)))
            return CELL_OUT_OF_RANGE;
    }
    if (size > (negative ? -(uint64_t)dtype_min(dtype) : dtype_max(dtype)))
        return CELL_OUT_OF_RANGE;
    memcpy(element, &(uint64_t){negative ? -size : size}, (size_t)dtype_size(dtype));
    return CELL_STORED;
}

static CellOutcome spell_cell(const char *cell, const Dialect *dialect, Spelling *spelling)
{
    char text[LONGEST_NUMBER + 1] = "";
    bool spaces_group = dialect->decimal == ',' || strchr(";\n", dialect->separator);
    if (!simplify(!*cell || is_missing(cell) ? "nan" : cell, spaces_group, text))
        return CELL_NO_NUMBER;
    if (dialect->decimal && spell(text, dialect->decimal, dialect->groups, spelling))
        return CELL_STORED;
    bool with_point = spell(text, '.', true, spelling);
    bool with_comma = spell(text, ',', true, spelling);
    if (!with_point && !with_comma)
        return CELL_NO_NUMBER;
    if (dialect->decimal || (with_point && with_comma && strpbrk(text, ".,")))
        return CELL_DOUBTFUL_MARK;
    spell(text, with_point ? '.' : ',', true, spelling);
    return CELL_STORED;
}

CellOutcome cell_store(const char *cell, const Dialect *dialect, DType dtype, void *element)
{
    Spelling spelling;
    CellOutcome outcome = spell_cell(cell, dialect, &spelling);
    if (outcome != CELL_STORED)
        return outcome;
    if (spelling.is_complex && !dtype_is_complex(dtype))
        return CELL_NOT_REAL;
    DType part = dtype_part(dtype);
    if (!dtype_is_float(part))
        return store_integer(spelling.part[0], dtype, element);
    memset(element, 0, (size_t)dtype_size(dtype));
    outcome = store_float(spelling.part[0], part, element);
    return outcome == CELL_STORED && spelling.is_complex
               ? store_float(spelling.part[1], part, (char *)element + dtype_size(part))
               : outcome;
}
