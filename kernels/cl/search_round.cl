/* The argument of the kernels that search a product, in the common subset of C and OpenCL C. A
 * round compares a slice of the queries with some of the database's entries. */

enum {
    SEARCH_TILE = 256, /* lines that are packed together; the entries of a filter's tile */
    TILE_QUERIES = 128,
    PACKED_DEPTH = 64,
    WORD_ENTRIES = 64, /* that share a word of marks, and a peak */
    TILE_WORDS = SEARCH_TILE / WORD_ENTRIES,
    PACKED_TOGETHER = 16,
    REFINED_TOGETHER = 32
};

/* Between these norms, underflow costs a sum far less than the margin, and no sum overflows. */
#define LEAST_NORM 0x1p-50F
#define GREATEST_NORM 0x1p50F

/* What a score may use beside its sum. A line's figures are its norm, and then its terms. */
enum { MOST_LINE_TERMS = 2, LINE_FIGURES = 1 + MOST_LINE_TERMS, MOST_SCORE_CONSTANTS = 6 };

/* Where those lie among the values of a score, which each of its steps extends by one. */
enum {
    SCORE_SUM,
    SCORE_QUERY_TERMS,
    SCORE_ENTRY_TERMS = SCORE_QUERY_TERMS + MOST_LINE_TERMS,
    SCORE_CONSTANTS = SCORE_ENTRY_TERMS + MOST_LINE_TERMS,
    SCORE_STEPS = SCORE_CONSTANTS + MOST_SCORE_CONSTANTS,
    SCORE_VALUES = SCORE_STEPS + 12
};

/* The order of an exact sum, which all that compute one keep. Runs of terms are dealt out in turn
 * to parts. Each part is summed by fused multiply-adds, and then the parts are added to zero. */
enum { SUM_RUN = 8, SUM_PARTS = 8, SUM_STRIDE = SUM_RUN * SUM_PARTS };

typedef struct {
    i64 lines;
    i64 offset, line_stride, depth_stride; /* elements of its panel */
    /* The rest are bytes of the workspace. */
    i64 terms, term_pitch;
    i64 packed;  /* float16, by tiles and then by PACKED_DEPTH, swizzled as wgmma wants them */
    i64 figures; /* for each tile, a row of each figure */
} SearchSide;

typedef struct {
    SearchSide queries, entries;
    i64 depth, k;
    i64 first_query; /* of the slice, which ends at queries.lines */
    i64 position;    /* of the first entry, in the whole database */
    i64 most_marks;  /* with more, a query is swamped */
    /* Bytes of the workspace. */
    i64 best;    /* each query's k Candidates so far, in order */
    i64 marks;   /* for each query of the slice, a bit for each entry that may join those */
    i64 peaks;   /* for each word of marks, a bound on its merits */
    i64 swamped; /* how many queries are, and then their numbers */
    f32 constants[MOST_SCORE_CONSTANTS];
} Round;
