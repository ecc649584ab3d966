#include "pipeline/ops/condition.h"

#include <math.h>
#include <stdint.h>

/* Each round halves the logarithm of the imbalance, and a double's exponent has 11 bits. */
enum { BALANCING_ROUNDS = 12 };

static double *element(const Factored *self, int64_t row, int64_t column)
{
    return self->matrix + (column * self->order + row) * self->parts;
}

static double magnitude(const Factored *self, int row, int column)
{
    const double *at = element(self, row, column);
    return self->parts == 2 ? hypot(at[0], at[1]) : fabs(at[0]);
}

static double one_norm(const Factored *self)
{
    double norm = 0;
    for (int column = 0; column < self->order; column++) {
        double sum = 0;
        for (int row = 0; row < self->order; row++)
            sum += magnitude(self, row, column);
        norm = fmax(norm, sum);
    }
    return norm;
}

/* A round of Ruiz's scaling, which brings the largest element of each row and column towards 1. */
static void balance(const Factored *self)
{
    int order = self->order;
    double *of_row = self->work;
    double *of_column = self->work + order;
    for (int i = 0; i < order; i++)
        of_row[i] = of_column[i] = 0;
    for (int column = 0; column < order; column++) {
        for (int row = 0; row < order; row++) {
            double own = magnitude(self, row, column);
            of_row[row] = own > of_row[row] ? own : of_row[row];
            of_column[column] = own > of_column[column] ? own : of_column[column];
        }
    }
    for (int i = 0; i < 2 * order; i++)
        self->work[i] = 1 / sqrt(self->work[i]);
    for (int column = 0; column < order; column++) {
        for (int row = 0; row < order; row++) {
            double *at = element(self, row, column);
            for (int part = 0; part < self->parts; part++)
                at[part] = at[part] * of_row[row] * of_column[column];
        }
    }
}

/* One over the condition number; 0 if the norm has overflowed, which LAPACK would refuse. */
static double estimate(const ConditionLapack *lapack, const Factored *self, const double *factors,
                       double norm)
{
    double reciprocal = 0;
    void *more = self->parts == 2 ? (void *)(self->work + 4 * self->order) : self->integers;
    if (isfinite(norm))
        lapack->gecon("1", &self->order, factors, &self->order, &norm, &reciprocal, self->work,
                      more, &(int){0}, 1);
    return reciprocal;
}

bool is_nearly_singular(const ConditionLapack *lapack, const Factored *factored, double epsilon)
{
    const int *order = &factored->order;
    if (estimate(lapack, factored, factored->factors, one_norm(factored)) >= epsilon)
        return false;
    for (int i = 0; i < BALANCING_ROUNDS; i++)
        balance(factored);
    double norm = one_norm(factored);
    int info = 0;
    lapack->getrf(order, order, factored->matrix, order, factored->integers, &info);
    return info != 0 || estimate(lapack, factored, factored->matrix, norm) < epsilon;
}
