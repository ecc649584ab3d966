#include "kernels/search/scoring.h"

#include "core/sizes.h"
#include "kernels/host/loops.h"

#include <math.h>
#include <string.h>

enum { NO_VALUE = -1 };

typedef struct {
    Scoring *scoring;
    const Program *program;
    Program *terms;
    uint8_t depends[MAX_NODES];
    int8_t value[MAX_NODES];
} Finding;

static bool keeps_order(Opcode op)
{
    static const Opcode KNOWN[] = {OP_add_f32,     OP_subtract_f32, OP_multiply_f32, OP_divide_f32,
                                   OP_minimum_f32, OP_maximum_f32,  OP_negative_f32, OP_sqrt_f32};
    bool found = false;
    for (int i = 0; i < COUNT_OF(KNOWN); i++)
        found |= op == KNOWN[i];
    return found;
}

static bool is_constant(int value)
{
    return value >= SCORE_CONSTANTS && value < SCORE_STEPS;
}

static bool scales(Opcode op)
{
    return op == OP_multiply_f32 || op == OP_divide_f32;
}

static int add_term(Finding *self, int side, int node)
{
    if (self->scoring->terms[side] == MOST_LINE_TERMS)
        return NO_VALUE;
    program_output(&self->terms[side], (Output){FOLD_NONE, node, .second = NO_NODE});
    return (side == QUERIES ? SCORE_QUERY_TERMS : SCORE_ENTRY_TERMS) + self->scoring->terms[side]++;
}

/* Gives a node its place among the score's values, unless it has one. */
static int value_of(Finding *self, int number)
{
    Scoring *scoring = self->scoring;
    const ProgramNode *node = &self->program->node[number];
    int depends = self->depends[number];
    int value = (int)self->value[number];
    if (value != NO_VALUE || node->kind != KIND_f32)
        return value;
    if (depends == ON_QUERY || depends == ON_ENTRY) {
        value = add_term(self, depends == ON_QUERY ? QUERIES : ENTRIES, number);
    } else if (node->op == OP_CONSTANT && scoring->constants < MOST_SCORE_CONSTANTS) {
        memcpy(&scoring->constant[scoring->constants], node->constant, sizeof(f32));
        value = SCORE_CONSTANTS + scoring->constants++;
    } else if (node->op == OP_INPUT && depends == ON_SUM) {
        value = SCORE_SUM;
    }
    self->value[number] = (int8_t)value;
    return value;
}

/* A step may take the sum in one argument only, and not as a divisor. */
static bool add_step(Finding *self, int number)
{
    Scoring *scoring = self->scoring;
    const ProgramNode *node = &self->program->node[number];
    int value = SCORE_STEPS + scoring->steps++;
    if (!keeps_order(node->op) || value == SCORE_VALUES)
        return false;
    int last = instruction_of(node->op)->arguments - 1;
    int a = node->argument[0];
    int b = node->argument[last];
    if (last > 0 && self->depends[b] & ON_SUM &&
        (self->depends[a] & ON_SUM || node->op == OP_divide_f32))
        return false;
    ScoreValue *step = &scoring->value[value];
    step->op = node->op;
    step->argument[0] = value_of(self, a);
    step->argument[1] = value_of(self, b);
    step->sense = self->depends[number] & ON_SUM ? 1 : 0;
    self->value[number] = (int8_t)value;
    return step->argument[0] != NO_VALUE && step->argument[1] != NO_VALUE;
}

int scoring_result(const Scoring *scoring)
{
    return scoring->steps > 0 ? SCORE_STEPS + scoring->steps - 1 : SCORE_SUM;
}

/* Goes from the score back to the sum. Until then a sense only tells whether it has the sum. */
static void find_senses(Scoring *scoring)
{
    int sense = scoring->smallest_is_best ? -1 : 1;
    for (int value = scoring_result(scoring); value != SCORE_SUM;) {
        ScoreValue *step = &scoring->value[value];
        int carrier = scoring->value[step->argument[0]].sense == 0;
        int other = step->argument[!carrier];
        step->sense = sense;
        bool reverses = step->op == OP_negative_f32 || (step->op == OP_subtract_f32 && carrier) ||
                        (scales(step->op) && is_constant(other) &&
                         signbit(scoring->constant[other - SCORE_CONSTANTS]));
        sense = reverses ? -sense : sense;
        value = step->argument[carrier];
    }
    scoring->value[SCORE_SUM].sense = sense;
}

bool scoring_find(Scoring *scoring, const Program *program, const int *depends,
                  bool smallest_is_best, Program terms[SEARCH_SIDES])
{
    *scoring = (Scoring){smallest_is_best, .value[SCORE_SUM].sense = 1};
    Finding self = {scoring, program, .terms = terms};
    for (int side = 0; side < SEARCH_SIDES; side++) {
        terms[side] = *program;
        terms[side].outputs = 0;
    }
    for (int i = 0; i < program->nodes; i++) {
        const ProgramNode *node = &program->node[i];
        bool is_input = node->op == OP_INPUT || node->op == OP_POSITION;
        int own = is_input ? depends[node->argument[0]] : 0;
        for (int k = 0; k < instruction_of(node->op)->arguments; k++)
            own |= self.depends[node->argument[k]];
        self.depends[i] = (uint8_t)own;
        self.value[i] = NO_VALUE;
        if (!is_input && own > ON_ENTRY && !add_step(&self, i))
            return false;
    }
    int stored = program->output[0].node;
    if (program->outputs != 1 || !(self.depends[stored] & ON_SUM) ||
        value_of(&self, stored) != scoring_result(scoring))
        return false;
    find_senses(scoring);
    for (int side = 0; side < SEARCH_SIDES; side++)
        program_prune(&terms[side]);
    return true;
}

f32 scoring_evaluate(const Scoring *scoring, f32 *value)
{
    memcpy(value + SCORE_CONSTANTS, scoring->constant, sizeof scoring->constant);
    for (int i = SCORE_STEPS; i < SCORE_STEPS + scoring->steps; i++) {
        const ScoreValue *step = &scoring->value[i];
        const void *given[MAX_ARGUMENTS] = {&value[step->argument[0]], &value[step->argument[1]]};
        PORTABLE_LOOPS.instruction[step->op](&value[i], given, 1, OVERFLOW_ERROR);
    }
    return value[scoring_result(scoring)];
}

bool scoring_needs_positive(const Scoring *scoring, int value, int argument)
{
    const ScoreValue *step = &scoring->value[value];
    int own = step->argument[argument];
    return step->sense && scales(step->op) && !scoring->value[own].sense && !is_constant(own);
}

void scoring_define(const Scoring *scoring, Text *source)
{
    text_printf(source,
                "#define QUERY_TERMS %d\n#define ENTRY_TERMS %d\n#define IS_SMALLEST %d\n"
                "#define SCORE %d\n#define SUM_SENSE (%d)\n#define EXACT_STEPS",
                scoring->terms[QUERIES], scoring->terms[ENTRIES], scoring->smallest_is_best,
                scoring_result(scoring), scoring->value[SCORE_SUM].sense);
    for (int i = SCORE_STEPS; i < SCORE_STEPS + scoring->steps; i++) {
        const ScoreValue *step = &scoring->value[i];
        text_printf(source, " value[%d] = %s(&check", i, instruction_of(step->op)->function);
        for (int k = 0; k < instruction_of(step->op)->arguments; k++)
            text_printf(source, ", value[%d]", step->argument[k]);
        text_add(source, ");");
    }
    text_add(source, "\n#define BOUND_STEPS");
    for (int i = SCORE_STEPS; i < SCORE_STEPS + scoring->steps; i++) {
        const ScoreValue *step = &scoring->value[i];
        text_printf(source, " value[%d] = bound_%s(", i, instruction_of(step->op)->function);
        for (int k = 0; k < 2; k++) {
            const char *guard = scoring_needs_positive(scoring, i, k) ? "if_positive" : "";
            text_printf(source, "%s(value[%d]), ", guard, step->argument[k]);
        }
        text_printf(source, "%d);", step->sense);
    }
    text_add(source, "\n");
}
