#include "base/number.h"

#include "base/text.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
    if (fabs(value) < 1e15 && value == trunc(value) && (precision == PRECISION_DOUBLE || fabs(value) < 1e9))
        return (size_t)snprintf(out, NUMBER_CHARS, "%lld", (long long)value);
    bool single = precision == PRECISION_SINGLE;
    int length = snprintf(out, NUMBER_CHARS, "%.*g", single ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG, value);
    int short_digits = single ? FLT_DIG : DBL_DIG - 1;
    if (may_be_shorter(out, short_digits)) {
        char shorter[NUMBER_CHARS];
        int short_length = snprintf(shorter, sizeof shorter, "%.*g", short_digits, value);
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
