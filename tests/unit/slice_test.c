#include <criterion/criterion.h>

#include "base/slice.h"

Test(slice, a_number_that_overflows_is_refused) {
    uint64_t value = 0;
    cr_assert(slice_to_u64(slice_of("18446744073709551615"), &value));
    cr_assert_eq(value, UINT64_MAX);
    cr_assert_not(slice_to_u64(slice_of("18446744073709551616"), &value));
    cr_assert_not(slice_to_u64(slice_of(""), &value));
}
