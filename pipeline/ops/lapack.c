/* solve and eigh, on the host through LAPACK, for matrices that fit in memory. As in NumPy, they
 * compute in double precision and round the result to the inputs' type. */
#include "core/library.h"
#include "core/sizes.h"
#include "formats/views/mapped_read.h"
#include "kernels/host/blas.h"
#include "pipeline/ops/condition.h"
#include "pipeline/ops/ops.h"
#include "pipeline/pass/shapes.h"
#include "pipeline/plan/tiling.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

/* LAPACK counts the workspace of eigh, over 2 n^2 numbers, in an int. */
enum { LARGEST_ORDER = 32000 };
/* With less, waking the threads for each column costs more than they give. */
enum { ORDER_PER_THREAD = 512 };

typedef struct {
    void (*gesv)(const int *n, const int *columns, double *a, const int *lda, int *pivot, double *b,
                 const int *ldb, int *info);
    void (*syevd)(const char *job, const char *triangle, const int *n, double *a, const int *lda,
                  double *values, double *work, const int *lwork, int *iwork, const int *liwork,
                  int *info, size_t job_length, size_t triangle_length);
    void (*heevd)(const char *job, const char *triangle, const int *n, double *a, const int *lda,
                  double *values, double *work, const int *lwork, double *rwork, const int *lrwork,
                  int *iwork, const int *liwork, int *info, size_t job_length,
                  size_t triangle_length);
    ConditionLapack condition;
} Lapack;

typedef struct DenseStage DenseStage;

/* Works on one matrix of the stack, and leaves its result in `matrix[1]`. Returns LAPACK's info. */
typedef int Solver(DenseStage *self, const Lapack *lapack);

struct DenseStage {
    Stage base;
    const Node *node;
    const Script *script;
    Solver *solver;
    const char *failure; /* what a positive info says of the matrix */
    Source *source[2];
    int parts;         /* 2 for complex numbers, else 1 */
    int order;         /* of the square matrix */
    int rows, columns; /* of each matrix of the result */
    double *matrix[2]; /* in Fortran order: the square one, then the other input or the result */
    double *work;      /* also holds the result in C order */
    int *integers;
    Warnings *warnings; /* may be NULL */
    bool is_single;     /* the square matrix has only float32's digits */
    bool is_doubtful;   /* one was singular but for rounding */
};

static int64_t work_doubles(const DenseStage *self)
{
    int64_t order = self->order;
    return self->parts *
           max64(2 * order * order + 6 * order + 1, (int64_t)self->rows * self->columns);
}

static int solve_matrix(DenseStage *self, const Lapack *lapack)
{
    int info = 0;
    int64_t doubles = (int64_t)self->order * self->order * self->parts;
    memcpy(self->work, self->matrix[0], (size_t)doubles * sizeof(double));
    lapack->gesv(&self->order, &self->columns, self->matrix[0], &self->order, self->integers,
                 self->matrix[1], &self->order, &info);
    Factored factored = {self->order,     self->parts,          self->work,
                         self->matrix[0], self->work + doubles, self->integers};
    self->is_doubtful =
        self->is_doubtful ||
        (info == 0 && is_nearly_singular(&lapack->condition, &factored,
                                         self->is_single ? (double)FLT_EPSILON : DBL_EPSILON));
    return info;
}

/* Turns an eigenvector so that its largest element is real and positive. */
static void put_vector(double *to, const double *from, int order, int parts)
{
    double size = 0;
    double turn[2] = {1, 0};
    for (const double *at = from; at < from + order * parts; at += parts) {
        double own = hypot(at[0], parts == 2 ? at[1] : 0);
        turn[0] = own > size ? at[0] / own : turn[0];
        turn[1] = own > size && parts == 2 ? -at[1] / own : turn[1];
        size = fmax(size, own);
    }
    for (int i = 0; i < order * parts; i += parts) {
        to[i] = from[i] * turn[0] - (parts == 2 ? from[i + 1] * turn[1] : 0);
        if (parts == 2)
            to[i + 1] = from[i] * turn[1] + from[i + 1] * turn[0];
    }
}

/* The result's first row has the eigenvalues, and each one's vector is below it. */
static int decompose_matrix(DenseStage *self, const Lapack *lapack)
{
    int n = self->order;
    int info = 0;
    int integers = 3 + 5 * n;
    int reals = 2 * n * n + 6 * n + 1;
    int complexes = n * n + 2 * n;
    double *values = self->matrix[0] + (int64_t)n * n * self->parts;
    if (self->parts == 1)
        lapack->syevd("V", "L", &n, self->matrix[0], &n, values, self->work, &reals, self->integers,
                      &integers, &info, 1, 1);
    else
        lapack->heevd("V", "L", &n, self->matrix[0], &n, values, self->work + reals, &complexes,
                      self->work, &reals, self->integers, &integers, &info, 1, 1);
    for (int64_t k = 0; k < n; k++) {
        double *column = self->matrix[1] + k * self->rows * self->parts;
        column[self->parts - 1] = 0;
        column[0] = values[k];
        put_vector(column + self->parts, self->matrix[0] + k * n * self->parts, n, self->parts);
    }
    return info;
}

static bool fail_for_matrix(const DenseStage *self, const Box *box, const char *what, Error *error)
{
    Box stack = *box;
    stack.size.rank -= 2;
    error_set(error, ERROR_DATA, "the matrix%s%s %s", stack.size.rank ? " at " : "",
              stack.size.rank ? box_index_text(&stack, 0).text : "", what);
    return script_point_at(self->script, self->node->column, error);
}

/* Reads the matrix that is broadcast to a box of the result. */
static bool read_matrix(DenseStage *self, int input, const Box *result, Error *error)
{
    Source *source = self->source[input];
    Box box = {.size = source_shape(source)};
    int last = box.size.rank - 1;
    for (int axis = 0; axis < last - 1; axis++) {
        bool repeats = box.size.dim[axis] == 1;
        box.start[axis] = repeats ? 0 : result->start[axis + result->size.rank - box.size.rank];
        box.size.dim[axis] = 1;
    }
    Destination to = {(char *)self->matrix[input], {0}};
    to.stride[last - 1] = 1;
    to.stride[last] = self->order;
    IndexMap map = source_storage_map(source);
    if (!mapped_read(source, &map, &box, &to, error))
        return false;
    for (int64_t i = 0; input == 0 && i < shape_elements(&box.size) * self->parts; i++)
        if (!isfinite(self->matrix[0][i]))
            return fail_for_matrix(self, result, "has NaN or infinite elements", error);
    return true;
}

static bool write_matrix(DenseStage *self, const Box *box, Sink *sink, Error *error)
{
    bool is_single = dtype_part(sink->dtype) == DTYPE_FLOAT32;
    int64_t count = 0;
    for (int64_t row = 0; row < self->rows; row++) {
        for (int64_t i = 0; i < (int64_t)self->columns * self->parts; i++, count++) {
            int64_t column = i / self->parts;
            double value =
                self->matrix[1][(column * self->rows + row) * self->parts + i % self->parts];
            float single = (float)value;
            size_t size = is_single ? sizeof single : sizeof value;
            memcpy((char *)self->work + (size_t)count * size, is_single ? (void *)&single : &value,
                   size);
        }
    }
    return sink_write(sink, &(WriteRequest){.box = box, .data = self->work}, error);
}

static bool load_lapack(const DenseStage *self, Lapack *lapack, int threads, Error *error)
{
    Blas blas;
    const Symbol symbols[] = {{self->parts == 2 ? "zgesv_" : "dgesv_", &lapack->gesv},
                              {self->parts == 2 ? "zgetrf_" : "dgetrf_", &lapack->condition.getrf},
                              {self->parts == 2 ? "zgecon_" : "dgecon_", &lapack->condition.gecon},
                              {"dsyevd_", &lapack->syevd},
                              {"zheevd_", &lapack->heevd},
                              {NULL, NULL}};
    threads = (int)clamp64(max64(self->order, self->columns) / ORDER_PER_THREAD, 1, threads);
    if (!blas_load(&blas, threads) || !library_bind(blas.library, symbols))
        return fail(error, ERROR_UNAVAILABLE, "%s needs LAPACK; install the package " BLAS_PACKAGE,
                    self->node->op->name);
    blas_limit_threads(&blas);
    return true;
}

static bool allocate_matrices(DenseStage *self, const Job *job, Error *error)
{
    int64_t order = self->order;
    int64_t doubles[] = {order * order * self->parts + order,
                         (int64_t)self->rows * self->columns * self->parts, work_doubles(self)};
    int64_t bytes = (doubles[0] + doubles[1] + doubles[2]) * (int64_t)sizeof(double);
    if (bytes > max64(account_unheld(&job->memory), MIB))
        return memory_refuse(&job->settings, self->node->op->name, "matrices",
                             bytes + bytes / (TEMPORARY_SHARE - 1), error);
    if (!(self->matrix[0] = allocate((size_t)bytes, error)))
        return false;
    self->matrix[1] = self->matrix[0] + doubles[0];
    self->work = self->matrix[1] + doubles[1];
    return (self->integers = allocate((size_t)(3 + 5 * order) * sizeof(int), error)) != NULL;
}

static bool warn_of_doubt(const DenseStage *self, Error *error)
{
    return !self->is_doubtful ||
           warnings_add(self->warnings, error,
                        "solve: a matrix is singular but for %s's rounding, so the solution may "
                        "have no right digit; %sleave out columns that depend on others, or add a "
                        "little to the diagonal",
                        self->is_single ? "float32" : "float64",
                        self->is_single ? "give --dtype float64, " : "");
}

static bool run(Stage *stage, Job *job, Sink *sink, Error *error)
{
    DenseStage *self = (DenseStage *)stage;
    const Shape *shape = &self->node->shape;
    Shape one = shape_collapsed(shape, (1U << (shape->rank - 2)) - 1);
    TileWalk matrices = tile_walk(&(Box){.size = *shape}, &one);
    Lapack lapack;
    bool done = matrices.done || (load_lapack(self, &lapack, job->settings.threads, error) &&
                                  allocate_matrices(self, job, error));
    for (Box box; done && tile_walk_next(&matrices, &box);) {
        for (int i = 0; done && i < stage->demand.sources; i++)
            done = read_matrix(self, i, &box, error);
        done = done &&
               (self->solver(self, &lapack) == 0 ||
                fail_for_matrix(self, &box, self->failure, error)) &&
               write_matrix(self, &box, sink, error);
    }
    free(self->matrix[0]);
    free(self->integers);
    for (int i = 0; done && i < stage->demand.sources; i++)
        done = source_finish(self->source[i], error);
    return done && warn_of_doubt(self, error);
}

static void close_stage(Stage *stage)
{
    free(stage);
}

/* Asks for the inputs as doubles, and returns the type of the result. Notes which were less. */
static DType open_inputs(Planner *planner, const Node *node, Source **source, bool *was_single)
{
    Graph *graph = planner->graph;
    bool is_complex = false;
    bool is_single = true;
    for (int i = 0; i < node->inputs; i++) {
        if (!(source[i] = planner_input(planner, node->input[i])))
            return DTYPE_NONE;
        is_complex |= dtype_is_complex(source[i]->dtype);
        was_single[i] = dtype_part(graph->rules.dtype) != DTYPE_FLOAT64 &&
                        computed_dtype(dtype_part(source[i]->dtype)) == DTYPE_FLOAT32;
        is_single &= was_single[i];
    }
    DType doubles = is_complex ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
    for (int i = 0; i < node->inputs; i++) {
        bool is_ready = source[i]->dtype == doubles && !source[i]->swapped;
        Node *cast = is_ready ? node->input[i] : graph_cast(graph, node->input[i], doubles);
        if (!cast || !(source[i] = planner_input(planner, cast)))
            return DTYPE_NONE;
    }
    return !is_single ? doubles : is_complex ? DTYPE_COMPLEX64 : DTYPE_FLOAT32;
}

static Stage *open_stage(Planner *planner, Node *node, const Storing *storing)
{
    (void)storing;
    static const StageOps OPS = {.run = run, .close = close_stage};
    Source *source[2] = {0};
    bool was_single[2] = {0};
    DType dtype = open_inputs(planner, node, source, was_single);
    DenseStage *self = dtype ? allocate(sizeof *self, planner->graph->error) : NULL;
    if (!self)
        return NULL;
    const Shape *square = &node->input[0]->shape;
    const Pairing *pairing = planner->graph->rules.pairing;
    bool solves = node->inputs == 2;
    *self = (DenseStage){{.ops = &OPS, .result = {dtype, node->shape}},
                         node,
                         planner->graph->rules.script,
                         solves ? solve_matrix : decompose_matrix,
                         solves ? "is singular" : "has eigenvalues that did not converge",
                         {source[0], source[1]},
                         1 + dtype_is_complex(dtype),
                         (int)square->dim[square->rank - 1],
                         (int)node->shape.dim[node->shape.rank - 2],
                         .columns = (int)node->shape.dim[node->shape.rank - 1],
                         .warnings = pairing ? pairing->warnings : NULL,
                         .is_single = was_single[0]};
    self->base.demand = (Demand){.source = self->source, .sources = node->inputs};
    return &self->base;
}

static bool check_square(Graph *graph, const Node *node)
{
    const Shape *shape = &node->shape;
    if (shape->rank < 2 || shape->dim[shape->rank - 1] != shape->dim[shape->rank - 2])
        return graph_fail(graph, ERROR_DATA, "shape %s is not that of square matrices",
                          shape_text(shape).text);
    return shape->dim[shape->rank - 1] <= LARGEST_ORDER ||
           graph_fail(graph, ERROR_DATA, "LAPACK takes at most %d rows", LARGEST_ORDER);
}

static bool infer_solve(Graph *graph, Node *node, Axes *axes)
{
    const Node *a = node->input[0];
    const Node *b = node->input[1];
    if (!check_square(graph, a))
        return false;
    Shape stack[] = {a->shape, b->shape};
    stack[0].rank -= 2;
    stack[1].rank -= 2;
    if (b->shape.rank < 2 || b->shape.dim[stack[1].rank] != a->shape.dim[stack[0].rank] ||
        b->shape.dim[b->shape.rank - 1] > INT32_MAX || !shape_broadcast(&stack[0], &stack[1]))
        return graph_fail(graph, ERROR_DATA, "cannot solve %s for right-hand sides of %s",
                          shape_text(&a->shape).text, shape_text(&b->shape).text);
    Axes other;
    node_axes(a, axes);
    node_axes(b, &other);
    axes->rank -= 2;
    other.rank -= 2;
    axes_broadcast(axes, &other);
    axes->axis[axes->rank++] = a->axis[a->shape.rank - 1];
    axes->axis[axes->rank++] = b->axis[b->shape.rank - 1];
    return true;
}

static bool check_equations(const Graph *graph, const Node *node)
{
    Axes axes[2];
    for (int i = 0; i < 2; i++) {
        node_axes(node->input[i], &axes[i]);
        axes[i].rank--;
    }
    return pairing_check_broadcast(graph->rules.pairing, &axes[0], &axes[1], graph->error);
}

static bool infer_eigh(Graph *graph, Node *node, Axes *axes)
{
    if (!check_square(graph, node->input[0]))
        return false;
    node_axes(node->input[0], axes);
    int64_t order = axes->axis[axes->rank - 1].extent;
    axes->axis[axes->rank - 2] = (Axis){.extent = order + 1};
    axes->axis[axes->rank - 1] = (Axis){.extent = order};
    return true;
}

/* Without the axis of one element that is `back` from the end. */
static Node *drop_axis(Graph *graph, Node *node, int back)
{
    if (!node)
        return NULL;
    Shape shape = node->shape;
    shape.dim[shape.rank - 2] = shape.dim[shape.rank - (back == 2 ? 1 : 2)];
    shape.rank--;
    return graph_reshape(graph, node, &shape);
}

static Object build_solve(Call *call)
{
    static const Op OP = {"solve", infer_solve, check_equations, .open_stage = open_stage,
                          .stores_own_type = true};
    Graph *graph = call->graph;
    Node *a = call_array(call, &call->argument[0]);
    Node *b = a ? call_array(call, &call->argument[1]) : NULL;
    bool is_vector = b && b->shape.rank == 1;
    Node *input[] = {a, is_vector ? graph_expand(graph, b, 1U << 1) : b};
    Node *solution = graph_add(graph, &OP, input, 2, NULL, 0);
    return object_of(is_vector ? drop_axis(graph, solution, 1) : solution);
}

static Object build_eigh(Call *call)
{
    static const Op OP = {"eigh", infer_eigh, .open_stage = open_stage, .stores_own_type = true};
    Graph *graph = call->graph;
    Node *a = call_array(call, &call->argument[0]);
    Node *both = graph_add(graph, &OP, &a, 1, NULL, 0);
    if (!both)
        return object_of(NULL);
    int rows = both->shape.rank - 2;
    Node *values = drop_axis(graph, graph_slice(graph, both, rows, (Stretch){0, 1, 1}), 2);
    Node *vectors = graph_slice(graph, both, rows, (Stretch){1, 1, both->shape.dim[rows + 1]});
    return object_of_tuple(graph, (Node *[]){graph_unary(graph, "real", values), vectors}, 2);
}

const Function LAPACK_FUNCTIONS[] = {
    {"solve", "a b", .build = build_solve},
    {"eigh", "a", .build = build_eigh},
    {0},
};
