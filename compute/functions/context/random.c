// Random numbers and strings. An argument that a function has no use for tells calls apart.
#include <math.h>

#include "base/random.h"
#include "compute/functions/definition.h"

enum {
    RANDOM = FUNCTION_VOLATILE | FUNCTION_RANDOM,
    IGNORES_ARGUMENT = TRAIT_ANY_CASE | TRAIT_SEES_NULLS | TRAIT_PLAIN_TYPE
};

// From 0 up to 1.
static double uniform(struct random *random) {
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

static int execute_bits(struct invocation *in, struct column **out, struct error *err) {
    TRY(column_create(in->binding->result, in->rows, out, err));
    struct random random = {random_u64()};
    void *data = column_data_mut(*out);
    size_t words = ((*out)->data.size + 7) / 8;
    if (type_is_float((*out)->type))
        for (size_t i = 0; i < words; i++) ((double *)data)[i] = uniform(&random);
    else
        for (size_t i = 0; i < words; i++) ((uint64_t *)data)[i] = random_next(&random);
    return 0;
}

#define BITS(id, type, ...)                                                                        \
    FUNCTION(id, "|x", .returns = type, .flags = RANDOM, .traits = IGNORES_ARGUMENT,               \
             .execute = execute_bits, __VA_ARGS__)
BITS(rand, "UInt32", .aliases = "rand32");
BITS(rand64, "UInt64");
BITS(randCanonical, "Float64");

static int bind_constant(struct binding *binding, UNUSED struct error *err) {
    column_push_uint(bind_value(binding, binding->result), random_u64());
    return 0;
}

FUNCTION(randConstant, "|x", .returns = "UInt32", .flags = FUNCTION_PER_QUERY | FUNCTION_PER_SERVER,
         .traits = IGNORES_ARGUMENT, .bind = bind_constant);

static int bind_fixed(struct binding *binding, struct error *err) {
    uint64_t width = column_get_uint(binding->constants[0], 0);
    if (width - 1 >= TYPE_MAX_FIXED_STRING)
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "A FixedString has 1 to %d bytes",
                    TYPE_MAX_FIXED_STRING);
    binding->result = type_fixed_string(width);
    return 0;
}

FUNCTION(randomFixedString, "I", .flags = RANDOM, .bind = bind_fixed, .execute = execute_bits);

// One for each block.
static struct random *generator_of(struct invocation *in) {
    if (!in->scratch.size) buffer_put_u64(&in->scratch, random_u64());
    return (struct random *)in->scratch.data;
}

enum { BYTES, PRINTABLE, UNICODE, LONGEST_STRING = 1 << 30 };

static int string_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    uint64_t count = arg_int(in, 0, row, 0);
    if (count > LONGEST_STRING)
        return FAIL(err, ERR_TOO_LARGE_STRING_SIZE, "Function %s makes at most 2^30 characters",
                    invoked_name(in));
    TRY(buffer_reserve(&out->data, in->variant == UNICODE ? 3 * count : count, err));
    for (struct random *random = generator_of(in); count--;) {
        uint64_t bits = random_next(random),
                 point = 0x800 + bits % 0xd000; // short of the surrogates
        if (in->variant == UNICODE)
            buffer_append(
                &out->data,
                (uint8_t[]){0xe0 | point >> 12, 0x80 | (point >> 6 & 63), 0x80 | (point & 63)}, 3);
        else
            buffer_put(&out->data, (char)(in->variant == BYTES ? bits : ' ' + bits % 95));
    }
    column_end_row(out);
    return 0;
}

#define STRING(id, variant_)                                                                       \
    FUNCTION(id, "i|x", .returns = "String", .flags = RANDOM, .variant = variant_,                 \
             .each_row = string_row)
STRING(randomString, BYTES);
STRING(randomPrintableASCII, PRINTABLE);
STRING(randomStringUTF8, UNICODE);

// Box and Muller's method.
static double normal(struct random *random) {
    double radius = sqrt(-2 * log(1 - uniform(random)));
    return radius * cos(2 * M_PI * uniform(random));
}

// Marsaglia and Tsang's method.
static double gamma_variate(struct random *random, double shape) {
    if (shape < 1) return gamma_variate(random, shape + 1) * pow(uniform(random), 1 / shape);
    for (double d = shape - 1.0 / 3;;) {
        double x = normal(random), v = pow(1 + x / sqrt(9 * d), 3);
        if (v > 0 && log(uniform(random)) < x * x / 2 + d - d * v + d * log(v)) return d * v;
    }
}

// The median of the trials' uniform values has a beta distribution, and settles half of them.
static double binomial(struct random *random, double trials, double chance) {
    if (trials < 1 || chance <= 0 || chance >= 1) return chance >= 1 ? trials : 0;
    double below = floor(trials / 2) + 1, x = gamma_variate(random, below);
    x /= x + gamma_variate(random, trials + 1 - below);
    return x >= chance ? binomial(random, below - 1, chance / x)
                       : below + binomial(random, trials - below, (chance - x) / (1 - x));
}

// Likewise by the time of an arrival, which has a gamma distribution.
static double poisson(struct random *random, double mean) {
    double arrivals = floor(mean * 7 / 8) + 1, time = gamma_variate(random, arrivals);
    return time < mean ? arrivals + poisson(random, mean - time)
                       : binomial(random, arrivals - 1, mean / time);
}

enum distribution {
    UNIFORM,
    NORMAL,
    LOG_NORMAL,
    EXPONENTIAL,
    CHI_SQUARED,
    POISSON,
    BERNOULLI,
    BINOMIAL
};

// NaN if the parameters are out of range.
static double draw(struct random *random, enum distribution distribution, double a, double b) {
    bool is_size = a >= 0 && a < 0x1p53;
    switch (distribution) {
    case UNIFORM: return a + (b - a) * uniform(random);
    case NORMAL: return a + b * normal(random);
    case LOG_NORMAL: return exp(a + b * normal(random));
    case EXPONENTIAL: return a > 0 ? -log(1 - uniform(random)) / a : NAN;
    case CHI_SQUARED: return is_size && a > 0 ? 2 * gamma_variate(random, a / 2) : NAN;
    case POISSON: return is_size ? poisson(random, a) : NAN;
    case BERNOULLI: return a >= 0 && a <= 1 ? (double)(uniform(random) < a) : NAN;
    case BINOMIAL: return is_size && b >= 0 && b <= 1 ? binomial(random, floor(a), b) : NAN;
    }
    UNREACHABLE();
}

static int draw_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    bool has_two = in->binding->call.function->signature[1] == 'F';
    double value = draw(generator_of(in), in->variant, arg_float(in, 0, row, 0),
                        has_two ? arg_float(in, 1, row, 0) : 0);
    if (isnan(value))
        return FAIL(err, ERR_BAD_ARGUMENTS, "A parameter of %s is out of range", invoked_name(in));
    column_push_float(out, value);
    return 0;
}

#define DISTRIBUTION(id, parameters, type, variant_)                                               \
    FUNCTION(id, parameters "|x", .returns = type, .flags = RANDOM | FUNCTION_MAY_FAIL,            \
             .variant = variant_, .each_row = draw_row)
DISTRIBUTION(randUniform, "FF", "Float64", UNIFORM);
DISTRIBUTION(randNormal, "FF", "Float64", NORMAL);
DISTRIBUTION(randLogNormal, "FF", "Float64", LOG_NORMAL);
DISTRIBUTION(randExponential, "F", "Float64", EXPONENTIAL);
DISTRIBUTION(randChiSquared, "F", "Float64", CHI_SQUARED);
DISTRIBUTION(randPoisson, "F", "UInt64", POISSON);
DISTRIBUTION(randBernoulli, "F", "UInt8", BERNOULLI);
DISTRIBUTION(randBinomial, "FF", "UInt64", BINOMIAL);
