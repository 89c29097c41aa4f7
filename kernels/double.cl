// What is particular to double precision.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define SCALAR double
#define BITS long
#define LITERAL(digits) digits
#define MANTISSA_BITS 52
#define EXPONENT_BIAS 1023
#define ROUNDER 0x1.8p52 // adding it leaves the nearest whole number in the low bits
#define EPSILON DBL_EPSILON
#define LEAST_NORMAL DBL_MIN
#define PI_HIGH 3.141592653589793
#define PI_LOW 1.2246467991473532e-16

// Chebyshev fits, highest power first; maths.cl says of what.
constant double exp2_series[] = {4.4549605981865184e-10, 7.0725859492692237e-9, 1.0178062445845774e-7,
                                 1.321544258792169e-6,   1.5252733829836118e-5, 1.540353044173605e-4,
                                 1.3333558146416935e-3,  9.6181291076068885e-3, 5.5504108664821594e-2,
                                 0.24022650695910098,    0.69314718055994531};
constant double log2_series[] = {0.21365895694319269, 0.2209130842311768,  0.26233435250418302, 0.32059853491395986,
                                 0.41219858584090053, 0.57707801634552023, 0.96179669392598973, 2.8853900817779268};
constant double sine_series[] = {2.7313658674940167e-15, -7.6439639659253567e-13, 1.6058977114074673e-10,
                                 -2.505210761393476e-8,  2.7557319219139182e-6,   -1.9841269841254885e-4,
                                 8.3333333333333157e-3,  -0.16666666666666667};

#if defined(VENDOR_PATHS) && defined(__NV_CL_C_VERSION) && !defined(PORTABLE)
// The hardware's 20 bits, and one cubic correction. Zero and infinity need none, and would turn it into NaN.
static inline double fast_reciprocal(double x)
{
    double guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
    double error = fma(-x, guess, 1.0);
    return fabs(error) < 1.0 ? fma(guess, fma(error, error, error), guess) : guess;
}
#define HARDWARE_RECIPROCAL
#endif
