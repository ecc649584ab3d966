#include "core/sizes.h"
#include "pipeline/ops/ops.h"

static const Function *const TABLES[] = {
    ELEMENTWISE_FUNCTIONS, REDUCTION_FUNCTIONS,   VIEW_FUNCTIONS,     INDEXING_FUNCTIONS,
    RESHAPE_FUNCTIONS,     CONCATENATE_FUNCTIONS, TAKE_FUNCTIONS,     SEQUENCE_FUNCTIONS,
    MATMUL_FUNCTIONS,      FOURIER_FUNCTIONS,     FILTER_FUNCTIONS,   LAPACK_FUNCTIONS,
    COORDINATE_FUNCTIONS,  TOP_K_FUNCTIONS,       QUANTILE_FUNCTIONS, SORT_FUNCTIONS,
    TAKE_ALONG_FUNCTIONS,  CUMSUM_FUNCTIONS,
};

bool function_find(const char *name, Function *function)
{
    for (int i = 0; i < COUNT_OF(TABLES); i++) {
        for (const Function *listed = TABLES[i]; listed->name; listed++) {
            if (strcmp(name, listed->name) == 0) {
                *function = *listed;
                return true;
            }
        }
    }
    return operator_find(name, function);
}

static void offer(Spelling *spelling, const char *name)
{
    if (name[0] >= 'a' && name[0] <= 'z')
        spelling_offer(spelling, name);
}

void function_offer_names(Spelling *spelling)
{
    for (const Operator *op = OPERATORS; op->name; op++)
        offer(spelling, op->name);
    for (int i = 0; i < COUNT_OF(TABLES); i++)
        for (const Function *listed = TABLES[i]; listed->name; listed++)
            offer(spelling, listed->name);
    for (DType dtype = DTYPE_BOOL; dtype < DTYPE_COUNT; dtype++)
        offer(spelling, dtype_name(dtype));
}
