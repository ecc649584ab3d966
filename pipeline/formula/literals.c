#include "pipeline/formula/literals.h"

#include "core/sizes.h"

#include <ctype.h>

__extension__ typedef __int128 i128;
__extension__ typedef unsigned __int128 u128;

enum { LONGEST_NUMBER = 400 };

static Literal from_integer(i128 integer)
{
    return (Literal){.real = (double)integer,
                     .integer = make_wide((u64)integer, (i64)(integer >> 64))};
}

static i128 integer_of(const Literal *literal)
{
    return (i128)((u128)literal->integer.high << 64 | literal->integer.low);
}

static bool parse_integer(const char *digits, int base, Literal *literal)
{
    static const char DIGITS[] = "0123456789abcdef";
    i128 integer = 0;
    for (const char *next = digits; *next; next++) {
        const char *digit = memchr(DIGITS, tolower((unsigned char)*next), (size_t)base);
        if (!digit || __builtin_mul_overflow(integer, base, &integer) ||
            __builtin_add_overflow(integer, digit - DIGITS, &integer))
            return false;
    }
    *literal = from_integer(integer);
    return *digits != '\0';
}

static bool parse(const char *word, Literal *literal)
{
    static const int BASE[] = {['b'] = 2, ['o'] = 8, ['x'] = 16, ['z'] = 0};
    int base = word[0] == '0' && isalpha((unsigned char)word[1]) ? BASE[tolower(word[1])] : 0;
    if (base || !strpbrk(word, ".eEjJ"))
        return parse_integer(base ? word + 2 : word, base ? base : 10, literal);
    Number number = {0};
    bool is_number = number_parse_complex(word, &number);
    *literal = literal_from_number(number);
    return is_number;
}

int literal_read(const char *text, Literal *literal, Error *error)
{
    char word[LONGEST_NUMBER + 1] = "";
    int kept = 0;
    int length = 0;
    bool is_hexadecimal = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
    for (; kept < LONGEST_NUMBER && text[length]; length++) {
        char next = text[length];
        bool is_exponent_sign = (next == '+' || next == '-') && !is_hexadecimal &&
                                tolower((unsigned char)text[length - 1]) == 'e';
        if (!isalnum((unsigned char)next) && next != '.' && next != '_' && !is_exponent_sign)
            break;
        if (next != '_')
            word[kept++] = next;
    }
    if (kept < LONGEST_NUMBER && parse(word, literal))
        return length;
    error_set(error, ERROR_USAGE,
              "'%.40s' is not a number, or is too large for an integer or a float", word);
    return 0;
}

static bool integer_power(i128 base, i128 exponent, i128 *result)
{
    for (*result = 1; exponent > 0; exponent >>= 1)
        if ((exponent & 1 && __builtin_mul_overflow(*result, base, result)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return false;
    return true;
}

static bool divide_integers(bool wants_quotient, i128 a, i128 b, i128 *result)
{
    if (b == 0 || b == -1) {
        *result = 0;
        return b != 0 && (!wants_quotient || !__builtin_sub_overflow(0, a, result));
    }
    bool adjusts = a % b != 0 && (a < 0) != (b < 0);
    *result = wants_quotient ? a / b - adjusts : a % b + (adjusts ? b : 0);
    return true;
}

static bool on_integers(const char *name, i128 a, i128 b, i128 *result)
{
    if (strcmp(name, "+") == 0)
        return !__builtin_add_overflow(a, b, result);
    if (strcmp(name, "-") == 0)
        return !__builtin_sub_overflow(a, b, result);
    if (strcmp(name, "*") == 0)
        return !__builtin_mul_overflow(a, b, result);
    if (strcmp(name, "**") == 0)
        return integer_power(a, b, result);
    if (strcmp(name, "<<") == 0)
        return b >= 0 && integer_power(2, b, result) && !__builtin_mul_overflow(a, *result, result);
    if (strcmp(name, "//") == 0 || strcmp(name, "%") == 0)
        return divide_integers(name[0] == '/', a, b, result);
    if (strcmp(name, ">>") == 0 && b >= 0) {
        *result = a >> (b < 127 ? b : 127);
        return true;
    }
    *result = name[0] == '&' ? a & b : name[0] == '|' ? a | b : a ^ b;
    return strchr("&|^", name[0]) != NULL;
}

static bool on_floats(const char *name, double a, double b, double *result)
{
    static const struct {
        const char *name;
        f64 (*apply)(Check *check, f64 a, f64 b);
    } TABLE[] = {{"+", add_f64},  {"-", subtract_f64},      {"*", multiply_f64}, {"/", divide_f64},
                 {"**", pow_f64}, {"//", floor_divide_f64}, {"%", remainder_f64}};
    for (int i = 0; i < COUNT_OF(TABLE); i++) {
        if (strcmp(name, TABLE[i].name) == 0) {
            *result = TABLE[i].apply(&(Check){0}, a, b);
            return true;
        }
    }
    return false;
}

static bool apply_unary(const char *name, const Literal *a, Literal *result)
{
    *result = *a;
    if (a->is_float) {
        result->real = name[0] == '-' ? -a->real : a->real;
        return name[0] == '-' || name[0] == '+';
    }
    Literal first = from_integer(name[0] == '~' ? -1 : 0);
    return strchr("+-~", name[0]) && literal_apply(name[0] == '+' ? "+" : "-", &first, a, result);
}

bool literal_apply(const char *name, const Literal *a, const Literal *b, Literal *result)
{
    if (a->is_complex || (b && b->is_complex))
        return false;
    if (!b)
        return apply_unary(name, a, result);
    *result = (Literal){.is_float = true};
    if (a->is_float || b->is_float || strcmp(name, "/") == 0 ||
        (strcmp(name, "**") == 0 && b->real < 0))
        return on_floats(name, a->real, b->real, &result->real);
    i128 integer = 0;
    if (!on_integers(name, integer_of(a), integer_of(b), &integer))
        return false;
    *result = from_integer(integer);
    return true;
}
