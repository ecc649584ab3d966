#include "pipeline/shard/best.h"

#include "core/sizes.h"
#include "formats/internal/scratch_array.h"
#include "formats/views/view_source.h"
#include "pipeline/graph/fused_stage.h"
#include "pipeline/plan/part_states.h"
#include "pipeline/top_k/stage.h"

#include <inttypes.h>
#include <stdlib.h>

/* A view that only slices and transposes a field. For each of the field's axes it takes `count`
 * elements from the map's offset on, `step` apart. */
typedef struct {
    Field field;
    IndexMap map;
    Shape count;
    int64_t step[MAX_RANK];
    int order[MAX_RANK]; /* of the field's axes in the view; those of one element come last */
} FieldView;

static bool find_view(const Source *source, FieldView *view)
{
    Shape shape = source_shape(source);
    *view = (FieldView){.map = source_storage_map(source)};
    for (const ViewSource *own; (own = source_as_view(source)); source = own->whole)
        view->map = index_map_compose(&view->map, &own->map);
    view->count.rank = source->shape.rank;
    int taken = 0;
    for (int own = 0; own < shape.rank; own++) {
        int axis = view->map.axis[own];
        if (shape.dim[own] == 1)
            continue;
        if (axis == NO_AXIS || view->count.dim[axis] > 0 || shape.dim[own] == 0)
            return false;
        view->count.dim[axis] = shape.dim[own];
        view->step[axis] = view->map.step[own];
        view->order[taken++] = axis;
    }
    for (int axis = 0; axis < view->count.rank; axis++) {
        if (view->count.dim[axis] > 0)
            continue;
        view->count.dim[axis] = view->step[axis] = 1;
        view->order[taken++] = axis;
    }
    const FieldSource *field = source_as_field(source);
    view->field = field ? field->field : FIELDS;
    return field != NULL;
}

bool best_find_remainder(const Planner *planner, Remainder *remainder)
{
    const PlannedStage *last = &planner->stage[planner->stages - 1];
    if (planner->stages < 2 || last->stage->ops->cutting != &FUSED_CUTTING ||
        !top_k_stage_can_share(last[-1].stage))
        return false;
    const FormulaJob *job = &((const FusedStage *)last->stage)->job;
    const Temporary *candidates = last[-1].temporary;
    *remainder = (Remainder){false,         job->formula,  job->root,  job->dtype,
                             job->overflow, job->operands, .stored = 0};
    for (int i = 0; i < job->operands; i++) {
        bool is_best = temporary_lies_behind(candidates, job->operand[i]);
        if (is_best && !find_view(job->operand[i], &(FieldView){0}))
            return false;
        remainder->operand[i] = job->operand[i];
        *(is_best ? &remainder->best : &remainder->stored) |= 1U << i;
    }
    return remainder->best != 0;
}

Field best_spell_view(const Source *operand, const char *name, Text *text)
{
    FieldView view;
    find_view(operand, &view);
    text_printf(text, "reshape(transpose(%s[", name);
    for (int axis = 0; axis < view.count.rank; axis++)
        text_printf(text, "%" PRId64 "::%" PRId64 ",", view.map.offset[axis], view.step[axis]);
    text_add(text, "][");
    for (int axis = 0; axis < view.count.rank; axis++)
        text_printf(text, ":%" PRId64 ",", view.count.dim[axis]);
    text_add(text, "], (");
    for (int axis = 0; axis < view.count.rank; axis++)
        text_printf(text, "%d,", view.order[axis]);
    text_add(text, ")), (");
    Shape shape = source_shape(operand);
    for (int axis = 0; axis < shape.rank; axis++)
        text_printf(text, "%" PRId64 ",", shape.dim[axis]);
    text_add(text, "))");
    return view.field;
}

static bool open_candidates(MergedBest *best, const Parts *parts, Error *error)
{
    const char *path = parts->paths.items[0];
    PartArray first = {.name = BEST_ARRAY};
    Source *outline =
        part_find_array(path, &first, error) ? parts_open_array(parts, BEST_OUTLINE, error) : NULL;
    if (!outline)
        return false;
    Box whole = {.size = outline->shape};
    best->dtype = outline->dtype;
    source_close(outline);
    bool smallest_is_best = strncmp(first.meaning, "smallest", strlen("smallest")) == 0;
    const char *last_word = strrchr(first.meaning, ' ');
    int64_t length;
    if (!last_word || !parse_count(last_word + 1, &length) || dtype_is_complex(best->dtype) ||
        whole.size.rank == 0 || shape_elements(&whole.size) == 0 ||
        whole.size.dim[whole.size.rank - 1] > MOST_SHARED_K)
        return part_fail_damaged(path, error);
    best->whole = top_k_part_array(best->dtype, smallest_is_best, length, &whole, length);
    best->ranking = ranking_of(best->dtype, smallest_is_best);
    best->candidates = part_states_open_totals(&whole.size, sizeof(Candidate), error);
    return best->candidates != NULL;
}

Source *best_open_field(MergedBest *best, const Parts *parts, Field field, Error *error)
{
    if (!best->candidates)
        open_candidates(best, parts, error);
    FieldSource *source = best->candidates ? allocate(sizeof *source, error) : NULL;
    if (!source)
        return NULL;
    source->base = (Source){
        .label = best->candidates->label, .shape = best->candidates->shape, .is_scratch = true};
    return field_source_init(source, best->candidates, field, best->ranking, best->dtype,
                             DTYPE_NONE);
}

typedef struct {
    int64_t k;
    Candidate *best, *spare; /* for a band, and for one line */
} Merging;

/* Both lists of each line are in order. */
static void merge_lines(void *context, const void *states, int64_t count)
{
    const Merging *self = context;
    for (int64_t first = 0; first < count; first += self->k) {
        const Candidate *old =
            memcpy(self->spare, self->best + first, (size_t)self->k * sizeof *old);
        const Candidate *own = (const Candidate *)states + first;
        for (int64_t i = 0; i < self->k; i++)
            self->best[first + i] = candidate_beats(*own, *old) ? *own++ : *old++;
    }
}

bool best_merge(const MergedBest *best, const Parts *parts, Error *error)
{
    const Shape *shape = &best->candidates->shape;
    int64_t k = shape->dim[shape->rank - 1];
    Shape lines = *shape;
    lines.rank--;
    int64_t together = MOST_SHARED_K / k;
    Shape piece = choose_tile(&lines, &(TileConstraints){together, together, .in_order = true});
    piece.dim[piece.rank++] = k;
    size_t bytes = (size_t)shape_elements(&piece) * sizeof(Candidate);
    PartStates held;
    Merging merging = {k, NULL, NULL};
    bool done = part_states_open(&held, parts, &best->whole, error) &&
                (merging.best = allocate(bytes, error)) &&
                (merging.spare = allocate((size_t)k * sizeof(Candidate), error));
    TileWalk bands = tile_walk(&(Box){.size = *shape}, &piece);
    for (Box band; done && tile_walk_next(&bands, &band);) {
        memset(merging.best, 0, bytes);
        done = part_states_add_up(&held, &band, merge_lines, &merging, error) &&
               scratch_array_write(best->candidates, &band, merging.best, error);
    }
    free(merging.spare);
    free(merging.best);
    part_states_close(&held);
    return done;
}
