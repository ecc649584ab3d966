/* Looks the columns of a layout up by their names. */
#include "core/sizes.h"
#include "formats/text/fields.h"
#include "formats/text/layout.h"

#include <inttypes.h>
#include <strings.h>

enum { MOST_LISTED_NAMES = 12 };

const char *layout_column_name(const Layout *layout, int64_t column)
{
    const char *name = text_string(&layout->names);
    for (; layout->names.length > 0 && column > 0; column--)
        name = next_field(name);
    return name;
}

static bool fail_no_column(const Layout *layout, const char *name, const char *label, Error *error)
{
    if (layout->names.length == 0)
        return fail(error, ERROR_NOT_FOUND,
                    "%s: no header names its columns; take one with a slice such as [:, 0], or "
                    "give header=1 if the first line has the names",
                    label);
    error_set(error, ERROR_NOT_FOUND, "%s: has no column '%s'; it has", label, name);
    for (int64_t column = 0; column < min64(layout->columns, MOST_LISTED_NAMES); column++)
        error_set(error, ERROR_NOT_FOUND, "%s%s '%.60s'", error->message, column ? "," : "",
                  layout_column_name(layout, column));
    return fail(error, ERROR_NOT_FOUND, "%s%s", error->message,
                layout->columns > MOST_LISTED_NAMES ? " and more, which info lists" : "");
}

bool layout_find_column(const Layout *layout, const char *name, const char *label, int64_t *column,
                        Error *error)
{
    const char *names = text_string(&layout->names);
    for (int folds = 0; folds < 2; folds++) {
        for (const char *own = names; own < names + layout->names.length;) {
            int matches = 0;
            for (int64_t i = 0; i < layout->columns; i++, own = next_field(own)) {
                bool is_match = (folds ? strcasecmp : strcmp)(own, name) == 0;
                *column = is_match ? i : *column;
                matches += is_match;
            }
            if (matches > 0)
                return matches == 1 || fail(error, ERROR_DATA,
                                            "%s: %d columns have that name; take one with a slice "
                                            "such as [:, %" PRId64 "]",
                                            label, matches, *column);
        }
    }
    return fail_no_column(layout, name, label, error);
}
