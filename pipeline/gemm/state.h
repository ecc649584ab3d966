/* What the files that plan a product share. */
#ifndef PIPELINE_GEMM_STATE_H
#define PIPELINE_GEMM_STATE_H

#include "pipeline/gemm/schedule.h"

typedef struct {
    Plan base;
    GemmSchedule schedule;
    BlockOrder order;
    DType wanted; /* this and the next are the job's */
    uint32_t overflow;
    Kind host_panel, device_panel;
    Program program[GEMM_PROGRAMS];
} Gemm;

/* Finishes arranging a plan whose blocks and buffers are settled. */
void gemm_start(Gemm *self, const Budget *budget);

/* Bytes of one element of the result, while it is summed. */
static inline int64_t gemm_sum_size(const Gemm *self)
{
    return (int64_t)kind_size(product_sum_kind(self->base.work.products.element)) *
           self->schedule.layout.right.line_parts;
}

#endif
