// Distances on the Earth, geohashes, and points in shapes. A longitude comes before its latitude.
#include <math.h>

#include "compute/functions/definition.h"

static const double MEAN_RADIUS_M = 6371007.180918475, EQUATOR_RADIUS_M = 6378137,
                    FLATTENING = 1 / 298.257223563;

static double squared(double x) { return x * x; }

// The haversine formula, in radians.
static double central_angle(double longitudes_apart, double latitude, double other) {
    double haversine = squared(sin((other - latitude) / 2)) +
                       cos(latitude) * cos(other) * squared(sin(longitudes_apart / 2));
    return 2 * asin(sqrt(MIN(1.0, fabs(haversine))));
}

// Lambert's formula on WGS 84, which is good to about ten metres.
static double ellipsoid_distance(double longitudes_apart, double latitude, double other) {
    double a = atan((1 - FLATTENING) * tan(latitude)), b = atan((1 - FLATTENING) * tan(other));
    double angle = central_angle(longitudes_apart, a, b), p = (a + b) / 2, q = (b - a) / 2;
    if (angle == 0) return 0;
    double x = (angle - sin(angle)) * squared(sin(p) * cos(q) / cos(angle / 2));
    double y = (angle + sin(angle)) * squared(cos(p) * sin(q) / sin(angle / 2));
    return EQUATOR_RADIUS_M * (angle - FLATTENING / 2 * (x + y));
}

enum { ANGLE, SPHERE, ELLIPSOID };

static int distance_row(struct invocation *in, size_t row, struct column *out,
                        UNUSED struct error *err) {
    double at[4];
    for (size_t i = 0; i < COUNT_OF(at); i++) at[i] = arg_float(in, i, row, 0) * (M_PI / 180);
    column_push_float(out, in->variant == ELLIPSOID
                               ? ellipsoid_distance(at[2] - at[0], at[1], at[3])
                               : central_angle(at[2] - at[0], at[1], at[3]) *
                                     (in->variant == ANGLE ? 180 / M_PI : MEAN_RADIUS_M));
    return 0;
}

FUNCTION(greatCircleAngle, "ffff", .returns = "Float64", .variant = ANGLE,
         .each_row = distance_row);
FUNCTION(greatCircleDistance, "ffff", .returns = "Float64", .variant = SPHERE,
         .each_row = distance_row);
FUNCTION(geoDistance, "ffff", .returns = "Float64", .variant = ELLIPSOID, .each_row = distance_row);

enum { LONGEST_GEOHASH = 12, GEOHASH_BITS = 5 };
static const char geohash_digits[32] = "0123456789bcdefghjkmnpqrstuvwxyz";

// Each bit halves a range: the longitude's and the latitude's in turn.
static int geohash_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    uint64_t size = arg_int(in, 2, row, 0);
    if (size - 1 >= LONGEST_GEOHASH) size = LONGEST_GEOHASH;
    double middle[2] = {0}, reach[2] = {180, 90};
    for (unsigned bit = 0, digit = 0; bit < size * GEOHASH_BITS; bit++) {
        bool above = arg_float(in, bit % 2, row, 0) >= middle[bit % 2];
        reach[bit % 2] /= 2;
        middle[bit % 2] += above ? reach[bit % 2] : -reach[bit % 2];
        digit = digit << 1 | above;
        if ((bit + 1) % GEOHASH_BITS == 0) buffer_put(&out->data, geohash_digits[digit % 32]);
    }
    column_end_row(out);
    return 0;
}

static int place_row(struct invocation *in, size_t row, struct column *out,
                     UNUSED struct error *err) {
    struct slice hash = arg_string(in, 0, row);
    double middle[2] = {0}, reach[2] = {180, 90};
    for (size_t bit = 0; bit < MIN(hash.size, (size_t)LONGEST_GEOHASH) * GEOHASH_BITS; bit++) {
        const char *digit =
            memchr(geohash_digits, hash.data[bit / GEOHASH_BITS], sizeof geohash_digits);
        bool above = !digit || (digit - geohash_digits) << bit % GEOHASH_BITS & 16;
        reach[bit % 2] /= 2;
        middle[bit % 2] += above ? reach[bit % 2] : -reach[bit % 2];
    }
    for (size_t i = 0; i < 2; i++) column_push_float(out->children[i], middle[i]);
    column_push_nested(out);
    return 0;
}

FUNCTION(geohashEncode, "ff|i", .returns = "String", .each_row = geohash_row);
FUNCTION(geohashDecode, "s", .returns = "Tuple(longitude Float64, latitude Float64)",
         .each_row = place_row);

// Counts the edges that a ray from the point crosses.
static bool ring_contains(struct elements ring, double x, double y) {
    const double *xs = (const double *)column_data(ring.column->children[0]) + ring.first;
    const double *ys = (const double *)column_data(ring.column->children[1]) + ring.first;
    bool inside = false;
    for (size_t i = 0, last = ring.count - 1; i < ring.count; last = i++)
        inside ^= (ys[i] > y) != (ys[last] > y) &&
                  x < xs[i] + (xs[last] - xs[i]) * (y - ys[i]) / (ys[last] - ys[i]);
    return inside;
}

// The rings after the first are holes.
static int polygon_row(struct invocation *in, size_t row, struct column *out,
                       UNUSED struct error *err) {
    size_t place = row;
    const struct column *points = column_resolve(in->arguments[0], &place);
    double x = column_get_float(points->children[0], place),
           y = column_get_float(points->children[1], place);
    bool inside = true;
    for (size_t i = 1; i < in->count && inside; i++)
        inside = ring_contains(arg_array(in, i, row), x, y) == (i == 1);
    column_push_uint(out, inside);
    return 0;
}

static int bind_polygon(struct binding *binding, struct error *err) {
    const struct type *point = type_named("Tuple(Float64, Float64)");
    for (size_t i = 0; i < binding->count; i++)
        TRY(bind_as(binding, i, i ? type_array(point) : point, err));
    return 0;
}

FUNCTION(pointInPolygon, "xa*", .returns = "UInt8", .bind = bind_polygon, .each_row = polygon_row);

static int ellipses_row(struct invocation *in, size_t row, struct column *out, struct error *err) {
    if (in->count % 4 != 2)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "pointInEllipses takes a point, and a centre and two radii for each ellipse");
    bool inside = false;
    for (size_t i = 2; i < in->count; i += 4) {
        double sum = 0;
        for (size_t axis = 0; axis < 2; axis++)
            sum += squared((arg_float(in, axis, row, 0) - arg_float(in, i + axis, row, 0)) /
                           arg_float(in, i + 2 + axis, row, 0));
        inside |= sum <= 1;
    }
    column_push_uint(out, inside);
    return 0;
}

FUNCTION(pointInEllipses, "ffffff*", .returns = "UInt8", .each_row = ellipses_row);
