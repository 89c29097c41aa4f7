// What is particular to single precision.
#define SCALAR float
#define BITS int
#define LITERAL(digits) digits##f
#define MANTISSA_BITS 23
#define EXPONENT_BIAS 127
#define ROUNDER 0x1.8p23f // adding it leaves the nearest whole number in the low bits
#define EPSILON FLT_EPSILON
#define LEAST_NORMAL FLT_MIN
#define PI_HIGH 3.1415927f
#define PI_LOW -8.742278e-08f

// Chebyshev fits, highest power first; maths.cl says of what.
constant float exp2_series[] = {1.33813025e-3f, 9.66636852e-3f, 5.55038101e-2f, 0.240223490f, 0.693147181f};
constant float log2_series[] = {0.431717697f, 0.576715186f, 0.961798839f, 2.88539008f};
constant float sine_series[] = {2.63463803e-6f, -1.98227029e-4f, 8.33324186e-3f, -0.166666660f};

#if defined(VENDOR_PATHS) && defined(__NV_CL_C_VERSION)
// One instruction each, good to 2^-22 or better.
#define HARDWARE_FUNCTION(name, instruction)                           \
    static inline float name(float x)                                  \
    {                                                                  \
        float y;                                                       \
        asm(instruction ".approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x)); \
        return y;                                                      \
    }
HARDWARE_FUNCTION(fast_exp2, "ex2")
HARDWARE_FUNCTION(fast_log2, "lg2")
HARDWARE_FUNCTION(fast_reciprocal, "rcp")
HARDWARE_FUNCTION(fast_sqrt, "sqrt")
#define HARDWARE_RECIPROCAL
#define HARDWARE_FUNCTIONS
#endif
