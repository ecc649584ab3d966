#include "tests/unit/sketch.h"

#include "core/sizes.h"
#include "tests/unit/suites.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const NAMES[SKETCH_OPERANDS] = {"x", "y", "z", "w"};

Shape shape_of(const char *text)
{
    char word[64];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(text, "/: "), text);
    Shape shape;
    Error error;
    ck_assert_msg(shape_parse(word, false, &shape, &error), "%s", error.message);
    return shape;
}

static bool spool(Source *source, Error *error)
{
    (void)error;
    source->sequential = false;
    return true;
}

static int64_t get_nothing(Source *source, const Box *box, uint8_t *buffer, int64_t capacity)
{
    return 0;
}

static void describe(Source *source, const char *label, const char *word)
{
    static const SourceOps OPS = {.spool = spool, .get_coded = get_nothing};
    *source = (Source){&OPS, label, DTYPE_FLOAT32, shape_of(word)};
    source->reversed = strstr(word, ":F") != NULL;
    source->sequential = strstr(word, ":stream") != NULL;
    source->is_coded = strstr(word, ":coded") != NULL;
    if (!strchr(word, '/'))
        return;
    source->storage.chunks = shape_of(strchr(word, '/') + 1);
    source->standing_bytes = 4 * shape_elements(&source->storage.chunks);
    source->decoding_bytes = 2 * source->standing_bytes;
}

static Sketch *open_for(ComputationGoal goal, const char *formula, const char *arrays)
{
    Sketch *self = calloc(1, sizeof *self);
    ck_assert_ptr_nonnull(self);
    char word[128];
    Argument argument[SKETCH_OPERANDS] = {0};
    Error *error = &self->error;
    for (int length; sscanf(arrays, "%127s%n", word, &length) == 1; arrays += length) {
        int number = self->operands++;
        ck_assert_int_lt(number, SKETCH_OPERANDS);
        describe(self->operand[number] = &self->source[number], NAMES[number], word);
        argument[number].source = self->operand[number];
        ck_assert(syntax_declare(&self->syntax, NAMES[number], 1, error));
    }
    static const Settings SETTINGS = {.memory = GIB};
    Request request = {
        &self->syntax,          argument, self->operands, {.settings = &SETTINGS}, goal,
        &(Wanted){NO_VARIABLE}, 1};
    ck_assert_msg(syntax_parse(&self->syntax, &(Script){formula, .is_internal = true}, error) &&
                      (self->computation = computation_open(&request, error)),
                  "%s: %s", formula, error->message);
    return self;
}

Sketch *sketch_open_share(const char *formula, const char *arrays, Shard shard)
{
    Sketch *self = open_for(GOAL_SHARE, formula, arrays);
    self->share =
        computation_share(self->computation, &(OutputOptions){.shard = shard}, &self->culprits);
    return self;
}

Sketch *sketch_open(const char *formula, const char *arrays)
{
    Sketch *self = open_for(GOAL_FUSION, formula, arrays);
    Error error;
    const Fusion *fusion = computation_fusion(self->computation);
    if (!fusion)
        return self;
    self->root = fusion->root[0];
    self->shapes.formula = &fusion->formula;
    self->shapes.operand = fusion->operand;
    ck_assert_msg(shapes_infer(&self->shapes, &error), "%s: %s", formula, error.message);
    return self;
}

void sketch_schedule(Sketch *sketch)
{
    schedule_passes(&sketch->shapes, (Goal){sketch->root}, (ScheduleLimits){4 * MIB, 256 * MIB},
                    &sketch->schedule);
}

Plan *sketch_plan(Sketch *sketch, int64_t carried_bytes)
{
    static Source *const NO_ARRAYS[MAX_REDUCTIONS];
    sketch_schedule(sketch);
    sketch->goal = (Goal){sketch->root};
    sketch->context = (Context){&sketch->shapes, sketch->root, .goal = &sketch->goal};
    Error error;
    sketch->code = code_build(&sketch->context, &sketch->schedule.pass[0], &error);
    ck_assert_msg(sketch->code != NULL, "%s", error.message);
    pass_plan_open(&sketch->plan, &sketch->context, sketch->code, NO_ARRAYS, carried_bytes);
    return &sketch->plan.base;
}

void sketch_close(Sketch *sketch)
{
    if (sketch->code)
        pass_plan_close(&sketch->plan);
    free(sketch->code);
    share_close(sketch->share);
    computation_close(sketch->computation);
    syntax_free(&sketch->syntax);
    free(sketch);
}

void assert_boxes_tile(const Box *box, int count, const Shape *shape)
{
    int64_t elements = 0;
    int overlaps = 0;
    for (int i = 0; i < count; i++) {
        ck_assert(box_lies_within(&box[i], shape));
        elements += shape_elements(&box[i].size);
        Box shared;
        for (int earlier = 0; earlier < i; earlier++)
            overlaps += box_overlap(&box[i], &box[earlier], &shared);
    }
    ck_assert_int_eq(overlaps, 0);
    ck_assert_int_eq(elements, shape_elements(shape));
}

void assert_box_holds_whole_chunks(const Box *box, const Shape *shape, const Shape *chunks)
{
    for (int axis = 0; axis < chunks->rank; axis++) {
        int64_t end = box->start[axis] + box->size.dim[axis];
        ck_assert_int_eq(box->start[axis] % chunks->dim[axis], 0);
        ck_assert(end == shape->dim[axis] || end % chunks->dim[axis] == 0);
    }
}
