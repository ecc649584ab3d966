/* The OpenCL 1.2 interface, and its statuses in words. */
#ifndef KERNELS_OPENCL_API_H
#define KERNELS_OPENCL_API_H

#include "core/error.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

/* Sets the error "the OpenCL device could not `action`: ..." for a status other than CL_SUCCESS. */
void cl_explain(cl_int status, const char *action, Error *error);

static inline bool cl_check(cl_int status, const char *action, Error *error)
{
    if (status != CL_SUCCESS)
        cl_explain(status, action, error);
    return status == CL_SUCCESS;
}

#endif
