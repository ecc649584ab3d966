#include "pipeline/run/faults.h"

static void add_place(Text *out, const Fault *fault)
{
    const char *usual = program_folds(fault->program) ? "a value" : "the result";
    usual = fault->kind == FAULT_LABEL || fault->kind == FAULT_INDEX ? "a value" : usual;
    text_add(out, fault->program->subject ? fault->program->subject : usual);
    int named = 0;
    for (int i = 0; fault->plan && i < fault->plan->sources; i++)
        if (!fault->plan->source[i]->is_scratch)
            text_printf(out, " %s %s", named++ ? "and" : "from", fault->plan->source[i]->label);
    if (fault->box && fault->box->size.rank > 0)
        text_printf(out, " at index %s", box_index_text(fault->box, fault->position).text);
}

/* A program does not say which of its conversions failed, so all that could have are listed. */
static void add_targets(Text *out, const Program *program, bool integers_only)
{
    int count = 0;
    for (DType dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++)
        if (program->targets >> dtype & 1 && !(integers_only && dtype_is_float(dtype_part(dtype))))
            text_printf(out, "%s%s", count++ ? " or " : "", dtype_name(dtype));
}

static void add_cause(Text *out, const Fault *fault)
{
    static const char *const CAUSES[FAULT_KINDS] = {
        [FAULT_INTERMEDIATE] = "needs an integer of over 64 bits on the way; use --dtype float64, "
                               "or in a formula float64(x)",
        [FAULT_DIVISION_BY_ZERO] = "is an integer division by zero; divide floats, or by "
                                   "where(b == 0, 1, b)",
        [FAULT_NEGATIVE_COUNT] = "has a negative integer exponent or shift; use a float base",
        [FAULT_ONLY_NANS] = "is the position of a minimum or maximum among nothing but NaNs",
        [FAULT_LABEL] = "is too large a label: each must be under size=, and under 2**31 - 1; a "
                        "negative one is left out",
        [FAULT_NEGATIVE_WEIGHT] = "has a negative weight, which a variance cannot take",
        [FAULT_INDEX] = "is an index beyond the axis that it takes from",
        [FAULT_RESERVED] = "equals --fill-value, and would be read as missing; choose another, or "
                           "if that is meant give it as --attr _FillValue=X",
    };
    const char *type = fault->program->has_casts ? "cast or --dtype" : "--dtype";
    if (CAUSES[fault->kind]) {
        text_add(out, CAUSES[fault->kind]);
    } else if (fault->kind == FAULT_NAN_TO_INTEGER) {
        text_add(out, "is NaN, which ");
        add_targets(out, fault->program, true);
        text_printf(out, " cannot hold; choose a float %s, or store it as --fill-value X%s", type,
                    fault->program->has_casts ? ", with --dtype rather than a cast" : "");
    } else if (fault->program->overflow == OVERFLOW_WRAP) {
        text_add(out, "is infinite and cannot wrap into ");
        add_targets(out, fault->program, true);
        text_printf(out, "; use a float %s, or --overflow saturate", type);
    } else {
        text_add(out, "does not fit ");
        add_targets(out, fault->program, false);
        text_printf(out, "; use a wider or signed %s, or --overflow wrap|saturate", type);
    }
}

bool fail_for_fault(const Fault *fault, Error *error)
{
    Text message = {0};
    add_place(&message, fault);
    text_add(&message, " ");
    add_cause(&message, fault);
    error_set(error, ERROR_DATA, "%s", text_string(&message));
    text_free(&message);
    return false;
}

bool fail_for_outcome(const Plan *plan, const Tile *tile, const Outcome *outcome, Error *error)
{
    Box element = plan->ops->locate ? plan->ops->locate(plan, tile, outcome) : tile->box;
    for (int axis = 0; plan->origin && axis < element.size.rank; axis++)
        element.start[axis] += plan->origin[axis];
    const ProgramLaunch *launch = &tile->step.launch[outcome->fault_launch].program;
    const Program *program = &plan->work.program[launch->program];
    return fail_for_fault(&(Fault){outcome->fault, program, plan, &element,
                                   plan->ops->locate ? 0 : outcome->fault_position},
                          error);
}
