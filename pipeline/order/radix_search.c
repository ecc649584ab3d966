#include "pipeline/order/radix_search.h"

#include "core/sizes.h"
#include "kernels/host/scratch.h"
#include "kernels/order/select.h"

#include <stdatomic.h>
#include <stdlib.h>

enum { WIDEST_DIGIT = 16, USUAL_DIGIT = 11, NARROWEST_DIGIT = 2 };
/* Keys are collected once they are one part in so many; counting is faster than moving more. */
enum { COLLECTED_SHARE = 8 };
enum { BATCH = 1024 };

/* A rank whose key is being narrowed down. */
typedef struct {
    int64_t rank;
    u64 prefix;         /* the digits so far */
    int64_t population; /* of the keys with that prefix */
    int64_t remaining;  /* the rank among those */
} Target;

typedef struct {
    atomic_llong length, nans; /* from the first pass */
    int64_t targets, prefixes;
    Target *target;
    u64 *prefix;             /* the distinct ones, rising */
    int64_t first, capacity; /* of its part of the counters, or of the collected keys */
    atomic_llong collected;
} Line;

struct RadixSearch {
    const Quantiles *quantiles;
    int64_t lines, length, room;
    int threads;
    int unknown_bits;
    bool is_first;
    int digit_bits; /* of this pass; 0 if it collects */
    int64_t copies, counters;
    Scratch *scratch;
    u64 *keys;
    int64_t *rank; /* room for one line's */
    Line line[];
};

static int64_t line_bytes(const Quantiles *quantiles)
{
    return (int64_t)sizeof(Line) +
           quantiles->fractions * (int64_t)(2 * (sizeof(Target) + sizeof(u64)) + sizeof(double));
}

/* Wider digits would cost more to clear and add up than the elements cost to count. */
static int widest_digit(int64_t length)
{
    return (int)clamp64(63 - __builtin_clzll((u64)length | 1), NARROWEST_DIGIT, WIDEST_DIGIT);
}

int64_t radix_search_capacity(const Quantiles *quantiles, int64_t length, int threads, int64_t room)
{
    int64_t counters = 2 * quantiles->fractions << min64(widest_digit(length), USUAL_DIGIT);
    return max64(room / (line_bytes(quantiles) + threads * counters * (int64_t)sizeof(u64)), 1);
}

RadixSearch *radix_search_open(const Quantiles *quantiles, int64_t lines, int64_t length,
                               int threads, int64_t room, Error *error)
{
    int64_t most = 2 * max64(quantiles->fractions, 1);
    int64_t bytes = lines * line_bytes(quantiles) + most * (int64_t)sizeof(int64_t);
    RadixSearch *self = allocate(sizeof *self + (size_t)bytes, error);
    if (!self)
        return NULL;
    *self = (RadixSearch){quantiles,       lines,   length,
                          room - bytes,    threads, 8 * (int)quantiles->rule.bytes,
                          .is_first = true};
    Target *target = (Target *)(self->line + lines);
    u64 *prefix = (u64 *)(target + lines * most);
    self->rank = (int64_t *)(prefix + lines * most);
    for (int64_t i = 0; i < lines; i++) {
        self->line[i].prefixes = 1;
        self->line[i].target = target + i * most;
        self->line[i].prefix = prefix + i * most;
    }
    return self;
}

bool radix_search_needs_pass(const RadixSearch *self)
{
    bool has_prefixes = false;
    for (int64_t i = 0; i < self->lines; i++)
        has_prefixes |= self->line[i].prefixes > 0;
    return has_prefixes && self->unknown_bits > 0;
}

/* Returns the keys that all lines would collect. */
static int64_t place_keys(RadixSearch *self)
{
    int64_t total = 0;
    for (Line *line = self->line; line < self->line + self->lines; line++) {
        line->first = total;
        for (int64_t i = 0; i < line->targets; i++)
            if (i == 0 || line->target[i].prefix != line->target[i - 1].prefix)
                total += line->target[i].population;
        line->capacity = total - line->first;
    }
    return total;
}

static bool open_counters(RadixSearch *self, Error *error)
{
    self->counters = 0;
    for (Line *line = self->line; line < self->line + self->lines; line++) {
        line->first = self->counters << self->digit_bits;
        self->counters += line->prefixes;
    }
    self->counters <<= self->digit_bits;
    int64_t bytes = self->counters * (int64_t)sizeof(u64);
    self->copies = clamp64(self->room / max64(bytes, 1), 1, self->threads);
    if (!(self->scratch = scratch_open(self->copies, bytes, error)))
        return false;
    for (int64_t i = 0; i < self->copies; i++)
        memset(scratch_buffer(self->scratch, i), 0, (size_t)bytes);
    return true;
}

bool radix_search_begin_pass(RadixSearch *self, Error *error)
{
    int64_t prefixes = 0;
    int64_t elements = 0;
    for (int64_t i = 0; i < self->lines; i++) {
        prefixes += self->line[i].prefixes;
        elements += self->line[i].length;
    }
    int64_t words = self->room / (int64_t)sizeof(u64);
    int bits = (int)min64(widest_digit(self->length), self->unknown_bits);
    while (bits > NARROWEST_DIGIT && (prefixes << bits) * self->threads > words)
        bits--;
    int64_t keys = place_keys(self);
    bool collects = !self->is_first && bits < self->unknown_bits &&
                    keys <= min64(words, elements / COLLECTED_SHARE);
    self->digit_bits = collects ? 0 : bits;
    return collects ? (self->keys = allocate((size_t)keys * sizeof(u64), error)) != NULL
                    : open_counters(self, error);
}

char *radix_search_borrow(RadixSearch *self)
{
    return self->scratch ? scratch_borrow(self->scratch) : NULL;
}

void radix_search_return(RadixSearch *self, const char *counters)
{
    if (self->scratch)
        scratch_return(self->scratch, counters);
}

/* The number of the last prefix that is not greater; there is one. */
static int64_t find_prefix(const Line *line, u64 prefix)
{
    int64_t found = 0;
    for (int64_t count = line->prefixes; count > 1; count -= count / 2)
        found += line->prefix[found + count / 2] <= prefix ? count / 2 : 0;
    return found;
}

/* Keeps the keys whose prefixes are the line's. */
static int64_t keep_wanted(const Line *line, int unknown_bits, u64 *key, int64_t count)
{
    u64 low = line->prefix[0];
    u64 span = line->prefix[line->prefixes - 1] - low;
    int64_t near = 0;
    for (int64_t i = 0; i < count; i++) {
        key[near] = key[i];
        near += (key[i] >> unknown_bits) - low <= span;
    }
    int64_t kept = 0;
    for (int64_t i = 0; i < near; i++) {
        u64 own = key[kept] = key[i];
        kept += line->prefix[find_prefix(line, own >> unknown_bits)] == own >> unknown_bits;
    }
    return kept;
}

static void add_keys(RadixSearch *self, u64 *counter, Line *line, u64 *key, int64_t count)
{
    int shift = self->unknown_bits - self->digit_bits;
    if (self->is_first) {
        counter += line->first;
        for (int64_t i = 0; i < count; i++)
            counter[key[i] >> shift]++;
        return;
    }
    count = keep_wanted(line, self->unknown_bits, key, count);
    if (self->keys) {
        int64_t start = atomic_fetch_add(&line->collected, count);
        if (start + count <= line->capacity)
            memcpy(self->keys + line->first + start, key, (size_t)count * sizeof *key);
        return;
    }
    u64 mask = ((u64)1 << self->digit_bits) - 1;
    for (int64_t i = 0; i < count; i++) {
        int64_t which = find_prefix(line, key[i] >> self->unknown_bits);
        counter[line->first + (which << self->digit_bits) + (int64_t)(key[i] >> shift & mask)]++;
    }
}

void radix_search_add(RadixSearch *self, char *counters, int64_t number, const void *values,
                      int64_t count)
{
    const Quantiles *quantiles = self->quantiles;
    Line *line = &self->line[number];
    int64_t nans = 0;
    for (int64_t done = 0; line->prefixes > 0 && done < count; done += BATCH) {
        u64 key[BATCH];
        Lines batch = {(const char *)values + done * (int64_t)quantiles->rule.bytes,
                       quantiles->rule, min64(count - done, BATCH), .stride = 1};
        nans += quantiles->loops->load_line(&batch, key);
        add_keys(self, (u64 *)counters, line, key, batch.length);
    }
    if (self->is_first) {
        line->length += count;
        line->nans += nans;
    }
}

static void choose_targets(RadixSearch *self, Line *line)
{
    int64_t count = quantiles_count(self->quantiles, line->length, line->nans);
    line->targets = quantiles_ranks(self->quantiles, count, self->rank);
    for (int64_t i = 0; i < line->targets; i++)
        line->target[i] = (Target){self->rank[i], 0, line->length, self->rank[i]};
}

static bool take_digits(const RadixSearch *self, Line *line, const u64 *counter)
{
    int64_t bins = INT64_C(1) << self->digit_bits;
    for (Target *target = line->target; target < line->target + line->targets; target++) {
        const u64 *own = counter + line->first + find_prefix(line, target->prefix) * bins;
        int64_t digit = 0;
        while (digit < bins && target->remaining >= (int64_t)own[digit])
            target->remaining -= (int64_t)own[digit++];
        if (digit == bins)
            return false;
        target->prefix = target->prefix << self->digit_bits | (u64)digit;
        target->population = (int64_t)own[digit];
    }
    line->prefixes = 0;
    for (int64_t i = 0; i < line->targets; i++)
        if (i == 0 || line->target[i].prefix != line->target[i - 1].prefix)
            line->prefix[line->prefixes++] = line->target[i].prefix;
    return true;
}

static bool end_counting(RadixSearch *self)
{
    u64 *total = (u64 *)scratch_buffer(self->scratch, 0);
    for (int64_t copy = 1; copy < self->copies; copy++) {
        const u64 *counter = (const u64 *)scratch_buffer(self->scratch, copy);
        for (int64_t i = 0; i < self->counters; i++)
            total[i] += counter[i];
    }
    bool agrees = true;
    for (Line *line = self->line; agrees && line < self->line + self->lines; line++) {
        if (self->is_first)
            choose_targets(self, line);
        agrees = take_digits(self, line, total);
    }
    scratch_close(self->scratch);
    self->scratch = NULL;
    self->unknown_bits -= self->digit_bits;
    self->is_first = false;
    return agrees;
}

static bool end_collecting(RadixSearch *self)
{
    for (Line *line = self->line; line < self->line + self->lines; line++) {
        if (line->collected != line->capacity)
            return false;
        int64_t before = 0;
        for (int64_t i = 0; i < line->targets; i++) {
            const Target *target = &line->target[i];
            before += i > 0 && target->prefix != target[-1].prefix ? target[-1].population : 0;
            self->rank[i] = before + target->remaining;
        }
        u64 *key = self->keys + line->first;
        select_ranks(key, line->capacity, self->rank, line->targets);
        for (int64_t i = 0; i < line->targets; i++)
            line->target[i].prefix = key[self->rank[i]];
    }
    self->unknown_bits = 0;
    return true;
}

bool radix_search_end_pass(RadixSearch *self)
{
    return self->keys ? end_collecting(self) : end_counting(self);
}

static int compare_rank(const void *rank, const void *target)
{
    int64_t difference = *(const int64_t *)rank - ((const Target *)target)->rank;
    return (difference > 0) - (difference < 0);
}

void radix_search_store(const RadixSearch *self, void *results)
{
    const Quantiles *quantiles = self->quantiles;
    for (int64_t number = 0; number < self->lines; number++) {
        const Line *line = &self->line[number];
        int64_t count = quantiles_count(quantiles, line->length, line->nans);
        for (int64_t i = 0; i < quantiles->fractions; i++) {
            Position at = quantile_position(quantiles->fraction[i], count);
            const Target *low =
                bsearch(&at.rank, line->target, (size_t)line->targets, sizeof *low, compare_rank);
            double value =
                low ? quantiles_value(quantiles, low->prefix, low[at.weight > 0].prefix, at.weight)
                    : (double)NAN;
            quantiles_store(quantiles, results, i * self->lines + number, value);
        }
    }
}

void radix_search_close(RadixSearch *self)
{
    if (!self)
        return;
    scratch_close(self->scratch);
    free(self->keys);
    free(self);
}
