#define STRIP_SEARCHES AVX2_STRIP_SEARCHES
#include "kernels/top_k/loops_template.h"

#define PRIMINGS AVX2_PRIMINGS
#include "kernels/top_k/priming_template.h"
