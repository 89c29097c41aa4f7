// Numbers as text, against the C library's printing.
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

// With all its digits, or with fewer where those read back the same.
static void check_printed(double value, Precision precision)
{
    bool single = precision == PRECISION_SINGLE;
    char got[NUMBER_CHARS];
    char wanted[NUMBER_CHARS];
    value = single ? (float)value : value;
    size_t length = format_number(got, value, precision);
    assert_int_equal(length, strlen(got));
    assert_true((single ? strtof(got, NULL) : strtod(got, NULL)) == value);
    snprintf(wanted, sizeof wanted, "%.*g", single ? 9 : 17, value);
    if (strcmp(got, wanted) != 0)
        snprintf(wanted, sizeof wanted, "%.*g", single ? 6 : 14, value);
    assert_string_equal(got, wanted);
}

static void numbers_print_as_the_library_prints_them(void **state)
{
    for (Precision precision = 0; precision <= 1; precision++) {
        for (int power = -30; power <= 30; power++) {
            double round = pow(10, power);
            const double edges[] = {round,
                                    nextafter(round, 0),
                                    nextafter(round, INFINITY),
                                    nextafterf((float)round, 0),
                                    0.99999999999999 * round,
                                    ldexp(1, power),
                                    ldexp(3, 3 * power)};
            for (size_t i = 0; i < COUNT_OF(edges); i++)
                check_printed(edges[i], precision);
            for (int i = 0; i < 1000; i++) {
                check_printed((random_share() - 0.5 + 1e-9 * random_share()) * round, precision);
                check_printed((1 + random_below(100000)) * round, precision);
                // Odd multiples of a power of two end in a 5, and some of them just past the last digit.
                check_printed(ldexp(1 + 2 * random_below(1 << 22), -abs(power)), precision);
            }
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_print_as_the_library_prints_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
