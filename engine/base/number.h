// Floating-point precisions, and numbers as text.
#pragma once

#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>

typedef enum { PRECISION_SINGLE, PRECISION_DOUBLE } Precision;

enum { NUMBER_CHARS = 32 };

// A double holds every whole number up to this.
#define MAX_EXACT_WHOLE (INT64_C(1) << 53)

const char *precision_name(Precision precision);
size_t precision_bytes(Precision precision);
double precision_epsilon(Precision precision);
bool is_finite_in(Precision precision, double value);

bool nearly_equal(double a, double b);
int64_t divide_rounding_up(int64_t dividend, int64_t divisor);
int64_t power_of_two_from(double least);
// The short decimal that `value` missed by rounding: 3*0.1 gives 0.3.
double nearest_decimal(double value);

// The least 1, 2 or 5 times a power of ten that is at least this.
double round_step(double least);

// The length of the number with no sign, such as 1.5e-3, that starts the first `length` bytes; 0 if none does.
size_t decimal_length(const char *text, size_t length);
// False unless the whole text is such a number, with any sign. One too large gives infinity.
bool read_decimal(const char *text, double *value);

// Writes digits that read back as the same value in that precision, and returns their count.
size_t format_number(char out[NUMBER_CHARS], double value, Precision precision);
const char *number_text(Arena *arena, double value);
const char *byte_count_text(Arena *arena, double bytes);
