#include "formats/cf/units.h"

#include "core/sizes.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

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
    {"", "week", 7 * 86400, DURATION},
    {"", "common_year", 365 * 86400, DURATION},
    {"", "mon month", 1, MONTHS},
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
                (unit->quantity == DURATION &&
                 is_listed(text, singular, PREFIXES[i].symbol, "sec", strncmp) &&
                 unit->size == 1) ||
                is_listed(text, singular, PREFIXES[i].word, unit->words, compare_words))
                return (Unit){.size = PREFIXES[i].size * unit->size, .quantity = unit->quantity};
    return (Unit){.quantity = UNKNOWN};
}

static const char ABSOLUTE_DAYS[] = "day as %Y%m%d.%f";

/* Where the unit of a time ends, or else the text. Sets `epoch` to what follows, or to NULL. */
static const char *find_epoch(const Units *units, const char **epoch)
{
    static const char *const WORDS[] = {" since ", " after ", " from ", " ref "};
    for (int i = 0; i < COUNT_OF(WORDS); i++) {
        const char *word = strcasestr(units->name, WORDS[i]);
        *epoch = word ? word + strlen(WORDS[i]) : NULL;
        /* "km from the coast" is no time. */
        if (word && (i == 0 || date_parse(*epoch, &(WrittenDate){0})))
            return word;
    }
    *epoch = NULL;
    return strchr(units->name, '\0');
}

static Unit unit_of(const Units *units)
{
    return look_up(units->name, find_epoch(units, &(const char *){NULL}));
}

bool units_are_dates(const Units *units)
{
    const char *epoch;
    const char *word = find_epoch(units, &epoch);
    if (!epoch)
        return strcmp(units->name, ABSOLUTE_DAYS) == 0;
    Quantity quantity = unit_of(units).quantity;
    return quantity == DURATION || quantity == MONTHS || strcasestr(word, " since ") == word;
}

bool units_are_durations(const Units *units)
{
    return !units_are_dates(units) && unit_of(units).quantity == DURATION;
}

bool units_read_times(const Units *units, TimeScale *scale)
{
    const char *epoch;
    Unit unit = look_up(units->name, find_epoch(units, &epoch));
    Calendar calendar = calendar_named(units->calendar);
    *scale = (TimeScale){calendar, SPELLS_DAYS, .unit = DAY_SECONDS, .is_single = units->is_single};
    if (calendar == CALENDAR_UNKNOWN || !epoch)
        return calendar != CALENDAR_UNKNOWN && units_are_dates(units);
    if ((unit.quantity != DURATION && unit.quantity != MONTHS) || !date_parse(epoch, &scale->epoch))
        return false;
    Date *date = &scale->epoch.date;
    /* These two count the years before 1 as historians do. */
    date->year += date->year < 0 && (calendar == CALENDAR_STANDARD || calendar == CALENDAR_JULIAN);
    scale->counting = unit.quantity == MONTHS ? COUNTS_MONTHS : COUNTS_SECONDS;
    scale->unit = unit.size;
    scale->origin = date_start(&scale->epoch, calendar);
    return calendar_has(calendar, (Date){date->year, date->month, .day = date->day});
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

/* The sizes of mbar and hPa are rounded differently. */
static bool are_alike(long double size, long double other)
{
    return fabsl(size / other - 1) < 1e-12L;
}

static UnitsRelation relate_times(const Units *from, const Units *to, Conversion *conversion)
{
    TimeScale own;
    TimeScale other;
    if (!units_read_times(from, &own) || !units_read_times(to, &other) ||
        calendars_agree_from(own.calendar, other.calendar) == HUGE_VALL)
        return UNITS_UNKNOWN;
    if (own.counting == other.counting && are_alike(own.unit, other.unit) &&
        own.origin == other.origin)
        return UNITS_SAME;
    /* An instant would round the finest units, which need no help from the calendar. */
    bool is_fine = own.unit < 1 && own.counting == COUNTS_SECONDS && other.counting == own.counting;
    *conversion = (Conversion){own.unit / other.unit, (own.origin - other.origin) / other.unit,
                               !is_fine, own, other};
    return UNITS_CONVERTIBLE;
}

static UnitsRelation relate(const Units *from, const Units *to, Conversion *conversion)
{
    if (!from->name[0] || !to->name[0] ||
        (strcmp(from->name, to->name) == 0 && calendars_are_same(from->calendar, to->calendar)))
        return UNITS_SAME;
    if (units_are_dates(from) || units_are_dates(to))
        return relate_times(from, to, conversion);
    Unit own = unit_of(from);
    Unit other = unit_of(to);
    if (own.quantity == UNKNOWN || other.quantity == UNKNOWN)
        return UNITS_UNKNOWN;
    if (own.quantity != other.quantity)
        return UNITS_UNLIKE;
    if (are_alike(own.size, other.size))
        return UNITS_SAME;
    conversion->factor = own.size / other.size;
    return UNITS_CONVERTIBLE;
}

UnitsRelation units_compare(const Units *from, const Units *to, Conversion *conversion)
{
    Conversion found = {.factor = 1};
    UnitsRelation relation = relate(from, to, &found);
    if (conversion)
        *conversion = found;
    return relation;
}

long double units_convert(const Conversion *conversion, long double value)
{
    return conversion->rebases ? time_value(&conversion->to, time_instant(&conversion->from, value))
                               : value * conversion->factor + conversion->offset;
}

bool units_convert_nothing(const Conversion *conversion)
{
    return !conversion->rebases && conversion->factor == 1 && conversion->offset == 0;
}
