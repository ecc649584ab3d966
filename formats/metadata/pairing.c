#include "formats/metadata/pairing.h"

#include "formats/metadata/climatology.h"
#include "formats/metadata/pair_verdict.h"

#include <string.h>

static bool check_dimensions(const Pairing *pairing, const Dimension *a, const Dimension *b,
                             bool *is_flagged, Error *error)
{
    Pair pair = {{a->owner->label, b->owner->label}, {a, b}, false};
    Comparison comparison;
    return dimensions_compare(a, b, pairing->memory, &comparison, error)
               ? pair_judge(pairing, &pair, &comparison, is_flagged, error)
               : pair_warn_unchecked(pairing, b->name, error);
}

static const Dimension *first_with_coordinates(const Axis *axis)
{
    for (int i = 0; i < axis->dimensions && !axis->lost_coordinates; i++)
        if (axis->dimension[i]->has_coordinates)
            return axis->dimension[i];
    return NULL;
}

static bool check_steps(const Pairing *pairing, const Dimension *dates, const Dimension *steps,
                        const int64_t *index, StepMatch *match, Error *error)
{
    /* Whatever wants coordinates that cannot be read tells of that. */
    if (!climatology_match(dates, steps, index, pairing->memory, match, error))
        return error->kind == ERROR_DATA;
    return !match->differs ||
           warnings_add(pairing->warnings, error,
                        "%s: its %s %s meets %s %s of %s, since arrays are %s by position; %s, "
                        "or " BY_POSITION,
                        dates->owner->label, dates->name, match->date.text,
                        DATE_PART_NAMES[match->part], match->step.text, steps->owner->label,
                        index ? "indexed" : "paired",
                        index ? "count the index from 0 at its first step"
                              : "pick each date's own step with an array of indices");
}

static bool check_axis(const Pairing *pairing, const Axis *a, const Axis *b, bool *is_flagged,
                       Error *error)
{
    const Dimension *first = first_with_coordinates(a);
    const Dimension *second = first_with_coordinates(b);
    if (pairing->rule == ALIGN_POSITION || !first || !second || a->extent != b->extent ||
        a->extent == 0)
        return true;
    /* Then they have been compared where they first met. */
    for (int i = 0; i < a->dimensions; i++)
        if (a->dimension[i] == second)
            return true;
    bool differ = false;
    StepMatch match = {.part = PART_COUNT};
    bool goes_on = check_dimensions(pairing, first, second, &differ, error) &&
                   (differ || check_steps(pairing, first, second, NULL, &match, error)) &&
                   (differ || match.part != PART_COUNT ||
                    check_steps(pairing, second, first, NULL, &match, error));
    *is_flagged |= differ;
    return goes_on;
}

bool pairing_check_lookup(const Pairing *pairing, const Axes *table, int axis, const Axes *indexes,
                          const int64_t *index, Error *error)
{
    const Dimension *steps = first_with_coordinates(&table->axis[axis]);
    const Dimension *dates = NULL;
    int long_axes = 0;
    for (const Axis *own = indexes->axis; own < indexes->axis + indexes->rank; own++) {
        long_axes += own->extent != 1;
        dates = own->extent > 1 ? first_with_coordinates(own) : dates;
    }
    /* Dates that pick from their own axis sort or resample it. */
    if (pairing->rule == ALIGN_POSITION || !steps || !dates || long_axes != 1 ||
        dates->owner == steps->owner)
        return true;
    StepMatch match;
    return check_steps(pairing, dates, steps, index, &match, error) &&
           (match.part == PART_COUNT || table->rank == 1 || indexes->rank == 1 ||
            warnings_add(pairing->warnings, error,
                         "%s: an index with %d axes puts them all in the place of its %s; put "
                         "ravel() around the index, or " BY_POSITION,
                         steps->owner->label, indexes->rank, steps->name));
}

bool pairing_check_axis(const Pairing *pairing, const Axis *a, const Axis *b, Error *error)
{
    return check_axis(pairing, a, b, &(bool){false}, error);
}

bool pairing_check_broadcast(const Pairing *pairing, const Axes *a, const Axes *b, Error *error)
{
    bool is_flagged = false;
    for (int back = 1; back <= a->rank && back <= b->rank; back++)
        if (!check_axis(pairing, &a->axis[a->rank - back], &b->axis[b->rank - back], &is_flagged,
                        error))
            return false;
    Mismatch mismatch;
    return is_flagged || pairing->rule == ALIGN_POSITION ||
           (auxiliaries_compare(a, b, pairing->memory, &mismatch, error)
                ? pair_judge_auxiliaries(pairing, &mismatch, false, error)
                : pair_warn_unchecked(pairing, "the grid", error));
}

static bool is_single(const Dimension *dimension)
{
    return dimension->has_coordinates && dimension->taken.count == 1;
}

bool pairing_check_indexed(const Pairing *pairing, const Metadata *a, const Metadata *b,
                           Error *error)
{
    for (int i = 0; a && b && pairing->rule != ALIGN_POSITION && i < MAX_RANK; i++) {
        const Dimension *first = &metadata_all_dimensions(a)[i];
        for (int j = 0; is_single(first) && j < MAX_RANK; j++) {
            const Dimension *second = &metadata_all_dimensions(b)[j];
            if (is_single(second) && strcmp(first->name, second->name) == 0 &&
                (dimension_is_dropped(first) || dimension_is_dropped(second)) &&
                !check_dimensions(pairing, first, second, &(bool){false}, error))
                return false;
        }
    }
    return true;
}
