/* A 2-D result as colours: a pixel for each element, or for each block of a large array. */
#include "core/sizes.h"
#include "core/widen.h"
#include "formats/picture/block_mean.h"
#include "formats/picture/chart.h"
#include "formats/picture/colour_map.h"
#include "formats/picture/percentiles.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A long and narrow array gives up its aspect rather than shrink to fewer pixels across. */
enum { FEWEST_PIXELS = 64 };
enum { PIECE = 1024 };

typedef struct {
    Chart base;
    DType dtype;
    int64_t block_rows, block_columns;
    BlockMean *means;     /* NULL if a block is one element */
    double *values;       /* of the pixels; they take the place of the means when those are whole */
    pthread_mutex_t lock; /* for the means */
    _Atomic int64_t infinities;
    ValueRange range;
    double least_gap; /* unless 0, pixels from this on hold a detector's mark */
} HeatMap;

static const char *element_at(const Patch *patch, int64_t row, int64_t column)
{
    int64_t position = (row - patch->top) * patch->columns + column - patch->left;
    return patch->data + position * dtype_size(patch->dtype);
}

static int64_t copy_patch(HeatMap *map, const Patch *patch)
{
    int64_t infinities = 0;
    for (int64_t row = patch->top; row < patch->top + patch->rows; row++) {
        double *values = map->values + row * map->base.width + patch->left;
        widen(values, element_at(patch, row, patch->left), (int)patch->columns, patch->dtype);
        for (int i = 0; i < patch->columns; i++)
            infinities += isinf(values[i]) != 0;
    }
    return infinities;
}

/* Adds one of the patch's rows to a row of pixels. Returns the number of infinities. */
static int64_t add_row(const HeatMap *map, const Patch *patch, int64_t row, BlockMean *means)
{
    int64_t infinities = 0;
    int64_t end = patch->left + patch->columns;
    BlockMean *mean = means + patch->left / map->block_columns;
    int64_t room = map->block_columns - patch->left % map->block_columns;
    for (int64_t column = patch->left; column < end; column += PIECE) {
        double values[PIECE];
        int count = (int)min64(PIECE, end - column);
        widen(values, element_at(patch, row, column), count, patch->dtype);
        for (int done = 0; done < count;) {
            int taken = (int)min64(room, count - done);
            infinities += block_mean_add(mean, values + done, taken);
            done += taken;
            room -= taken;
            if (room == 0) {
                mean++;
                room = map->block_columns;
            }
        }
    }
    return infinities;
}

/* Threads often share a row of pixels, so each sums on its own and locks only to merge. */
static int64_t average_patch(HeatMap *map, const Patch *patch)
{
    int64_t infinities = 0;
    int64_t first = patch->left / map->block_columns;
    int64_t last = (patch->left + patch->columns - 1) / map->block_columns;
    int64_t end = patch->top + patch->rows;
    for (int64_t row = patch->top; row < end;) {
        int64_t y = row / map->block_rows;
        BlockMean own[MOST_PIXELS];
        memset(own + first, 0, (size_t)(last + 1 - first) * sizeof *own);
        for (; row < min64(end, (y + 1) * map->block_rows); row++)
            infinities += add_row(map, patch, row, own);
        pthread_mutex_lock(&map->lock);
        for (int64_t x = first; x <= last; x++)
            block_mean_merge(&map->means[y * map->base.width + x], own[x]);
        pthread_mutex_unlock(&map->lock);
    }
    return infinities;
}

static void heat_map_add(Chart *chart, const Patch *patch)
{
    HeatMap *map = (HeatMap *)chart;
    map->infinities += map->means ? average_patch(map, patch) : copy_patch(map, patch);
}

/* Detectors mark their gaps with the greatest uint32, which would leave one colour for the rest. */
static bool choose_range(HeatMap *map, ValueRange *range)
{
    int pixels = map->base.width * map->base.height;
    if (!percentile_range(map->values, pixels, HUGE_VAL, range))
        return false;
    double with_one_mark = floor(UINT32_MAX / (double)(map->block_rows * map->block_columns));
    ValueRange rest;
    if (map->dtype != DTYPE_UINT32 || range->high < with_one_mark ||
        !percentile_range(map->values, pixels, with_one_mark, &rest) || rest.low >= rest.high)
        return true;
    /* Scattered marks show only as means that lie far above all the others. */
    if (range->high == UINT32_MAX || rest.high < with_one_mark / 16) {
        *range = rest;
        map->least_gap = with_one_mark;
    }
    return true;
}

static void heat_map_finish(Chart *chart, Legend *legend)
{
    HeatMap *map = (HeatMap *)chart;
    int pixels = chart->width * chart->height;
    for (int i = 0; map->means && i < pixels; i++)
        map->values[i] = block_mean_value(&map->means[i]);
    if (!legend->has_range)
        legend->has_range = choose_range(map, &legend->range);
    legend->infinities = map->infinities;
    map->range = legend->range;
}

static void heat_map_paint(const Chart *chart, int y, Colour *row)
{
    const HeatMap *map = (const HeatMap *)chart;
    const double *values = map->values + y * chart->width;
    for (int x = 0; x < chart->width; x++)
        row[x] = isnan(values[x]) ? 0 : colour_at(range_fraction(map->range, values[x]));
}

double heat_map_mean(const Chart *chart, const Patch *elements)
{
    const HeatMap *map = (const HeatMap *)chart;
    int64_t bottom = (elements->top + elements->rows - 1) / map->block_rows;
    int64_t right = (elements->left + elements->columns - 1) / map->block_columns;
    long double sum = 0;
    int count = 0;
    double other = (double)NAN;
    for (int64_t y = elements->top / map->block_rows; y <= bottom; y++) {
        for (int64_t x = elements->left / map->block_columns; x <= right; x++) {
            double value = map->values[y * chart->width + x];
            if (map->least_gap > 0 && value >= map->least_gap)
                continue;
            sum += isfinite(value) ? value : 0;
            count += isfinite(value) != 0;
            other = isinf(value) ? value : other;
        }
    }
    return count > 0 ? (double)(sum / count) : other;
}

static void heat_map_close(Chart *chart)
{
    HeatMap *map = (HeatMap *)chart;
    pthread_mutex_destroy(&map->lock);
    free(map->values);
    free(map);
}

static int64_t block_extent(int64_t extent, int64_t longest)
{
    return clamp64(extent / FEWEST_PIXELS, 1, divide_up(longest, MOST_PIXELS));
}

Chart *heat_map_create(DType dtype, int64_t rows, int64_t columns, Error *error)
{
    static const ChartOps OPS = {heat_map_add, heat_map_finish, heat_map_paint, heat_map_close};
    int64_t block_rows = block_extent(rows, max64(rows, columns));
    int64_t block_columns = block_extent(columns, max64(rows, columns));
    int64_t block = block_rows * block_columns;
    if (block > MOST_IN_BLOCK) {
        error_set(error, ERROR_USAGE, "too many elements to draw; slice them, as in [::10, ::10]");
        return NULL;
    }
    HeatMap *map = allocate(sizeof *map, error);
    if (!map)
        return NULL;
    int64_t width = divide_up(columns, block_columns);
    int64_t height = divide_up(rows, block_rows);
    int64_t pixel_bytes = block > 1 ? sizeof(BlockMean) : sizeof(double);
    map->base = (Chart){&OPS, (int)width, (int)height, .bytes = width * height * pixel_bytes};
    map->dtype = dtype;
    map->block_rows = block_rows;
    map->block_columns = block_columns;
    pthread_mutex_init(&map->lock, NULL);
    void *pixels = allocate((size_t)map->base.bytes, error);
    map->values = pixels;
    map->means = block > 1 ? pixels : NULL;
    if (!pixels) {
        heat_map_close(&map->base);
        return NULL;
    }
    return &map->base;
}
