#include "cmd/figures.h"

#include "core/decimal.h"

#include <string.h>

void figures_name(Figures *figures, const char *name)
{
    if (figures->json)
        text_printf(&figures->out, "%s\"%s\": ", figures->count ? ", " : "{", name);
    else
        text_printf(&figures->out, "%s%s ", figures->count ? "\n" : "", name);
    figures->count++;
}

void figures_add_number(Figures *figures, const char *number)
{
    const char *quote = figures->json && strchr(number, 'n') ? "\"" : "";
    text_printf(&figures->out, "%s%s%s", quote, number, quote);
}

void figures_add_real(Figures *figures, double real)
{
    char text[DECIMAL_CAPACITY];
    decimal_format(text, DTYPE_FLOAT64, &real);
    figures_add_number(figures, text);
}

void figures_end(Figures *figures)
{
    text_add(&figures->out, figures->json ? "}\n" : "\n");
}
