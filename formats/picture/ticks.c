#include "formats/picture/ticks.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void add_tick(Ticks *ticks, double value)
{
    char *label = ticks->label[ticks->count];
    ticks->value[ticks->count++] = value;
    if (value == trunc(value) && fabs(value) < 1e12)
        snprintf(label, DECIMAL_CAPACITY, "%.0f", value + 0.0);
    else
        decimal_format(label, DTYPE_FLOAT64, &value);
}

/* By way of text, since 3 * 0.1 is not 0.3. */
static double decimal_value(double digits, int exponent)
{
    char text[DECIMAL_CAPACITY];
    snprintf(text, sizeof text, "%.0fe%d", digits, exponent);
    return strtod(text, NULL);
}

Ticks ticks_within(ValueRange range, bool whole)
{
    Ticks ticks = {0};
    double least_step = range.high / (MOST_TICKS - 1) - range.low / (MOST_TICKS - 1);
    least_step = whole ? fmax(least_step, 1) : least_step;
    /* So narrow a range holds no round numbers. */
    if (least_step < fmax(1e-14 * fabs(range.high), DBL_MIN)) {
        add_tick(&ticks, range.low);
        if (range.high > range.low)
            add_tick(&ticks, range.high);
        return ticks;
    }
    int exponent = (int)floor(log10(least_step));
    double leading = least_step / decimal_value(1, exponent);
    double digit = leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10;
    double first = floor(range.low / decimal_value(digit, exponent));
    for (int i = 0; i <= MOST_TICKS && ticks.count < MOST_TICKS; i++) {
        double value = decimal_value((first + i) * digit, exponent);
        if (value >= range.low && value <= range.high)
            add_tick(&ticks, value);
    }
    return ticks;
}
