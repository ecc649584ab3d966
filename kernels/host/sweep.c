#include "kernels/host/sweep.h"

#include "core/sizes.h"

#include <stdlib.h>

enum { BLOCK = 512, REGISTER_BYTES = BLOCK * sizeof(Triple) };

/* Applies one instruction to `count` elements, and returns the highest fault. */
typedef u32 Loop(void *out, const void *const *in, int count, u32 overflow);

/* The types are pasted into casts, where they cannot be parenthesised. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define LOOP(function, Result, ...)                                                       \
    static u32 loop_##function(void *out, const void *const *in, int count, u32 overflow) \
    {                                                                                     \
        Check check = {overflow, FAULT_NONE};                                             \
        Result *restrict result = out;                                                    \
        for (int i = 0; i < count; i++)                                                   \
            result[i] = function(&check, __VA_ARGS__);                                    \
        return check.fault;                                                               \
    }
#define AT(Type, number) ((const Type *)in[number])[i]
/* NOLINTEND(bugprone-macro-parentheses) */
#define LOOP1(function, Result, A) LOOP(function, Result, AT(A, 0))
#define LOOP2(function, Result, A, B) LOOP(function, Result, AT(A, 0), AT(B, 1))
#define LOOP3(function, Result, A, B, C) LOOP(function, Result, AT(A, 0), AT(B, 1), AT(C, 2))
INSTRUCTIONS(LOOP1, LOOP2, LOOP3)

#define LOOP_ROW(function, ...) [OP_##function] = loop_##function,
static Loop *const LOOPS[OP_COUNT] = {INSTRUCTIONS(LOOP_ROW, LOOP_ROW, LOOP_ROW)};

typedef struct {
    const Program *program;
    const Sweep *sweep;
    char *const *buffer;
    char *registers;
    int64_t *partial_sum;
} Interpreter;

int64_t host_sweep_register_bytes(void)
{
    return (int64_t)MAX_NODES * REGISTER_BYTES;
}

static inline void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t count, size_t size)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* Steps are in elements. Each constant size lets the compiler turn memcpy into one move. */
static void copy_strided(char *to, int64_t to_step, const char *from, int64_t from_step,
                         int64_t count, int size)
{
    to_step *= size;
    from_step *= size;
    if (to_step == size && from_step == size)
        memcpy(to, from, (size_t)(count * size));
    else if (size == 2)
        copy_each(to, to_step, from, from_step, count, 2);
    else if (size == 4)
        copy_each(to, to_step, from, from_step, count, 4);
    else if (size == 8)
        copy_each(to, to_step, from, from_step, count, 8);
    else
        copy_each(to, to_step, from, from_step, count, (size_t)size);
}

/* The elements of a view from one position to the end of its row. */
typedef struct {
    char *first;
    int64_t step;
    int64_t count;
} Row;

static Row row_at(const Interpreter *interpreter, const View *view, int64_t position, int size)
{
    const Shape *shape = &interpreter->sweep->size;
    Row row = {interpreter->buffer[view->buffer] + view->offset, 1, 1};
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int64_t index = axis ? position % shape->dim[axis] : position;
        if (axis == shape->rank - 1) {
            row.step = view->stride[axis];
            row.count = shape->dim[axis] - index;
        }
        row.first += index * view->stride[axis] * size;
        position /= axis ? shape->dim[axis] : 1;
    }
    return row;
}

/* The block's place in the view, if it is contiguous there. */
static char *in_place(const Interpreter *interpreter, const View *view, int64_t position, int count,
                      int size)
{
    Row row = row_at(interpreter, view, position, size);
    return row.step == 1 && row.count >= count ? row.first : NULL;
}

/* Copies a block between a register and a view, in the direction that `gather` says. */
static void transfer(const Interpreter *interpreter, const View *view, int64_t position, int count,
                     int size, char *block, bool gather)
{
    for (int64_t done = 0; done < count;) {
        Row row = row_at(interpreter, view, position + done, size);
        int64_t length = min64(row.count, count - done);
        if (gather)
            copy_strided(block + done * size, 1, row.first, row.step, length, size);
        else
            copy_strided(row.first, row.step, block + done * size, 1, length, size);
        done += length;
    }
}

static u32 run_block(const Interpreter *interpreter, int64_t position, int count)
{
    const Program *program = interpreter->program;
    const View *output = &interpreter->sweep->output;
    int result_size = kind_size(program_result_kind(program));
    char *destination =
        program->sum_words ? NULL : in_place(interpreter, output, position, count, result_size);
    char *value[MAX_NODES];
    u32 fault = FAULT_NONE;
    for (int i = 0; i < program->nodes; i++) {
        const Node *node = &program->node[i];
        value[i] = interpreter->registers + (size_t)i * REGISTER_BYTES;
        if (node->op == OP_INPUT) {
            const View *view = &interpreter->sweep->input[node->argument[0]];
            char *source = in_place(interpreter, view, position, count, kind_size(node->kind));
            if (source)
                value[i] = source;
            else
                transfer(interpreter, view, position, count, kind_size(node->kind), value[i], true);
        } else if (node->op != OP_CONSTANT) {
            const void *in[] = {value[node->argument[0]], value[node->argument[1]],
                                value[node->argument[2]]};
            if (i == program->result && destination)
                value[i] = destination;
            fault = (u32)max64(fault, LOOPS[node->op](value[i], in, count, program->overflow));
        }
    }
    if (program->sum_words) {
        const Term *a = (const void *)value[program->result];
        const Term *b = (const void *)value[program->factor];
        for (int i = 0; i < count; i++)
            sum_add_product(interpreter->partial_sum, a[i], b[i]);
    } else if (value[program->result] != destination) {
        transfer(interpreter, output, position, count, result_size, value[program->result], false);
    }
    return fault;
}

Outcome host_sweep(const Program *program, const Sweep *sweep, char *const buffer[BUFFER_COUNT],
                   void *registers, int64_t *partial_sum)
{
    Interpreter interpreter = {program, sweep, buffer, registers, partial_sum};
    int64_t elements = shape_elements(&sweep->size);
    for (int i = 0; i < program->nodes; i++) {
        const Node *node = &program->node[i];
        if (node->op == OP_CONSTANT)
            copy_strided(interpreter.registers + (size_t)i * REGISTER_BYTES, 1,
                         (const char *)node->constant, 0, min64(elements, BLOCK),
                         kind_size(node->kind));
    }
    int64_t block = BLOCK;
    for (int64_t position = 0; position < elements;) {
        u32 fault = run_block(&interpreter, position, (int)min64(block, elements - position));
        if (fault && block == 1)
            return (Outcome){.fault = fault, .fault_position = position};
        /* Go over a faulty block again singly, to find the element. */
        if (fault)
            block = 1;
        else
            position += block;
    }
    return (Outcome){0};
}

bool host_evaluate(const Program *program, void *result, uint32_t *fault, Error *error)
{
    void *registers = allocate((size_t)host_sweep_register_bytes(), error);
    if (!registers)
        return false;
    char *buffer[BUFFER_COUNT];
    for (int i = 0; i < BUFFER_COUNT; i++)
        buffer[i] = result;
    int64_t unused_sum[EXACT_SUM_WORDS] = {0};
    *fault =
        host_sweep(program, &(Sweep){.output.buffer = BUFFER_OUTPUT}, buffer, registers, unused_sum)
            .fault;
    free(registers);
    return true;
}
