#include "formats/metadata/pair_verdict.h"

#include <math.h>
#include <string.h>

bool pair_warn_unchecked(const Pairing *pairing, const char *name, Error *error)
{
    return error->kind == ERROR_DATA &&
           warnings_add(pairing->warnings, error, "%s, so %s cannot be checked; or " BY_POSITION,
                        error->message, name);
}

static void add_flip(Text *out, const Pair *pair)
{
    const Dimension *second = pair->dimension[1];
    if (pair->is_pattern) {
        text_add(out, "convert that file with a slice that flips it");
        return;
    }
    text_add(out, "flip one, as the slice [");
    for (const Dimension *before = metadata_all_dimensions(second->owner);
         before < metadata_stored_dimension(second->owner, second->stored_axis); before++)
        text_add(out, ":, ");
    text_add(out, "::-1] does");
}

/* What the slices leave may show nothing of a difference in order. */
static Relation relation_of(const Comparison *comparison)
{
    return comparison->sliced == COORDINATES_DIFFERENT ? comparison->stored : comparison->sliced;
}

static void add_advice(Text *out, const Pair *pair, const Comparison *comparison)
{
    Relation relation = relation_of(comparison);
    if (relation == COORDINATES_MIRRORED &&
        (pair->is_pattern || comparison->sliced == COORDINATES_MIRRORED))
        add_flip(out, pair);
    else if (relation == COORDINATES_MIRRORED)
        text_add(out, "count one's indices from the other end");
    else if (relation == COORDINATES_REORDERED && comparison->is_longitude &&
             !isnan(comparison->west))
        text_printf(out,
                    pair->is_pattern ? "convert that file with the slice [%s=%.9g..%.9g]"
                                     : "give it the slice [%s=%.9g..%.9g]",
                    pair->dimension[1]->name, comparison->west, comparison->west + FULL_TURN);
    else if (relation == COORDINATES_REORDERED)
        text_add(out, "sort one like the other");
    else if (comparison->is_time)
        text_add(out, "match only files of the same times");
    else
        text_add(out, "slice or regrid them alike");
}

static bool is_suspect(const Pair *pair, const Comparison *comparison)
{
    bool may_be_other_period =
        comparison->is_time && (!pair->is_pattern || pair->dimension[0]->owner->is_stacked);
    return comparison->sliced != COORDINATES_SAME && comparison->stored != COORDINATES_SAME &&
           (comparison->stored != COORDINATES_DIFFERENT || !may_be_other_period);
}

/* `name` is what the coordinates are called on each side. */
static bool report(const Pairing *pairing, const Pair *pair, const char *const name[2],
                   const Comparison *comparison, bool refuses, Error *error)
{
    Relation relation = relation_of(comparison);
    Text line = {0};
    text_printf(&line, "%s: its %s ", pair->label[1], name[1]);
    text_add(&line, relation == COORDINATES_MIRRORED    ? "runs the other way than"
                    : relation == COORDINATES_REORDERED ? "is in another order than"
                                                        : "has other coordinates than");
    text_printf(&line, " %s in %s", strcmp(name[0], name[1]) == 0 ? "that" : name[0],
                pair->label[0]);
    const Units *units = comparison->units;
    if (comparison->units_relation != UNITS_SAME && strcmp(units[0].name, units[1].name) != 0)
        text_printf(&line, " (%s against %s)", units[1].name, units[0].name);
    text_add(&line, ", but arrays are paired by position; ");
    add_advice(&line, pair, comparison);
    text_add(&line, ", or " BY_POSITION);
    bool goes_on = line.failed ? fail_no_memory(error)
                   : refuses   ? fail(error, ERROR_DATA, "%s", line.data)
                               : warnings_add(pairing->warnings, error, "%s", line.data);
    text_free(&line);
    return goes_on;
}

bool pair_judge(const Pairing *pairing, const Pair *pair, const Comparison *comparison,
                bool *is_flagged, Error *error)
{
    if (!is_suspect(pair, comparison))
        return true;
    *is_flagged = true;
    const char *name[] = {pair->dimension[0]->name, pair->dimension[1]->name};
    bool is_reordered =
        comparison->sliced != COORDINATES_DIFFERENT && comparison->stored != COORDINATES_DIFFERENT;
    return report(pairing, pair, name, comparison,
                  is_reordered && pairing->rule == ALIGN_COORDINATES, error);
}

bool pair_judge_auxiliaries(const Pairing *pairing, const Mismatch *mismatch, bool is_pattern,
                            Error *error)
{
    if (mismatch->relation == COORDINATES_SAME)
        return true;
    Pair pair = {{mismatch->label[0], mismatch->label[1]}, {NULL, mismatch->mirrored}, is_pattern};
    const char *name[] = {mismatch->name[0], mismatch->name[1]};
    Comparison comparison = {.sliced = mismatch->relation, .stored = mismatch->relation};
    return report(pairing, &pair, name, &comparison, false, error);
}
