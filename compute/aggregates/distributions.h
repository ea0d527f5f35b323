// The probabilities behind statistical tests.
#pragma once

// That Fisher's F, with these degrees of freedom, exceeds `value`. The square of Student's t is an
// F with one degree in the numerator.
double fisher_tail(double value, double numerator, double denominator);
// That a standard normal variable exceeds `value`.
double normal_tail(double value);
