#include "pipeline/faults.h"

bool fail_for_fault(const Plan *plan, const Box *box, const Outcome *outcome, Error *error)
{
    Text what = {0};
    text_add(&what, "the result");
    for (int i = 0; i < plan->sources; i++)
        text_printf(&what, " %s %s", i ? "and" : "from", plan->source[i]->label);
    if (box->size.rank > 0)
        text_printf(&what, " at index %s", box_index_text(box, outcome->fault_position).text);
    const char *place = text_string(&what);
    const char *dtype = dtype_name(plan->result.dtype);
    if (outcome->fault == FAULT_NAN_TO_INTEGER)
        error_set(error, ERROR_DATA, "%s is NaN, which %s cannot hold; choose a float --dtype",
                  place, dtype);
    else if (outcome->fault == FAULT_INTERMEDIATE)
        error_set(error, ERROR_DATA,
                  "%s needs an integer of over 64 bits on the way; use --dtype float64", place);
    else if (plan->work.program[plan->work.programs - 1].overflow == OVERFLOW_WRAP)
        error_set(
            error, ERROR_DATA,
            "%s is infinite and cannot wrap into %s; use a float --dtype, or --overflow saturate",
            place, dtype);
    else
        error_set(error, ERROR_DATA,
                  "%s does not fit %s; use a wider or signed --dtype, or --overflow wrap|saturate",
                  place, dtype);
    text_free(&what);
    return false;
}
