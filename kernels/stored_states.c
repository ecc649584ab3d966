#include "kernels/stored_states.h"

#include "core/sizes.h"

#include <stdio.h>
#include <string.h>

static const char *const KIND_NAMES[KIND_COUNT] = {[KIND_i64] = "int64",
                                                   [KIND_Wide] = "int128",
                                                   [KIND_Triple] = "int192",
                                                   [KIND_f32] = "float32",
                                                   [KIND_f64] = "float64"};

/* A sum that fits 64 bits in one shard may not in all together. */
static const char *const FOLD_NAMES[FOLD_KINDS] = {[FOLD_count] = "count",
                                                   [FOLD_sum_i64] = "integer_sum",
                                                   [FOLD_sum_wide] = "integer_sum",
                                                   [FOLD_sum_f32] = "float_sum",
                                                   [FOLD_sum_f64] = "compensated_sum",
                                                   [FOLD_moments] = "moments",
                                                   [FOLD_weighted_moments] = "moments",
                                                   [FOLD_max_u32] = "key",
                                                   [FOLD_max_u64] = "key",
                                                   [FOLD_max_pair] = "key_pair",
                                                   [FOLD_EXACT] = "exact_sum",
                                                   [FOLD_TALLY] = "tally"};

static const DType WORD_TYPES[KIND_COUNT] = {[KIND_u32] = DTYPE_UINT32,
                                             [KIND_u64] = DTYPE_UINT64,
                                             [KIND_i64] = DTYPE_INT64,
                                             [KIND_f64] = DTYPE_FLOAT64};

const char *stored_reducer_name(Reducer reducer)
{
    static const char *const NAMES[] = {[REDUCER_SUM] = "sum",
                                        [REDUCER_MEAN] = "mean",
                                        [REDUCER_VAR] = "var",
                                        [REDUCER_STD] = "std",
                                        [REDUCER_MIN] = "min",
                                        [REDUCER_MAX] = "max",
                                        [REDUCER_ARGMIN] = "argmin",
                                        [REDUCER_ARGMAX] = "argmax",
                                        [REDUCER_ANY] = "any",
                                        [REDUCER_ALL] = "all",
                                        [REDUCER_COUNT_NONZERO] = "count_nonzero",
                                        [REDUCER_DOT] = "dot",
                                        [REDUCER_TALLY] = "tally"};
    return NAMES[reducer];
}

const char *stored_kind_name(Kind kind)
{
    return KIND_NAMES[kind];
}

static StatesForm form_of(const ReductionState *state, const Program *folding, int number)
{
    const Output *output = &folding->output[number];
    StatesForm form = {.word = WORD_TYPES[output->word], .words = output->words, .output = number};
    if (output->fold == FOLD_sum_i64)
        form = (StatesForm){.word = DTYPE_UINT64, .words = 2, .output = number};
    DType dtype = state->element.dtype;
    dtype = state->imaginary_output == NO_OUTPUT ? dtype : dtype_with_parts(dtype);
    int length = snprintf(form.meaning, sizeof form.meaning, "%s of %s as %s",
                          FOLD_NAMES[output->fold], dtype_name(dtype), KIND_NAMES[state->kind]);
    if (state->rule.reducer == REDUCER_DOT)
        snprintf(form.meaning + length, sizeof form.meaning - (size_t)length, " times %s as %s",
                 dtype_name(state->factor_dtype), KIND_NAMES[folding->node[output->second].kind]);
    return form;
}

int states_forms(const ReductionState *state, const Program *folding,
                 StatesForm form[MOST_STATE_ARRAYS])
{
    static const char *const NAMES[] = {FIRST_STATES, "counts", "imag", "added", "imag_added"};
    const int output[] = {state->output, state->count_output, state->imaginary_output,
                          state->added_output, state->imaginary_added_output};
    int count = 0;
    for (int i = 0; i < COUNT_OF(output); i++) {
        if (output[i] == NO_OUTPUT)
            continue;
        form[count] = form_of(state, folding, output[i]);
        form[count++].name = NAMES[i];
    }
    return count;
}

void states_make_storable(const Output *output, void *states, int64_t count)
{
    int64_t *word = states;
    for (int64_t i = count - 1; output->fold == FOLD_sum_i64 && i >= 0; i--) {
        word[2 * i] = word[i];
        word[2 * i + 1] = word[2 * i] < 0 ? -1 : 0;
    }
}

/* See position_key in cl/folds.cl. */
int64_t states_position(const uint64_t state[2])
{
    return (int64_t)(~state[1] & INT64_MAX);
}

void states_set_position(uint64_t state[2], int64_t position)
{
    state[1] ^= (uint64_t)(states_position(state) ^ position);
}

const char *stored_element_parse(const char *text, DType *dtype, Kind *kind)
{
    char names[2][16];
    int length = 0;
    Error ignored;
    if (sscanf(text, "%15s as %15s%n", names[0], names[1], &length) != 2 ||
        !dtype_parse(names[0], dtype, &ignored))
        return NULL;
    for (*kind = 0; *kind < KIND_COUNT; (*kind)++)
        if (KIND_NAMES[*kind] && strcmp(KIND_NAMES[*kind], names[1]) == 0)
            return text + length;
    return NULL;
}

/* An input that could hold any value of its kind. Returns the rest of the text, or NULL. */
static const char *stand_in(Expression *expression, const char *text, int tag, Value *value)
{
    DType dtype;
    Kind kind;
    if (!(text = stored_element_parse(text, &dtype, &kind)))
        return NULL;
    Kind floating = computed_dtype(dtype_part(dtype)) == DTYPE_FLOAT32 ? KIND_f32 : KIND_f64;
    if (dtype_is_complex(dtype)) {
        *value = expression_input(expression, dtype, false, tag);
        return kind == floating ? text : NULL;
    }
    bool is_wide = kind == KIND_Wide && dtype != DTYPE_BOOL;
    *value = (Value){dtype, program_input(expression->program, kind, tag),
                     .bits = dtype == DTYPE_BOOL ? 0 : 63 + is_wide};
    return (dtype_is_float(dtype) ? kind == floating : kind == KIND_i64 || is_wide) ? text : NULL;
}

bool states_recall(Expression *expression, const char *meaning, ReductionRule rule, int64_t length,
                   bool whole, ReductionState *state)
{
    static const char OF[] = " of ";
    static const char TIMES[] = " times ";
    Value argument[2];
    const char *rest = strstr(meaning, OF);
    if (!rest || rule.reducer == REDUCER_TALLY ||
        !(rest = stand_in(expression, rest + strlen(OF), 0, &argument[0])))
        return false;
    if (rule.reducer == REDUCER_DOT &&
        (strncmp(rest, TIMES, strlen(TIMES)) != 0 ||
         !stand_in(expression, rest + strlen(TIMES), 1, &argument[1])))
        return false;
    /* Weights have the type of the elements, or of their parts. */
    if (rule.is_weighted)
        argument[1] = dtype_is_complex(argument[0].dtype)
                          ? expression_real_part(expression, argument[0])
                          : argument[0];
    *state = reduction_fold(expression, rule, argument, length, whole, 2);
    return expression->error.kind == ERROR_NONE;
}
