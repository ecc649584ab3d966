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

static Factor factor_of(const GemmSide *side, BufferId buffer, const Box *stack, int64_t lines,
                        int64_t depth)
{
    lines *= side->line_parts;
    depth *= side->depth_parts;
    return (Factor){buffer, side->along_depth, side->along_depth ? depth : lines,
                    is_same_across(side, stack) ? 0 : lines * depth};
}

Product gemm_product(const GemmSchedule *schedule, const Box *stack, int64_t rows, int64_t columns,
                     int64_t depth)
{
    bool shared = schedule->blocks.shares_panel;
    return (Product){
        .batch = shape_elements(&stack->size),
        .rows = rows,
        .columns = columns * schedule->layout.right.line_parts,
        .depth = depth * schedule->layout.right.depth_parts,
        .left = factor_of(&schedule->layout.left, BUFFER_LEFT, stack, rows, depth),
        .right = factor_of(&schedule->layout.right, shared ? BUFFER_LEFT : BUFFER_RIGHT, stack,
                           columns, depth),
        .symmetric = shared,
    };
}

static void start_cluster(Panel *panel)
{
    Box cluster;
    if (tile_walk_next(&panel->clusters, &cluster))
        panel->walk = tile_walk(&cluster, &panel->piece);
}

static bool next_piece(Panel *panel, Box *piece)
{
    bool found = tile_walk_next(&panel->walk, piece);
    if (found && panel->walk.done)
        start_cluster(panel);
    return found;
}

static void hold(Panel *panel, Box box)
{
    if (panel->holds && box_equal(&panel->held, &box))
        return;
    panel->holds = true;
    panel->held = box;
    panel->clusters = tile_walk(&box, &panel->cluster);
    start_cluster(panel);
}

static bool next_product_box(GemmSchedule *schedule, Box *box)
{
    const GemmLayout *layout = &schedule->layout;
    const Blocks *blocks = &schedule->blocks;
    int outer = blocks->columns_outermost;
    while (!tile_walk_next(&schedule->products, box)) {
        if (!tile_walk_next(&schedule->stacks, &schedule->stack))
            return false;
        /* Even an empty sum takes one product, to clear its block. */
        Box space = {.size = {3, {[2] = max64(layout->depth, 1)}}};
        Shape block = {3, {[2] = blocks->depth}};
        space.size.dim[outer] = layout->rows;
        space.size.dim[!outer] = layout->columns;
        block.dim[outer] = blocks->rows;
        block.dim[!outer] = blocks->columns;
        schedule->products = tile_walk(&space, &block);
    }
    return true;
}

static bool next_own_product_box(GemmSchedule *schedule, Box *box)
{
    if (!schedule->take)
        return next_product_box(schedule, box);
    if (!schedule->product_waits || schedule->product.completes)
        schedule->taken_block = schedule->take(schedule->worker);
    while (schedule->taken_block >= 0 && next_product_box(schedule, box)) {
        schedule->blocks_seen += box->start[2] == 0;
        if (schedule->blocks_seen > schedule->taken_block)
            return true;
    }
    return false;
}

/* Starts emitting what the last product completed, and loading what the next one needs. */
static void advance(GemmSchedule *schedule)
{
    const GemmLayout *layout = &schedule->layout;
    if (schedule->product.completes) {
        hold(&schedule->panel[PROGRAM_EMIT], schedule->block);
        schedule->emitted_block = schedule->taken_block;
    }
    Box box;
    schedule->product_waits = next_own_product_box(schedule, &box);
    if (!schedule->product_waits)
        return;
    int outer = schedule->blocks.columns_outermost;
    int64_t row = box.start[outer];
    int64_t rows = box.size.dim[outer];
    int64_t column = box.start[!outer];
    int64_t columns = box.size.dim[!outer];
    int64_t first = box.start[2];
    int64_t depth = min64(box.size.dim[2], layout->depth);
    const Box *stack = &schedule->stack;
    hold(&schedule->panel[PROGRAM_LEFT],
         gemm_panel_box(&layout->left, *stack, row, rows, first, depth));
    if (!schedule->blocks.shares_panel)
        hold(&schedule->panel[PROGRAM_RIGHT],
             gemm_panel_box(&layout->right, *stack, column, columns, first, depth));
    schedule->block = box_with_matrix(stack, row, rows, column, columns);
    schedule->product = gemm_product(schedule, stack, rows, columns, depth);
    schedule->product.accumulate = first > 0;
    schedule->product.completes = first + depth == layout->depth;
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
    for (int i = 0; i < GEMM_PANELS; i++)
        schedule->panel[i].walk.done = true;
    schedule->stacks = tile_walk(&(Box){.size = layout->stack}, &schedule->stack_block);
    schedule->products.done = true;
    /* Each element counts once for each step in depth, and as much again when it is emitted. */
    schedule->work_total =
        2 * (double)shape_elements(&layout->store.shape) * (double)max64(layout->depth, 1);
    advance(schedule);
}

/* Where a piece lies in a resident buffer in which each row is followed by `rows` - 1 others. */
static View resident_view(const Panel *panel, BufferId buffer, const Box *piece, int rows)
{
    View view = {.buffer = buffer};
    shape_strides(&panel->held.size, view.stride);
    for (int axis = 0; axis < piece->size.rank - 1; axis++)
        view.stride[axis] *= rows;
    for (int axis = 0; axis < piece->size.rank; axis++)
        view.offset += (piece->start[axis] - panel->held.start[axis]) * view.stride[axis] *
                       panel->element_size;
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
            launch->input[i] = tag == TAG_SUMS ? resident_view(panel, BUFFER_PRODUCT, piece, 1)
                                               : (View){.buffer = BUFFER_INPUT};
    }
    return launch;
}

static bool add_load(GemmSchedule *schedule, const Plan *plan, int program, Tile *tile)
{
    Panel *panel = &schedule->panel[program];
    const GemmSide *side =
        program == PROGRAM_LEFT ? &schedule->layout.left : &schedule->layout.right;
    const Program *code = &plan->work.program[program];
    Box piece;
    if (!next_piece(panel, &piece))
        return false;
    tile->region = piece;
    tile->step.may_fault = side->load.edge.formula->terms > 1;
    ProgramLaunch *launch = add_piece(schedule, plan, program, &piece, tile);
    int rows = gemm_spread(side).slow;
    launch->output = resident_view(panel, (BufferId)program, &piece, rows);
    launch_simplify(launch, code->inputs);
    if (rows == 2) {
        ProgramLaunch *second = step_add_program(&tile->step, program);
        *second = *launch;
        for (int i = 0; i < code->inputs; i++)
            if (code->input[i].tag == TAG_POSITION)
                second->input[i].offset = sizeof(int64_t);
        second->output.offset += panel->held.size.dim[piece.size.rank - 1] * panel->element_size;
    }
    return true;
}

static void add_emit(GemmSchedule *schedule, const Plan *plan, Tile *tile)
{
    const GemmLayout *layout = &schedule->layout;
    const Program *code = &plan->work.program[PROGRAM_EMIT];
    Box piece;
    if (!next_piece(&schedule->panel[PROGRAM_EMIT], &piece))
        return;
    ProgramLaunch *launch = add_piece(schedule, plan, PROGRAM_EMIT, &piece, tile);
    launch->output = tile_view(&layout->store.map, &piece, BUFFER_OUTPUT, 0);
    launch_simplify(launch, code->inputs);
    tile->box = index_map_box(&layout->store.map, &piece);
    tile->step.output_bytes = shape_elements(&piece.size) * program_output_bytes(code);
    schedule->work_done += (double)shape_elements(&piece.size) * (double)max64(layout->depth, 1);
}

Box gemm_schedule_locate(const GemmSchedule *schedule, const Tile *tile, const Outcome *outcome)
{
    int program = tile->step.launch[outcome->fault_launch].program.program;
    const MappedEdge *mapped = gemm_edge(&schedule->layout, program);
    Box element =
        box_element(program == PROGRAM_EMIT ? &tile->box : &tile->region, outcome->fault_position);
    if (program != PROGRAM_EMIT)
        element = index_map_box(&mapped->map, &element);
    for (int axis = 0; axis < element.size.rank; axis++)
        element.start[axis] += mapped->edge.origin[axis];
    return element;
}

bool gemm_schedule_next(GemmSchedule *schedule, const Plan *plan, Tile *tile)
{
    const Panel *panel = schedule->panel;
    if (!schedule->product_waits && panel[PROGRAM_EMIT].walk.done)
        return false;
    tile_clear(tile);
    if (!add_load(schedule, plan, PROGRAM_RIGHT, tile))
        add_load(schedule, plan, PROGRAM_LEFT, tile);
    add_emit(schedule, plan, tile);
    if (schedule->product_waits && panel[PROGRAM_LEFT].walk.done &&
        panel[PROGRAM_RIGHT].walk.done && panel[PROGRAM_EMIT].walk.done) {
        step_add(&tile->step, LAUNCH_PRODUCT)->product = schedule->product;
        int64_t depth = schedule->product.depth / schedule->layout.left.depth_parts;
        schedule->work_done +=
            (double)shape_elements(&schedule->block.size) * (double)max64(depth, 1);
        advance(schedule);
    }
    tile->progress = schedule->work_done / schedule->work_total;
    return true;
}
