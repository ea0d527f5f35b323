#include "compute/aggregates/distributions.h"

#include <math.h>

static double log_gamma(double x) { return lgamma_r(x, &(int){0}); }

// The regularised incomplete beta function, as a continued fraction by Lentz's method.
static double incomplete_beta(double a, double b, double x) {
    if (x > (a + 1) / (a + b + 2)) return 1 - incomplete_beta(b, a, 1 - x); // converges sooner
    enum { MOST_TERMS = 10000 };
    double c = 1, d = 1 / (1 - (a + b) * x / (a + 1)), fraction = d;
    for (int i = 2; i < MOST_TERMS && (i < 4 || fabs(c * d - 1) > 1e-15); i++) {
        double m = floor(i / 2.0),
               term = (i % 2 ? -(a + m) * (a + b + m) : m * (b - m)) * x / ((a + i - 1) * (a + i));
        d = 1 / (1 + term * d);
        c = 1 + term / c;
        fraction *= c * d;
    }
    return exp(log_gamma(a + b) - log_gamma(a) - log_gamma(b) + a * log(x) + b * log1p(-x)) *
           fraction / a;
}

double fisher_tail(double value, double numerator, double denominator) {
    if (!(value >= 0 && numerator > 0 && denominator > 0)) return NAN;
    return incomplete_beta(denominator / 2, numerator / 2,
                           denominator / (denominator + numerator * value));
}

double normal_tail(double value) { return erfc(value / M_SQRT2) / 2; }
