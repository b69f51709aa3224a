/* Compiles VECTOR_BODY for float and for double on each instruction set, with these helpers.
 *
 * In the body, T is the element, and OWN(name) is `<VECTOR_FAMILY>_<name>_<T>_<ISA>`.
 */
#if !defined(__GNUC__)
#define VECTOR_PICK(name, itemsize, widest) NULL
#undef VECTOR_FAMILY
#undef VECTOR_BODY

#elif !defined(ISA)
#include <math.h>
#include <stdint.h>
#include <string.h>

#ifndef VECTOR_PICK
#define VECTOR_NAME_(family, name, type, isa) family##_##name##_##type##_##isa
#define VECTOR_NAME(...) VECTOR_NAME_(__VA_ARGS__)
#define VECTOR_TYPED(name, itemsize, isa) ((itemsize) == 4 ? name##_float_##isa : name##_double_##isa)

/* What the body defined, for the best vectors of at most `widest` bytes. NULL if there are none. */
#ifdef __x86_64__
#include <immintrin.h>
#define VECTOR_PICK(name, itemsize, widest)                                                        \
    ((widest) >= 64 && __builtin_cpu_supports("avx512f") ? VECTOR_TYPED(name, itemsize, avx512)    \
     : (widest) >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")           \
         ? VECTOR_TYPED(name, itemsize, avx2)                                                      \
     : (widest) >= 16 ? VECTOR_TYPED(name, itemsize, baseline) : NULL)
#else
#define VECTOR_PICK(name, itemsize, widest) ((widest) >= 16 ? VECTOR_TYPED(name, itemsize, baseline) : NULL)
#endif
#endif

#define ISA baseline
#define VECTOR_BYTES 16
#define TARGET
#define FMA(a, b, c) ((a) * (b) + (c))
#include "vectors.h"

#ifdef __x86_64__
#define ISA avx2
#define VECTOR_BYTES 32
#define TARGET __attribute__((target("avx2,fma")))
#define FMA PACKED(_mm256_fmadd_)
#include "vectors.h"

#define ISA avx512
#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f")))
#define FMA PACKED(_mm512_fmadd_)
#include "vectors.h"
#endif
#undef VECTOR_FAMILY
#undef VECTOR_BODY

#elif !defined(T)
#define T float
#define BITS int32_t
#define PACKED(intrinsic) intrinsic##ps
#include "vectors.h"
#define T double
#define BITS int64_t
#define PACKED(intrinsic) intrinsic##pd
#include "vectors.h"
#undef ISA
#undef VECTOR_BYTES
#undef TARGET
#undef FMA

#else
#define OWN(name) VECTOR_NAME(VECTOR_FAMILY, name, T, ISA)
#define LANES (VECTOR_BYTES / (int)sizeof(T))
#define IS_FLOAT (sizeof(T) == 4)
#define VECTOR OWN(vector)
#define INTEGERS OWN(integers)
#define SPLAT(x) ((T)(x) - (VECTOR){0})
#define LANES_AT(array, i) (*(VECTOR *)((array) + (i)))
#define HELPER static inline TARGET
#define INLINED static inline __attribute__((always_inline)) TARGET

typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES), aligned(1)));
typedef BITS INTEGERS __attribute__((vector_size(VECTOR_BYTES), aligned(1)));

INLINED VECTOR OWN(choose)(INTEGERS condition, VECTOR x, VECTOR y) {
    return (VECTOR)((condition & (INTEGERS)x) | (~condition & (INTEGERS)y));
}

/* a * b, but zero if either is, even against an infinity or a NaN. */
INLINED VECTOR OWN(scale)(VECTOR a, VECTOR b) {
    return OWN(choose)(a == 0, SPLAT(0), OWN(choose)(b == 0, SPLAT(0), a * b));
}

/* True in the first `count` lanes. */
INLINED INTEGERS OWN(first_lanes)(Py_ssize_t count) {
    static const T positions[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (INTEGERS)(LANES_AT(positions, 0) < SPLAT(count));
}

/* `x`, with `fill` in the lanes from `count` on. */
INLINED VECTOR OWN(padded)(VECTOR x, Py_ssize_t count, T fill) {
    return count >= LANES ? x : OWN(choose)(OWN(first_lanes)(count), x, SPLAT(fill));
}

/* These two touch `count` elements at most. A load gives zeros for the rest. */
INLINED VECTOR OWN(load)(const T *from, Py_ssize_t count) {
    if (__builtin_expect(count >= LANES, 1)) return LANES_AT(from, 0);
#if VECTOR_BYTES == 64
    return PACKED(_mm512_maskz_loadu_)((1 << count) - 1, from);
#elif VECTOR_BYTES == 32
    return PACKED(_mm256_maskload_)(from, (__m256i)OWN(first_lanes)(count));
#else
    VECTOR x = {0};
    for (int i = 0; i < LANES - 1; i++) x[i] = i < count ? from[i] : 0;
    return x;
#endif
}

INLINED void OWN(store)(T *to, Py_ssize_t count, VECTOR x) {
    if (__builtin_expect(count >= LANES, 1)) LANES_AT(to, 0) = x;
#if VECTOR_BYTES == 64
    else PACKED(_mm512_mask_storeu_)(to, (1 << count) - 1, x);
#else
    else for (int i = 0; i < LANES - 1 && i < count; i++) to[i] = x[i];
#endif
}

/* The polynomial with `count` coefficients, of which the constant is the first. */
INLINED VECTOR OWN(polynomial)(VECTOR x, const double *coefficients, int count) {
    VECTOR sum = SPLAT(coefficients[count - 1]);
    _Pragma("GCC unroll 24") for (int k = count - 2; k >= 0; k--) sum = FMA(sum, x, SPLAT(coefficients[k]));
    return sum;
}

/* exp(x) as (1 + r * series) * power / 2**64. The factor keeps `power` normal if exp(x) is not. */
typedef struct {
    VECTOR r, series, power;
} OWN(exp_parts);

INLINED OWN(exp_parts) OWN(split_exp)(VECTOR x) {
    static const double series[] = {
        1.0, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
        1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};
    const int mantissa = IS_FLOAT ? 23 : 52;
    /* Adding this rounds to a whole number, and leaves it in the lowest bits. */
    const VECTOR rounder = SPLAT(3LL << (mantissa - 1));
    const VECTOR rounded = FMA(x, SPLAT(1.4426950408889634), rounder), n = rounded - rounder;
    /* The first part of log(2) is short enough that its product with n is exact. */
    const VECTOR ln2 = SPLAT(IS_FLOAT ? 0x1.62e4p-1 : 0x1.62e42feep-1);
    const VECTOR ln2_rest = SPLAT(IS_FLOAT ? 1.4286068203094172e-6 : 1.9082149292705877e-10);
    const VECTOR r = FMA(-n, ln2_rest, FMA(-n, ln2, x));
    const VECTOR power = (VECTOR)(((INTEGERS)rounded << mantissa) + (INTEGERS)SPLAT(0x1p64));
    return (OWN(exp_parts)){r, OWN(polynomial)(r, series, IS_FLOAT ? 7 : 13), power};
}

/* For x up to about zero. Below `floor` it gives zero. */
INLINED VECTOR OWN(exp_above)(VECTOR x, T floor) {
    const INTEGERS vanishes = x < SPLAT(floor);
    const OWN(exp_parts) e = OWN(split_exp)(OWN(choose)(vanishes, SPLAT(0), x));
    return OWN(choose)(vanishes, SPLAT(0), FMA(e.r, e.series, SPLAT(1)) * e.power * (T)0x1p-64);
}

INLINED VECTOR OWN(exp)(VECTOR x) { return OWN(exp_above)(x, IS_FLOAT ? -104 : -746); }

#include VECTOR_BODY

#undef OWN
#undef LANES
#undef IS_FLOAT
#undef VECTOR
#undef INTEGERS
#undef SPLAT
#undef LANES_AT
#undef HELPER
#undef INLINED
#undef T
#undef BITS
#undef PACKED
#endif
