#include "base/number.h"

#include "base/text.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_PLACES = 27 };

const char *precision_name(Precision precision)
{
    return precision == PRECISION_SINGLE ? "single" : "double";
}

size_t precision_bytes(Precision precision)
{
    return precision == PRECISION_SINGLE ? sizeof(float) : sizeof(double);
}

double precision_epsilon(Precision precision)
{
    return precision == PRECISION_SINGLE ? FLT_EPSILON : DBL_EPSILON;
}

bool is_finite_in(Precision precision, double value)
{
    return fabs(value) <= (precision == PRECISION_SINGLE ? FLT_MAX : DBL_MAX);
}

bool nearly_equal(double a, double b)
{
    return fabs(a - b) <= 1e-13 * fmax(fabs(a), fabs(b));
}

int64_t divide_rounding_up(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

double nearest_decimal(double value)
{
    if (value == 0 || !isfinite(value))
        return value;
    // Powers of ten are exact up to 1e22, so one division rounds the 14-digit decimal correctly.
    double places = fmin(13 - floor(log10(fabs(value))), 22);
    if (places < 0)
        return value;
    double scale = pow(10, places);
    double decimal = round(value * scale) / scale;
    return fabs(decimal - value) <= 2 * DBL_EPSILON * fabs(value) ? decimal : value;
}

double round_step(double least)
{
    double decade = pow(10, floor(log10(least)));
    return nearest_decimal(decade * (least <= decade ? 1 : least <= 2 * decade ? 2 : least <= 5 * decade ? 5 : 10));
}

static size_t past_digits(const char *text, size_t at, size_t length)
{
    while (at < length && isdigit((unsigned char)text[at]))
        at++;
    return at;
}

size_t decimal_length(const char *text, size_t length)
{
    size_t end = past_digits(text, 0, length);
    bool has_point = end < length && text[end] == '.';
    end = past_digits(text, end + has_point, length);
    if (end == has_point)
        return 0;
    if (end + 1 >= length || tolower((unsigned char)text[end]) != 'e')
        return end;
    size_t exponent = end + 1 + (text[end + 1] == '+' || text[end + 1] == '-');
    size_t past_exponent = past_digits(text, exponent, length);
    return past_exponent > exponent ? past_exponent : end;
}

bool read_decimal(const char *text, double *value)
{
    const char *digits = text + (*text == '+' || *text == '-');
    size_t length = strlen(digits);
    *value = strtod(text, NULL);
    return length > 0 && decimal_length(digits, length) == length;
}

// size*10^places to the nearest whole number, and to the even one at a tie. It is exact: 5^MOST_PLACES has 63 bits.
static uint64_t shifted_left(double size, int places)
{
    int exponent = 0;
    __uint128_t product = (uint64_t)(frexp(size, &exponent) * 0x1p53);
    for (uint64_t power = 5, rest = (uint64_t)places; rest; rest /= 2, power *= power)
        product *= rest % 2 ? power : 1;
    int shift = DBL_MANT_DIG - exponent - places;
    if (shift <= 0)
        return (uint64_t)(product << -shift);
    __uint128_t below_half = ((__uint128_t)1 << (shift - 1)) - 1;
    return (uint64_t)((product + below_half + (product >> shift & 1)) >> shift);
}

// Gives how many digits there are before any zeros at the end, and the power of ten of the first; or 0 for a size out
// of range.
static int find_digits(double size, int wanted, char digits[NUMBER_CHARS], int *power)
{
    uint64_t limit = 1;
    for (int i = 0; i < wanted; i++)
        limit *= 10;
    *power = (int)floor(ilogb(size) * (M_LN2 / M_LN10));
    if (*power + 2 > wanted || *power < wanted - 1 - MOST_PLACES)
        return 0;
    uint64_t whole = shifted_left(size, wanted - 1 - *power);
    if (whole >= limit)
        whole = shifted_left(size, wanted - 1 - ++*power);
    for (; whole % 10 == 0; whole /= 10)
        wanted--;
    for (int i = wanted; i-- > 0; whole /= 10)
        digits[i] = (char)('0' + whole % 10);
    return wanted;
}

// As "%.*g" does. Printing takes most of the time that a CSV file does, and this is several times as fast.
static int print_general(char out[NUMBER_CHARS], double value, int wanted)
{
    char digits[NUMBER_CHARS];
    int power = 0;
    int count = isnormal(value) ? find_digits(fabs(value), wanted, digits, &power) : 0;
    if (!count)
        return snprintf(out, NUMBER_CHARS, "%.*g", wanted, value);
    int units = power < -4 ? 0 : power; // the digit before the point
    char *end = stpcpy(out, value < 0 ? "-" : "");
    for (int i = MIN(units, 0); i < count || i <= units; i++) {
        if (i == units + 1)
            *end++ = '.';
        *end++ = (char)(i >= 0 && i < count ? digits[i] : '0');
    }
    if (units != power) {
        end = stpcpy(end, "e-");
        *end++ = (char)('0' - power / 10);
        *end++ = (char)('0' - power % 10);
    }
    *end = '\0';
    return (int)(end - out);
}

// A short decimal's full digits run into zeros or nines. Testing that first spares most numbers a second try.
static bool may_be_shorter(const char *digits, int short_digits)
{
    digits += strspn(digits, "-0.");
    for (int seen = 0; isdigit((unsigned char)*digits) || *digits == '.'; digits++)
        if (*digits != '.' && ++seen > short_digits)
            return *digits == '0' || *digits == '9';
    return false;
}

size_t format_number(char out[NUMBER_CHARS], double value, Precision precision)
{
    if (value == 0)
        return (size_t)(stpcpy(out, "0") - out);
    bool single = precision == PRECISION_SINGLE;
    int length = print_general(out, value, single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG);
    int short_digits = single ? FLT_DIG : DBL_DIG - 1;
    bool is_whole = value == trunc(value) && fabs(value) < (single ? 1e9 : 1e15);
    if (!is_whole && may_be_shorter(out, short_digits)) {
        char shorter[NUMBER_CHARS];
        int short_length = print_general(shorter, value, short_digits);
        if (single ? strtof(shorter, NULL) == (float)value : strtod(shorter, NULL) == value) {
            memcpy(out, shorter, sizeof shorter);
            length = short_length;
        }
    }
    return (size_t)length;
}

const char *number_text(Arena *arena, double value)
{
    char *text = arena_alloc(arena, NUMBER_CHARS, 1);
    format_number(text, value, PRECISION_DOUBLE);
    return text;
}

const char *byte_count_text(Arena *arena, double bytes)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    return arena_printf(arena, "%.3g %s", bytes, units[unit]);
}

int64_t power_of_two_from(double least)
{
    return (int64_t)exp2(ceil(log2(least)));
}
