// Floats are shortened by Raffaello Giulietti's method, "The Schubfach way to render doubles".
#include <math.h>
#include <pthread.h>

#include "compute/types/number_text.h"

enum { MAX_DIGITS = 20 };

static void write_digits(uint64_t value, size_t count, char *out) {
    for (; count >= 2; count -= 2, value /= 100) {
        unsigned pair = value % 100;
        out[count - 2] = (char)('0' + pair / 10);
        out[count - 1] = (char)('0' + pair % 10);
    }
    if (count) out[0] = (char)('0' + value % 10);
}

static size_t digit_count(uint64_t value) {
    size_t count = 1;
    for (; value >= 10000; value /= 10000) count += 4;
    return count + (value >= 10) + (value >= 100) + (value >= 1000);
}

void print_digits(uint64_t value, size_t count, struct buffer *out) {
    write_digits(value, count, buffer_extend(out, count));
}

void print_uint(uint64_t value, struct buffer *out) {
    print_digits(value, digit_count(value), out);
}

void print_int(int64_t value, struct buffer *out) {
    if (value < 0) buffer_put(out, '-');
    print_uint(value < 0 ? -(uint64_t)value : (uint64_t)value, out);
}

enum { MIN_POWER = -292, MAX_POWER = 324, LIMBS = 20 };

// The top 128 bits of each power of ten, rounded up.
static __uint128_t powers[MAX_POWER - MIN_POWER + 1];

static __uint128_t top_bits(const uint64_t *limbs) {
    size_t top = LIMBS - 1;
    while (!limbs[top]) top--;
    unsigned shift = __builtin_clzl(limbs[top]);
    __uint128_t spill = (__uint128_t)limbs[top - 2] << shift;
    __uint128_t bits = ((__uint128_t)limbs[top] << 64 | limbs[top - 1]) << shift | spill >> 64;
    bool inexact = (uint64_t)spill != 0;
    for (size_t i = 0; i + 2 < top; i++) inexact |= limbs[i] != 0;
    return bits + inexact;
}

static void fill_powers(void) {
    uint64_t rising[LIMBS] = {[2] = 1}, falling[LIMBS] = {[LIMBS - 1] = UINT64_C(1) << 63};
    for (int power = 0; power <= MAX_POWER; power++) {
        powers[power - MIN_POWER] = top_bits(rising);
        if (-power >= MIN_POWER) powers[-power - MIN_POWER] = top_bits(falling);
        __uint128_t carry = 0, rest = 0;
        for (size_t up = 0, down = LIMBS - 1; up < LIMBS; up++, down--) {
            carry = (__uint128_t)rising[up] * 10 + (carry >> 64);
            rising[up] = carry;
            rest = rest % 10 << 64 | falling[down];
            falling[down] = rest / 10;
        }
    }
}

// The top 64 bits of the product, made odd if anything is cut off.
static uint64_t scale(__uint128_t power, uint64_t value) {
    __uint128_t product = (power >> 64) * value + ((__uint128_t)(uint64_t)power * value >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

struct decimal {
    uint64_t digits;
    int exponent;
};

// The shortest decimal that rounds to significand * 2^exponent. At a power of two, the float below
// is nearer than the one above.
static struct decimal shorten(uint64_t significand, int exponent, bool lopsided) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_powers);
    int k = (exponent * 1262611 - (lopsided ? 524031 : 0)) >> 22; // log10 of the gap between floats
    int shift = exponent + ((-k * 1741647) >> 19) + 1;
    __uint128_t power = powers[-k - MIN_POWER];
    // In quarters of 10^k. An end of the interval belongs to the even significand.
    uint64_t odd = significand & 1, value = scale(power, 4 * significand << shift);
    uint64_t lower = scale(power, (4 * significand - 2 + lopsided) << shift) + odd;
    uint64_t upper = scale(power, (4 * significand + 2) << shift) - odd;
    uint64_t units = value / 4, tens = units / 10;
    bool down = lower <= 40 * tens, up = 40 * tens + 40 <= upper;
    if (tens && down != up) return (struct decimal){tens + up, k + 1};
    down = lower <= 4 * units;
    up = 4 * units + 4 <= upper;
    if (down == up) up = value % 4 > 2 || (value % 4 == 2 && units % 2);
    return (struct decimal){units + up, k};
}

static void put_zeros(int count, struct buffer *out) { print_digits(0, count, out); }

static void lay_out(struct decimal number, struct buffer *out) {
    for (; number.digits % 10 == 0; number.digits /= 10) number.exponent++;
    char digits[MAX_DIGITS];
    int count = (int)digit_count(number.digits), point = count + number.exponent;
    write_digits(number.digits, count, digits);
    bool scientific = point > 21 || point < -5;
    int whole = scientific ? 1 : MAX(MIN(point, count), 0);
    buffer_append(out, digits, whole);
    if (!scientific) put_zeros(whole ? point - whole : 1, out);
    if (whole < count) {
        buffer_put(out, '.');
        if (!whole) put_zeros(-point, out);
        buffer_append(out, digits + whole, count - whole);
    }
    if (!scientific) return;
    buffer_put(out, 'e');
    print_int(point - 1, out);
}

// `bits` is the stored form of `value`.
static void print_float(double value, uint64_t bits, int fraction_bits, int exponent_bits,
                        struct buffer *out) {
    if (!isnan(value) && signbit(value)) buffer_put(out, '-');
    if (!isfinite(value) || value == 0) {
        buffer_puts(out, isnan(value) ? "nan" : value == 0 ? "0" : "inf");
        return;
    }
    uint64_t hidden = UINT64_C(1) << fraction_bits, fraction = bits & (hidden - 1);
    int biased = (int)(bits >> fraction_bits) & ((1 << exponent_bits) - 1);
    int exponent = MAX(biased, 1) - (1 << (exponent_bits - 1)) + 1 - fraction_bits;
    lay_out(shorten(biased ? hidden | fraction : fraction, exponent, !fraction && biased > 1), out);
}

void print_float64(double value, struct buffer *out) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    print_float(value, bits, 52, 11, out);
}

void print_float32(float value, struct buffer *out) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    print_float(value, bits, 23, 8, out);
}

void print_fixed(double value, int digits, struct buffer *out) {
    if (!(fabs(value) < 1e60)) return print_float64(value, out);
    // printf would make a tie even. Only an odd multiple of 2^-(digits + 1) is one.
    bool is_tie = fabs(fmod(ldexp(value, digits + 1), 2)) == 1;
    buffer_printf(out, "%.*Lf", digits, is_tie ? nextafterl(value, 2.0L * value) : value);
}
