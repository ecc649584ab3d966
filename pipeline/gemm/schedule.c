#include "pipeline/gemm/schedule.h"

#include "core/sizes.h"

static bool is_same_across(const GemmSide *side, const Box *stack)
{
    for (int axis = 0; axis < stack->size.rank; axis++)
        if (side->load.map.axis[axis] != NO_AXIS && stack->size.dim[axis] > 1)
            return false;
    return true;
}

Box gemm_panel_box(const GemmSide *side, Box stack, int64_t first_line, int64_t lines,
                   int64_t first_depth, int64_t depth)
{
    /* One copy serves a whole stack. A side that varies along only some axes is spelt out. */
    bool single = is_same_across(side, &stack);
    for (int axis = 0; axis < stack.size.rank; axis++) {
        if (side->load.map.axis[axis] == NO_AXIS)
            stack.start[axis] = 0;
        if (single)
            stack.size.dim[axis] = 1;
    }
    return side->along_depth ? box_with_matrix(&stack, first_line, lines, first_depth, depth)
                             : box_with_matrix(&stack, first_depth, depth, first_line, lines);
}

static Factor factor_of(const GemmSide *side, BufferPlace place, const Box *stack, int64_t lines,
                        int64_t depth)
{
    lines *= side->line_parts;
    depth *= side->depth_parts;
    return (Factor){place.buffer, side->along_depth, side->along_depth ? depth : lines,
                    is_same_across(side, stack) ? 0 : lines * depth, place.offset};
}

Product gemm_product(const GemmSchedule *schedule, const Box *stack, int64_t rows, int64_t columns,
                     int64_t depth)
{
    bool shared = schedule->blocks.shares_panel;
    const Panel *panel = schedule->panel;
    bool is_partial = blocks_side_by_side(&schedule->blocks) && !panel[PROGRAM_EMIT].is_owned;
    return (Product){
        .batch = shape_elements(&stack->size),
        .rows = rows,
        .columns = columns * schedule->layout.right.line_parts,
        .depth = depth * schedule->layout.right.depth_parts,
        .left = factor_of(&schedule->layout.left, panel[PROGRAM_LEFT].place, stack, rows, depth),
        .right =
            factor_of(&schedule->layout.right, panel[shared ? PROGRAM_LEFT : PROGRAM_RIGHT].place,
                      stack, columns, depth),
        .symmetric = shared,
        .sums = is_partial ? (BufferPlace){BUFFER_INPUT, schedule->partial_offset}
                           : panel[PROGRAM_EMIT].place,
        .is_partial = is_partial,
    };
}

static void start_cluster(const Panel *panel, PanelState *state)
{
    Box cluster;
    if (tile_walk_next(&state->clusters, &cluster))
        state->walk = tile_walk(&cluster, &panel->piece);
}

static bool next_piece(const Panel *panel, PanelState *state, Box *piece)
{
    bool found = tile_walk_next(&state->walk, piece);
    if (found && state->walk.done)
        start_cluster(panel, state);
    return found;
}

static void hold(const GemmSchedule *schedule, GemmCursor *cursor, int program, Box box)
{
    PanelState *state = &cursor->panel[program];
    if (!schedule->panel[program].is_owned && state->holds && box_equal(&state->held, &box))
        return;
    state->holds = true;
    state->held = box;
    state->clusters = tile_walk(&box, &schedule->panel[program].cluster);
    start_cluster(&schedule->panel[program], state);
}

static bool next_product_box(const GemmSchedule *schedule, ProductWalk *walk, Box *box)
{
    const GemmLayout *layout = &schedule->layout;
    const Blocks *blocks = &schedule->blocks;
    int outer = blocks->columns_outermost;
    while (!tile_walk_next(&walk->products, box)) {
        if (!tile_walk_next(&walk->stacks, &walk->stack))
            return false;
        /* Even an empty sum takes one product, to clear its block. */
        Box space = {.size = {3, {[2] = max64(layout->depth, 1)}}};
        Shape block = {3, {[2] = blocks->depth}};
        space.size.dim[outer] = layout->rows;
        space.size.dim[!outer] = layout->columns;
        block.dim[outer] = blocks->rows;
        block.dim[!outer] = blocks->columns;
        walk->products = tile_walk(&space, &block);
    }
    return true;
}

/* Starts loading what the device's next product needs. */
static void advance(const GemmSchedule *schedule, GemmCursor *cursor)
{
    const GemmLayout *layout = &schedule->layout;
    Box box;
    cursor->product_waits = next_product_box(schedule, &cursor->walk, &box);
    if (!cursor->product_waits)
        return;
    int outer = schedule->blocks.columns_outermost;
    int64_t row = box.start[outer];
    int64_t rows = box.size.dim[outer];
    int64_t column = box.start[!outer];
    int64_t columns = box.size.dim[!outer];
    int64_t first = box.start[2];
    int64_t depth = min64(box.size.dim[2], layout->depth);
    const Box *stack = &cursor->walk.stack;
    hold(schedule, cursor, PROGRAM_LEFT,
         gemm_panel_box(&layout->left, *stack, row, rows, first, depth));
    if (!schedule->blocks.shares_panel)
        hold(schedule, cursor, PROGRAM_RIGHT,
             gemm_panel_box(&layout->right, *stack, column, columns, first, depth));
    cursor->block = box_with_matrix(stack, row, rows, column, columns);
    cursor->product = gemm_product(schedule, stack, rows, columns, depth);
    cursor->product.accumulate = first > 0;
    cursor->product.completes = first + depth == layout->depth;
}

/* Gives the device the next block, with all its depth. */
static void begin_block(GemmSchedule *schedule, GemmCursor *cursor)
{
    cursor->walk = schedule->walk;
    advance(schedule, cursor);
    for (Box box; next_product_box(schedule, &schedule->walk, &box);)
        if (box.start[2] + box.size.dim[2] >= schedule->layout.depth)
            break;
}

int64_t gemm_schedule_blocks(const GemmSchedule *schedule)
{
    const GemmLayout *layout = &schedule->layout;
    return tile_count(&layout->stack, &schedule->stack_block) *
           divide_up(layout->rows, schedule->blocks.rows) *
           divide_up(layout->columns, schedule->blocks.columns);
}

void gemm_schedule_start(GemmSchedule *schedule)
{
    const GemmLayout *layout = &schedule->layout;
    for (int device = 0; device < schedule->devices; device++)
        for (int i = 0; i < GEMM_PANELS; i++)
            schedule->cursor[device].panel[i].walk.done = true;
    schedule->walk.stacks = tile_walk(&(Box){.size = layout->stack}, &schedule->stack_block);
    schedule->walk.products.done = true;
    /* Each element counts once for each step in depth, and as much again when it is emitted. */
    schedule->work_total =
        2 * (double)shape_elements(&layout->store.shape) * (double)max64(layout->depth, 1);
}

/* Where a piece lies in a panel in which each row is followed by `rows` - 1 others. */
static View panel_view(const Panel *panel, const Box *held, const Box *piece, int rows)
{
    View view = {panel->place.buffer, .offset = panel->place.offset};
    shape_strides(&held->size, view.stride);
    for (int axis = 0; axis < piece->size.rank - 1; axis++)
        view.stride[axis] *= rows;
    for (int axis = 0; axis < piece->size.rank; axis++)
        view.offset +=
            (piece->start[axis] - held->start[axis]) * view.stride[axis] * panel->element_size;
    return view;
}

const MappedEdge *gemm_edge(const GemmLayout *layout, int program)
{
    return program == PROGRAM_EMIT   ? &layout->store
           : program == PROGRAM_LEFT ? &layout->left.load
                                     : &layout->right.load;
}

/* Reads a piece of each of an edge's sources, and adds a launch that lacks only its output. */
static ProgramLaunch *add_piece(const GemmSchedule *schedule, const Plan *plan, int program,
                                const Box *piece, Tile *tile)
{
    const Panel *panel = &schedule->panel[program];
    const PanelState *state = &schedule->cursor[tile->device].panel[program];
    const MappedEdge *mapped = gemm_edge(&schedule->layout, program);
    bool keeps = program == PROGRAM_LEFT ? schedule->blocks.keeps_left
                                         : program == PROGRAM_RIGHT && schedule->blocks.keeps_right;
    int64_t offset[MAX_EDGE_SOURCES];
    for (int i = 0; i < mapped->edge.sources; i++) {
        Box stored = index_map_box(&mapped->source_map[i], piece);
        offset[i] = tile_add_read(tile, plan, panel->source[i], &stored);
        /* Every pass cuts a side into the same pieces, so where one starts identifies it. */
        if (keeps && edge_source_is_full(mapped, i))
            tile->read[tile->reads - 1].key =
                1 + program +
                2 * (i +
                     mapped->edge.sources * box_offset(&stored, &mapped->edge.source[i]->shape));
    }
    ProgramLaunch *launch = step_add_program(&tile->step, program);
    launch->size = piece->size;
    const Program *code = &plan->work.program[program];
    for (int i = 0; i < code->inputs; i++) {
        int tag = code->input[i].tag;
        if (tag >= 0)
            launch->input[i] =
                tile_view(&mapped->source_map[tag], piece, BUFFER_INPUT, offset[tag]);
        else
            launch->input[i] = tag == TAG_PRODUCED ? panel_view(panel, &state->held, piece, 1)
                                                   : (View){.buffer = BUFFER_INPUT};
    }
    return launch;
}

static bool may_fault(const GemmSide *side)
{
    return side->load.edge.formula->terms > 1;
}

static bool add_load(GemmSchedule *schedule, const Plan *plan, int program, Tile *tile)
{
    const Panel *panel = &schedule->panel[program];
    PanelState *state = &schedule->cursor[tile->device].panel[program];
    const GemmSide *side =
        program == PROGRAM_LEFT ? &schedule->layout.left : &schedule->layout.right;
    const Program *code = &plan->work.program[program];
    Box piece;
    if (!next_piece(panel, state, &piece))
        return false;
    *(program == PROGRAM_LEFT ? &tile->region : &tile->other_region) = piece;
    tile->step.may_fault |= may_fault(side);
    ProgramLaunch *launch = add_piece(schedule, plan, program, &piece, tile);
    int rows = gemm_spread(side).slow;
    launch->output = panel_view(panel, &state->held, &piece, rows);
    launch_simplify(launch, code->inputs);
    if (rows == 2) {
        ProgramLaunch *second = step_add_program(&tile->step, program);
        *second = *launch;
        for (int i = 0; i < code->inputs; i++)
            if (code->input[i].tag == TAG_POSITION)
                second->input[i].offset = sizeof(int64_t);
        second->output.offset += state->held.size.dim[piece.size.rank - 1] * panel->element_size;
    }
    return true;
}

static bool add_emit(GemmSchedule *schedule, const Plan *plan, Tile *tile)
{
    const GemmLayout *layout = &schedule->layout;
    const Program *code = &plan->work.program[PROGRAM_EMIT];
    PanelState *state = &schedule->cursor[tile->device].panel[PROGRAM_EMIT];
    Box piece;
    tile->continues = true;
    if (!next_piece(&schedule->panel[PROGRAM_EMIT], state, &piece))
        return false;
    tile->continues = !state->walk.done;
    schedule->work_done += (double)shape_elements(&piece.size) * (double)max64(layout->depth, 1);
    if (schedule->only_names_pieces) {
        tile->box = piece;
        return true;
    }
    ProgramLaunch *launch = add_piece(schedule, plan, PROGRAM_EMIT, &piece, tile);
    launch->output = tile_view(&layout->store.map, &piece, BUFFER_OUTPUT, 0);
    launch_simplify(launch, code->inputs);
    tile->box = index_map_box(&layout->store.map, &piece);
    tile->step.output_bytes = shape_elements(&piece.size) * program_output_bytes(code);
    return true;
}

Box gemm_schedule_locate(const GemmSchedule *schedule, const Tile *tile, const Outcome *outcome)
{
    int program = tile->step.launch[outcome->fault_launch].program.program;
    const MappedEdge *mapped = gemm_edge(&schedule->layout, program);
    const Box *piece[GEMM_PANELS] = {&tile->region, &tile->other_region, &tile->box};
    Box element = box_element(piece[program], outcome->fault_position);
    if (program != PROGRAM_EMIT)
        element = index_map_box(&mapped->map, &element);
    for (int axis = 0; axis < element.size.rank; axis++)
        element.start[axis] += mapped->edge.origin[axis];
    return element;
}

static Product *add_product(GemmSchedule *schedule, GemmCursor *cursor, Tile *tile)
{
    Product *product = &step_add(&tile->step, LAUNCH_PRODUCT)->product;
    *product = cursor->product;
    int64_t depth = cursor->product.depth / schedule->layout.left.depth_parts;
    schedule->work_done += (double)shape_elements(&cursor->block.size) * (double)max64(depth, 1);
    cursor->product_waits = false;
    if (cursor->product.completes)
        hold(schedule, cursor, PROGRAM_EMIT, cursor->block);
    else
        advance(schedule, cursor);
    return product;
}

static void fill_in_turn(GemmSchedule *schedule, GemmCursor *cursor, const Plan *plan, Tile *tile)
{
    const GemmLayout *layout = &schedule->layout;
    const PanelState *panel = cursor->panel;
    if (!add_load(schedule, plan, PROGRAM_RIGHT, tile))
        add_load(schedule, plan, PROGRAM_LEFT, tile);
    add_emit(schedule, plan, tile);
    if (cursor->product_waits && panel[PROGRAM_LEFT].walk.done && panel[PROGRAM_RIGHT].walk.done &&
        panel[PROGRAM_EMIT].walk.done)
        add_product(schedule, cursor, tile);
    tile->overlaps =
        !cursor->product_waits &&
        (schedule->devices == 1 || !(may_fault(&layout->left) || may_fault(&layout->right)));
}

/* Takes back the tile's last launch if that would only move its data, and returns it; else NULL. */
static const ProgramLaunch *skip_move(const Plan *plan, Tile *tile)
{
    const ProgramLaunch *last = &tile->step.launch[tile->step.launches - 1].program;
    bool skips = launch_only_moves(last, &plan->work.program[last->program]);
    tile->step.launches -= skips;
    return skips ? last : NULL;
}

static void load_owned(GemmSchedule *schedule, const Plan *plan, int program, Factor *factor,
                       Tile *tile)
{
    const ProgramLaunch *skipped =
        add_load(schedule, plan, program, tile) ? skip_move(plan, tile) : NULL;
    if (skipped) {
        factor->buffer = skipped->input[0].buffer;
        factor->offset = skipped->input[0].offset;
    }
}

static void add_owned(GemmSchedule *schedule, GemmCursor *cursor, const Plan *plan, Tile *tile)
{
    Product *product = &cursor->product;
    load_owned(schedule, plan, PROGRAM_RIGHT, &product->right, tile);
    load_owned(schedule, plan, PROGRAM_LEFT, &product->left, tile);
    if (product->symmetric)
        product->right = product->left;
    product = add_product(schedule, cursor, tile);
    if (!product->is_partial && add_emit(schedule, plan, tile) && skip_move(plan, tile))
        product->sums = (BufferPlace){BUFFER_OUTPUT, 0};
}

static void fill_side_by_side(GemmSchedule *schedule, GemmCursor *cursor, const Plan *plan,
                              Tile *tile)
{
    bool serves_resident = add_emit(schedule, plan, tile);
    for (int program = PROGRAM_RIGHT; !serves_resident && program >= PROGRAM_LEFT; program--)
        serves_resident =
            !schedule->panel[program].is_owned && add_load(schedule, plan, program, tile);
    if (!serves_resident)
        add_owned(schedule, cursor, plan, tile);
    tile->overlaps = false;
    /* Products and the tiles that load or emit what is resident wait for each other. */
    if (schedule->multiplies == serves_resident)
        schedule->before_turn = schedule->issued;
    schedule->multiplies = !serves_resident;
    schedule->issued++;
    tile->after = schedule->before_turn;
}

bool gemm_schedule_next(GemmSchedule *schedule, const Plan *plan, Tile *tile)
{
    GemmCursor *cursor = &schedule->cursor[tile->device];
    bool side_by_side = blocks_side_by_side(&schedule->blocks);
    if (tile->begins && !cursor->product_waits)
        begin_block(schedule, cursor);
    if (!cursor->product_waits && cursor->panel[PROGRAM_EMIT].walk.done)
        return false;
    tile_clear(tile);
    (side_by_side ? fill_side_by_side : fill_in_turn)(schedule, cursor, plan, tile);
    tile->progress = schedule->work_done / schedule->work_total;
    return true;
}
