#define STRIP_SEARCHES PORTABLE_STRIP_SEARCHES
#include "kernels/top_k/loops_template.h"

#define PRIMINGS PORTABLE_PRIMINGS
#include "kernels/top_k/priming_template.h"
