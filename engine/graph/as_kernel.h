// The names of kernels/types.cl for one double, and the functions of kernels/maths.cl, so that the host can compile a
// file of kernels/ as its own.
#pragma once

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef double scalar;
typedef double real;
typedef bool truth;
typedef int64_t bits;

typedef union {
    real all;
    scalar at[1];
    bits raw;
} Lanes;

#define PORTABLE
// OpenCL C lets signed numbers shift and wrap.
#define INLINE static inline __attribute__((no_sanitize("shift", "signed-integer-overflow")))
#define SELDOM static inline
#define EACH_LANE(lane) for (int lane = 0; lane < 1; lane++)
#define global
#define any_lane(condition) (condition)
#define bits_of(x) ((Lanes){x}.raw)
#define real_from_bits(x) ((Lanes){.raw = (x)}.all)
#define to_real(x) ((real)(x))

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
#define constant static const
#include "kernels/double.cl"
#undef constant
#define constant const
#include "kernels/maths.cl"
#pragma GCC diagnostic pop
