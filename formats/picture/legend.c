#include "formats/picture/legend.h"

#include <math.h>
#include <stdio.h>

RangeText range_text(ValueRange range, const char *separator)
{
    char low[DECIMAL_CAPACITY];
    char high[DECIMAL_CAPACITY];
    decimal_format(low, DTYPE_FLOAT64, &range.low);
    decimal_format(high, DTYPE_FLOAT64, &range.high);
    RangeText both;
    snprintf(both.text, sizeof both.text, "%s%s%s", low, separator, high);
    return both;
}

double range_fraction(ValueRange range, double value)
{
    if (value < range.low || value > range.high)
        return value > range.high;
    double span = range.high - range.low;
    if (isinf(span))
        return (value / 2 - range.low / 2) / (range.high / 2 - range.low / 2);
    return span > 0 ? (value - range.low) / span : 0.5;
}
