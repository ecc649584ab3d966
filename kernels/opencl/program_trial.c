#include "core/sizes.h"
#include "kernels/exact_sum.h"
#include "kernels/host/loops.h"
#include "kernels/opencl/launch.h"
#include "kernels/opencl/program_samples.h"

/* Of sums of float64, beside the sum of their terms' magnitudes. */
#define SUM_PRECISION 1e-11

/* The bytes of each input's samples. */
enum { ROOM = SAMPLE_ROOM * sizeof(NodeValue) * 2 };

/* One launch over the samples, which lie in `rows` rows of `columns`. A fold has a result for each
 * column. */
typedef struct {
    Trial *trial;
    const ProgramKernel *kernel;
    Samples samples;
    int64_t rows, columns;
    ProgramLaunch launch;
} Round;

static const NodeValue *values_of(const Round *self, int64_t sample, int output)
{
    return self->samples.output + (sample * self->kernel->program->outputs + output) * 2;
}

static bool load_inputs(Round *self)
{
    const Program *program = self->kernel->program;
    char *data = trial_buffer(self->trial, BUFFER_INPUT, program->inputs * ROOM);
    for (int i = 0; data && i < program->inputs; i++) {
        int64_t size = kind_size(program->input[i].kind);
        int64_t offset = program->input[i].is_position ? 0 : i * ROOM;
        self->launch.input[i] = (View){BUFFER_INPUT, offset, {0}};
        for (int64_t sample = 0; sample < SAMPLE_ROOM; sample++)
            memcpy(data + i * ROOM + sample * size,
                   &self->samples.input[sample * program->inputs + i], (size_t)size);
    }
    return data != NULL;
}

/* Returns the status, which the outputs follow. */
static const char *launch_rows(Round *self, int64_t rows, int64_t columns)
{
    const Program *program = self->kernel->program;
    Trial *trial = self->trial;
    ProgramLaunch *launch = &self->launch;
    self->rows = rows;
    self->columns = columns;
    launch->merges_copies = program_folds(program);
    for (int i = 0; i < program->outputs; i++)
        launch->merges_copies &= program->output[i].fold < FOLD_EXACT;
    launch->copies = launch->merges_copies ? 2 : 1;
    launch->size = (Shape){2, {rows, columns}};
    launch->output = (View){BUFFER_OUTPUT, 0, {program_folds(program) ? 0 : columns, 1}};
    for (int i = 0; i < program->inputs; i++)
        shape_strides(&launch->size, launch->input[i].stride);
    shape_strides(&launch->size, launch->place.stride);
    launch->size.rank -= columns == 1;
    char *status =
        trial_buffer(trial, BUFFER_OUTPUT,
                     STATUS_BYTES + launch_output_offset(launch, program, program->outputs));
    if (!status)
        return NULL;
    memset(status, 0xff, STATUS_BYTES);
    return trial_upload(trial) && program_kernel_launch(self->kernel, launch, 0, trial->buffer,
                                                        &trial->chain, trial->error)
               ? trial_download(trial, BUFFER_OUTPUT)
               : NULL;
}

static double real_of(const Round *self, const NodeValue *value, int node)
{
    Kind kind = self->kernel->program->node[node].kind;
    if (kind != KIND_f32 && kind != KIND_f64)
        return (double)(i64)value->low;
    return kind == KIND_f32 ? (double)f32_from_bits((u32)value->low) : f64_from_bits(value->low);
}

static void check_stored(const Round *self, int number, const char *got, bool is_rough)
{
    const Output *output = &self->kernel->program->output[number];
    int size = kind_size(output->word);
    for (int64_t i = 0; i < self->rows * self->columns; i++) {
        const NodeValue *value = values_of(self, i, number);
        double real = real_of(self, value, output->node);
        if (is_rough || isnan(real))
            trial_expect_near(self->trial, trial_real(got, i, size), real,
                              fabs(real) * ROUGH_PRECISION);
        else
            trial_expect_same(self->trial, got + i * size, value, size);
    }
}

static void check_states(const Round *self, int number, const char *got, bool is_rough)
{
    const Output *output = &self->kernel->program->output[number];
    int second = output->second == NO_NODE ? output->node : output->second;
    u64 wanted[2 * MOST_FOLD_WORDS] = {0};
    FoldBounds bounds = {.precision = is_rough ? ROUGH_PRECISION : SUM_PRECISION};
    for (int64_t i = 0; i < self->rows * self->columns; i++) {
        const NodeValue *value = values_of(self, i, number);
        States states = {(char *)wanted + i % self->columns * kind_size(output->word),
                         self->columns};
        PORTABLE_LOOPS.add[output->fold](states, value, value + 1, 1, 1);
        bounds.values += fabs(real_of(self, value, output->node));
        bounds.seconds += fabs(real_of(self, value + 1, second));
    }
    trial_expect_states(self->trial, output, got, wanted, self->columns, bounds);
}

static Unpacked unpack(const Program *program, int node, NodeValue value)
{
    Kind kind = node == NO_NODE ? KIND_i64 : program->node[node].kind;
    if (kind == KIND_i64)
        return unpack_i64(node == NO_NODE ? 1 : (i64)value.low);
    return kind == KIND_Wide  ? unpack_Wide(make_wide(value.low, (i64)value.middle))
           : kind == KIND_f32 ? unpack_f32(f32_from_bits((u32)value.low))
                              : unpack_f64(f64_from_bits(value.low));
}

static double rounded(ExactSum sum, const void *words)
{
    memcpy(sum.word, words, (size_t)sum.words * sizeof sum.word[0]);
    return exact_sum_round(&sum, 1, &(bool){0});
}

static bool check_counters(const Round *self, int number, const char *got, bool is_rough)
{
    const Program *program = self->kernel->program;
    const Output *output = &program->output[number];
    int64_t bytes = output->words * (int64_t)sizeof(i64);
    i64 *wanted = trial_allocate(self->trial, bytes);
    double magnitudes = 0;
    for (int64_t i = 0; wanted && i < self->rows; i++) {
        const NodeValue *value = values_of(self, i, number);
        if (output->fold == FOLD_EXACT)
            sum_add_product(wanted, unpack(program, output->node, value[0]),
                            unpack(program, output->second, value[1]));
        else if (value->low < (u64)output->words)
            wanted[value->low]++;
        magnitudes +=
            fabs(real_of(self, value, output->node) *
                 (output->second == NO_NODE ? 1 : real_of(self, value + 1, output->second)));
    }
    ExactSum scale = {output->unit_exponent, output->words, {0}};
    if (wanted && is_rough)
        trial_expect_near(self->trial, rounded(scale, got), rounded(scale, wanted),
                          2 * ROUGH_PRECISION * magnitudes);
    else if (wanted)
        trial_expect_same(self->trial, got, wanted, bytes);
    return wanted != NULL;
}

static bool has_faulted(const char *status)
{
    return *(const uint32_t *)status != STATUS_NO_FAULT;
}

static bool try_columns(Round *self, int64_t columns)
{
    const Program *program = self->kernel->program;
    const char *status = launch_rows(self, self->samples.count / columns, columns);
    if (!status)
        return false;
    self->trial->is_wrong |= has_faulted(status) && !self->samples.may_fault;
    for (int i = 0; i < program->outputs; i++) {
        const Output *output = &program->output[i];
        const char *got = status + STATUS_BYTES + launch_output_offset(&self->launch, program, i);
        Knowledge knowledge = samples_knowledge(&self->samples, output);
        if (knowledge == KNOWN_NOT)
            continue;
        if (output->fold == FOLD_NONE)
            check_stored(self, i, got, knowledge == KNOWN_ROUGHLY);
        else if (output->fold < FOLD_EXACT)
            check_states(self, i, got, knowledge == KNOWN_ROUGHLY);
        else if (!check_counters(self, i, got, knowledge == KNOWN_ROUGHLY))
            return false;
    }
    return true;
}

static bool try_faults(Round *self)
{
    const Program *program = self->kernel->program;
    for (int faulty = 0; faulty < self->samples.faulty; faulty++) {
        int64_t sample = MOST_SAMPLES + faulty;
        const NodeValue *input = self->samples.input + sample * program->inputs;
        for (int i = 0; i < program->inputs; i++) {
            int64_t size = kind_size(program->input[i].kind);
            self->launch.input[i].offset = program->input[i].is_position
                                               ? (int64_t)input[i].low * size
                                               : i * ROOM + sample * size;
        }
        const char *status = launch_rows(self, 1, 1);
        if (!status)
            return false;
        self->trial->is_wrong |= *(const uint32_t *)status != self->samples.fault[faulty];
    }
    return true;
}

bool program_trial(Trial *trial, const void *kernel)
{
    Round *self = trial_allocate(trial, sizeof *self);
    if (!self)
        return false;
    self->trial = trial;
    self->kernel = kernel;
    const Program *program = self->kernel->program;
    if (!samples_make(&self->samples, program, trial))
        return false;
    trial->is_idle = self->samples.count < 2;
    /* Counters are only for whole arrays. */
    bool has_columns = self->kernel->rank > 1;
    for (int i = 0; i < program->outputs; i++)
        has_columns &= program->output[i].fold < FOLD_EXACT;
    return trial->is_idle || (load_inputs(self) && try_columns(self, 1) &&
                              (!has_columns || try_columns(self, 2)) && try_faults(self));
}
