#include "pipeline/gemm/demand.h"

#include "core/sizes.h"
#include "kernels/host/launch.h"
#include "kernels/host/product.h"

static bool suits_int8(const Gemm *self)
{
    enum { SHORTEST_FOR_INTEGERS = 256, SHORTEST_FOR_FLOATS = 2048 };
    const GemmLayout *layout = &self->schedule.layout;
    const ProductWork *products = &self->base.work.products;
    return products->element != KIND_f32 && products->precision != PRECISION_STRICT &&
           min64(min64(layout->rows, layout->columns), layout->depth) >=
               (products->term_bits > 0 ? SHORTEST_FOR_INTEGERS : SHORTEST_FOR_FLOATS);
}

Demand gemm_demand(const Gemm *self, const Result *result)
{
    const Plan *plan = &self->base;
    const GemmLayout *layout = &self->schedule.layout;
    double elements = (double)shape_elements(&layout->store.shape);
    double per_term = host_seconds_per_term(plan->work.products.element, layout->rows,
                                            layout->columns, layout->depth);
    per_term *= layout->right.line_parts * layout->right.depth_parts;
    Demand demand = {
        .passes = 1,
        .host_seconds = elements * (double)layout->depth / (layout->symmetric ? 2 : 1) * per_term,
        .bytes_written = elements * dtype_size(result->dtype),
        .source = plan->source,
        .sources = plan->sources,
        .launches[LAUNCH_PRODUCT] = 1,
    };
    demand.int8_seconds = suits_int8(self) ? demand.host_seconds : 0;
    demand.has_float_residues = suits_int8(self) && plan->work.products.term_bits == 0;
    for (int i = 0; i < plan->sources; i++)
        demand_add_read(&demand, plan->source[i], false);
    for (int program = 0; program < GEMM_PANELS; program++) {
        const MappedEdge *mapped = gemm_edge(layout, program);
        if (mapped->edge.formula->terms > 1 && !(program == PROGRAM_RIGHT && layout->symmetric))
            demand.host_seconds += host_seconds_per_element(&self->program[program]) *
                                   (double)shape_elements(&mapped->shape);
    }
    work_add_needs(&plan->work, &demand.needs);
    return demand;
}
