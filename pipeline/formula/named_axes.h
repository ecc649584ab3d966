/* For a formula that runs on many variables: the axes that it names, and doing without those that
 * one variable lacks. */
#ifndef PIPELINE_FORMULA_NAMED_AXES_H
#define PIPELINE_FORMULA_NAMED_AXES_H

#include "pipeline/formula/syntax.h"

typedef struct {
    enum { AXIS_BY_NAME, AXIS_BY_NUMBER, AXIS_OF_DATES } kind;
    const char *name; /* borrowed, and not terminated; by= may follow it with a dot and a part */
    int length;
    int number;
} NamedAxis;

/* Adds a NamedAxis for each that is written out in axis=, axes=, by= or every=; or if there
 * is none, in coord(). */
void syntax_add_named_axes(const Syntax *syntax, Text *axes);

/* The dimension that an axis's number has meant at one place in a job. Long names are cut. */
typedef struct {
    int column, number;
    char name[64];
    char other[64]; /* that it has also meant, or empty */
} NumberedAxis;

/* Notes a use in a text of those. A name that is NULL or empty counts for nothing. */
void numbered_axes_add(Text *axes, int column, int number, const char *name);

/* For a graph whose rules have a BatchMember. Takes the names that its array lacks out of the
 * call's axes, along with the values that go with them. Sets `is_idle` if no axis is left. False if
 * memory ran out. */
bool call_drop_absent_axes(Call *call, bool *is_idle);

#endif
