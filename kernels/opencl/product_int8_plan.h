/* How the int8 kernels would cut a product, and whether that is worth it. */
#ifndef KERNELS_OPENCL_PRODUCT_INT8_PLAN_H
#define KERNELS_OPENCL_PRODUCT_INT8_PLAN_H

#include "kernels/opencl/moduli.h"
#include "kernels/opencl/product_slabs.h"
#include "kernels/opencl/product_table.h"

#include "kernels/cl/int8_task.cl"

typedef struct {
    const Moduli *moduli; /* NULL for bytes */
    int most_moduli;      /* that the values can need; 1 for bytes */
    int parts;            /* 2 if they are complex */
    bool may_round;       /* they are floats, so some tiles may be left to another kernel */
    float redo_cost;      /* how many moduli would take as long as that kernel */
    Slabs slabs;
} Int8Plan;

/* NULL for bytes. */
const Moduli *moduli_for(const ProductWork *work);

/* Fails if no slab fits. */
bool int8_plan(Int8Plan *plan, const Device *device, const ProductWork *work,
               const TensorDesign *design, Error *error);

/* Whether residues of usual values would be faster than a kernel for the work's own type. */
bool residues_repay(const Device *device, const ProductWork *work, const TensorDesign *design);

/* The work of a kernel that redoes tiles: one slab, with the scratch memory kept for that. */
ProductWork int8_leftover_work(const Int8Plan *plan, const ProductWork *work);

#endif
