#include "pipeline/gemm/demand.h"

#include "kernels/host/launch.h"

/* Seconds for a multiply-add on one core, roughly; they only steer the choice of engine. */
#define SECONDS_PER_FLOAT32_TERM 2.5e-11
#define SECONDS_PER_INTEGER_TERM 2e-9

Demand gemm_demand(const Gemm *self, const Result *result)
{
    const Plan *plan = &self->base;
    const GemmLayout *layout = &self->schedule.layout;
    Kind sum = product_sum_kind(plan->work.products.element);
    double elements = (double)shape_elements(&layout->store.shape);
    double per_term = sum == KIND_Triple ? SECONDS_PER_INTEGER_TERM
                                         : SECONDS_PER_FLOAT32_TERM * kind_size(sum) / 4;
    per_term *= layout->right.line_parts * layout->right.depth_parts;
    Demand demand = {
        .passes = 1,
        .host_seconds = elements * (double)layout->depth / (layout->symmetric ? 2 : 1) * per_term,
        .bytes_written = elements * dtype_size(result->dtype),
        .source = plan->source,
        .sources = plan->sources,
    };
    for (int i = 0; i < plan->sources; i++)
        demand.bytes_read +=
            (double)shape_elements(&plan->source[i]->shape) * dtype_size(plan->source[i]->dtype);
    for (int program = 0; program < GEMM_PANELS; program++) {
        const MappedEdge *mapped = gemm_edge(layout, program);
        if (mapped->edge.formula->terms > 1 && !(program == PROGRAM_RIGHT && layout->symmetric))
            demand.host_seconds += host_seconds_per_element(&self->program[program]) *
                                   (double)shape_elements(&mapped->shape);
    }
    work_add_needs(&plan->work, &demand.needs);
    return demand;
}
