#include "formats/cf/units.h"

#include "core/sizes.h"
#include "formats/cf/epochs.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

typedef enum {
    UNKNOWN,
    LENGTH,
    PRESSURE,
    DURATION,
    MONTHS, /* which have no one length */
    ANGLE,
    ENERGY,
    FREQUENCY,
    KELVIN,
    CELSIUS,
} Quantity;

/* Symbols count as they are spelt; words in any letter case, and in the plural too. */
typedef struct {
    const char *symbols, *words;
    long double size;
    Quantity quantity;
} Unit;

#define EAST "degree_east degrees_east degree_e degrees_e degreee degreese"
#define NORTH "degree_north degrees_north degree_n degrees_n degreen degreesn"

static const Unit UNITS[] = {
    {"m", "meter metre", 1, LENGTH},
    {"Å", "angstrom", 1e-10L, LENGTH},
    {"ft", "foot feet", 0.3048L, LENGTH},
    {"Pa", "pascal", 1, PRESSURE},
    {"bar", "bar", 1e5L, PRESSURE},
    {"mb", "", 100, PRESSURE},
    {"s", "sec second", 1, DURATION},
    {"", "min minute", 60, DURATION},
    {"h", "hr hour", 3600, DURATION},
    {"d", "day", 86400, DURATION},
    {"", "month", 1, MONTHS},
    {"", "yr year", 12, MONTHS},
    {"°", "deg degree " EAST " " NORTH, 1, ANGLE},
    {"rad", "radian", 180 / M_PIl, ANGLE},
    {"eV", "electronvolt", 1, ENERGY},
    {"Hz", "hertz", 1, FREQUENCY},
    {"K", "kelvin degk deg_k degree_k degrees_k degreek degree_kelvin degrees_kelvin", 1, KELVIN},
    {"°C", "celsius degc deg_c degree_c degrees_c degreec degree_celsius degrees_celsius", 1,
     CELSIUS},
};

static const struct {
    const char *symbol, *word;
    long double size;
} PREFIXES[] = {
    {"", "", 1},           {"G", "giga", 1e9L},   {"M", "mega", 1e6L},   {"k", "kilo", 1e3L},
    {"h", "hecto", 1e2L},  {"d", "deci", 1e-1L},  {"c", "centi", 1e-2L}, {"m", "milli", 1e-3L},
    {"u", "micro", 1e-6L}, {"µ", "micro", 1e-6L}, {"n", "nano", 1e-9L},
};

typedef int Comparer(const char *a, const char *b, size_t length);

/* As strncasecmp for equality, but a space in the text counts as an underscore. */
static int compare_words(const char *text, const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if ((text[i] == ' ' ? '_' : tolower((unsigned char)text[i])) != word[i])
            return 1;
    return 0;
}

/* Whether the first `length` bytes of `text` are the prefix and one of the list's words. */
static bool is_listed(const char *text, size_t length, const char *prefix, const char *list,
                      Comparer *compare)
{
    size_t start = strlen(prefix);
    if (length <= start || compare(text, prefix, start) != 0)
        return false;
    for (size_t own; (own = strcspn(list, " ")) > 0; list += own + (list[own] == ' '))
        if (own == length - start && compare(text + start, list, own) == 0)
            return true;
    return false;
}

/* Of the text before `end`. */
static Unit look_up(const char *text, const char *end)
{
    text += strspn(text, " ");
    while (end > text && end[-1] == ' ')
        end--;
    size_t length = end > text ? (size_t)(end - text) : 0;
    size_t singular = length - (length > 0 && strchr("sS", text[length - 1]));
    for (int i = 0; i < COUNT_OF(PREFIXES); i++)
        for (const Unit *unit = UNITS; unit < UNITS + COUNT_OF(UNITS); unit++)
            if (is_listed(text, length, PREFIXES[i].symbol, unit->symbols, strncmp) ||
                is_listed(text, length, PREFIXES[i].word, unit->words, compare_words) ||
                is_listed(text, singular, PREFIXES[i].word, unit->words, compare_words))
                return (Unit){.size = PREFIXES[i].size * unit->size, .quantity = unit->quantity};
    return (Unit){.quantity = UNKNOWN};
}

static const char SINCE[] = " since ";

bool units_are_dates(const Units *units)
{
    return strcasestr(units->name, SINCE) != NULL;
}

static Unit unit_of(const Units *units)
{
    const char *since = strcasestr(units->name, SINCE);
    return look_up(units->name, since ? since : strchr(units->name, '\0'));
}

bool units_are_degrees(const Units *units)
{
    Unit unit = unit_of(units);
    return unit.quantity == ANGLE && unit.size == 1;
}

bool units_are_longitudes(const Units *units)
{
    return is_listed(units->name, strlen(units->name), "", EAST, compare_words);
}

bool units_are_latitudes(const Units *units)
{
    return is_listed(units->name, strlen(units->name), "", NORTH, compare_words);
}

static Epoch epoch_of(const Units *units)
{
    return (Epoch){strcasestr(units->name, SINCE) + strlen(SINCE), units->calendar};
}

static UnitsRelation relate(const Units *from, const Units *to, Conversion *conversion)
{
    bool are_dates = units_are_dates(from);
    if (!from->name[0] || !to->name[0] ||
        (strcmp(from->name, to->name) == 0 && calendars_are_same(from->calendar, to->calendar)))
        return UNITS_SAME;
    Unit own = unit_of(from);
    Unit other = unit_of(to);
    if (own.quantity == UNKNOWN || other.quantity == UNKNOWN || are_dates != units_are_dates(to))
        return UNITS_UNKNOWN;
    if (own.quantity != other.quantity)
        return UNITS_UNLIKE;
    long double seconds = 0;
    if (are_dates && !(epochs_subtract(epoch_of(from), epoch_of(to), &seconds) &&
                       (own.quantity == DURATION || seconds == 0)))
        return UNITS_UNKNOWN;
    /* The sizes of mbar and hPa are rounded differently. */
    if (fabsl(own.size / other.size - 1) < 1e-12L && seconds == 0)
        return UNITS_SAME;
    *conversion = (Conversion){own.size / other.size, seconds / other.size};
    return UNITS_CONVERTIBLE;
}

UnitsRelation units_compare(const Units *from, const Units *to, Conversion *conversion)
{
    Conversion found = {1, 0};
    UnitsRelation relation = relate(from, to, &found);
    if (conversion)
        *conversion = found;
    return relation;
}
