/* The ufuncs that derivative rules are written with. None reports a floating-point error.
 *
 *   scale(a, b)       a * b, but zero if either is, even against an infinity or a NaN
 *   unscale(a, b)     a / b, but zero if a is
 *   share(a, b)       a's part in maximum(a, b): 1, 0, or a half at a tie, which two NaNs are too
 *   low_share(a, b)   the same for minimum(a, b)
 *   tanh_slope(a, b)  a / cosh(x)**2 for a real b = exp(x), but zero if a is
 */
#ifndef ARRAYX_FACTORS_H
#define ARRAYX_FACTORS_H

#include <fenv.h>
#include <numpy/ufuncobject.h>

#include "clones.h"

#define AX_STRIDED(T, apply, a_step, b_step, out_step)                                     \
    for (npy_intp i = 0; i < n; i++)                                                       \
        *(T *)(out + i * (out_step)) = apply(*(T *)(a + i * (a_step)), *(T *)(b + i * (b_step)));

#define AX_BINARY_LOOP(T, apply)                                                           \
    AX_CLONED static void apply##_loop(char **args, const npy_intp *lengths,               \
                                       const npy_intp *steps, void *unused) {              \
        char *a = args[0], *b = args[1], *out = args[2];                                   \
        const npy_intp n = lengths[0], size = sizeof(T);                                   \
        const npy_intp a_step = steps[0], b_step = steps[1], out_step = steps[2];          \
        if (out_step == size && a_step == size && b_step == size)                          \
            AX_STRIDED(T, apply, size, size, size)                                         \
        else if (out_step == size && a_step == size && b_step == 0)                        \
            AX_STRIDED(T, apply, size, 0, size)                                            \
        else if (out_step == size && a_step == 0 && b_step == size)                        \
            AX_STRIDED(T, apply, 0, size, size)                                            \
        else                                                                               \
            AX_STRIDED(T, apply, a_step, b_step, out_step)                                 \
        if (fetestexcept(FE_ALL_EXCEPT & ~FE_INEXACT)) feclearexcept(FE_ALL_EXCEPT);       \
    }

#define AX_FACTORS(name, T)                                                                \
    static inline T scale_##name(T a, T b) { T p = a == 0 ? 0 : a * b; return b == 0 ? 0 : p; } \
    static inline T unscale_##name(T a, T b) { T q = a / b; return a == 0 ? 0 : q; }       \
    static inline T share_##name(T a, T b) {                                               \
        T wins = a > b ? 1 : 0;                                                            \
        wins = a != a ? 1 : wins;                                                          \
        return (a == b) | ((a != a) & (b != b)) ? (T)0.5 : wins;                           \
    }                                                                                      \
    AX_BINARY_LOOP(T, scale_##name)                                                        \
    AX_BINARY_LOOP(T, unscale_##name)                                                      \
    AX_BINARY_LOOP(T, share_##name)                                                        \
    static inline T low_share_##name(T a, T b) { return share_##name(-a, -b); }            \
    AX_BINARY_LOOP(T, low_share_##name)                                                    \
    static inline T tanh_slope_##name(T a, T b) {                                          \
        const T cosh = (T)0.5 * b + (T)0.5 / b;                                            \
        return unscale_##name(a, cosh * cosh);                                             \
    }                                                                                      \
    AX_BINARY_LOOP(T, tanh_slope_##name)                                                   \
                                                                                           \
    typedef struct { T re, im; } name##_pair;                                              \
    static inline name##_pair scale_c##name(name##_pair a, name##_pair b) {                \
        if ((a.re == 0 && a.im == 0) || (b.re == 0 && b.im == 0)) return (name##_pair){0, 0}; \
        return (name##_pair){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};        \
    }                                                                                      \
    static inline name##_pair unscale_c##name(name##_pair a, name##_pair b) {              \
        const T norm = (b.re < 0 ? -b.re : b.re) + (b.im < 0 ? -b.im : b.im);              \
        const T re = b.re / norm, im = b.im / norm, square = norm * (re * re + im * im);   \
        return scale_c##name(a, (name##_pair){re / square, -im / square});                 \
    }                                                                                      \
    static inline name##_pair share_c##name(name##_pair a, name##_pair b) {                \
        return (name##_pair){a.re == b.re ? share_##name(a.im, b.im) : share_##name(a.re, b.re), 0}; \
    }                                                                                      \
    static inline name##_pair low_share_c##name(name##_pair a, name##_pair b) {            \
        return share_c##name((name##_pair){-a.re, -a.im}, (name##_pair){-b.re, -b.im});    \
    }                                                                                      \
    AX_BINARY_LOOP(name##_pair, low_share_c##name)                                         \
    AX_BINARY_LOOP(name##_pair, scale_c##name)                                             \
    AX_BINARY_LOOP(name##_pair, unscale_c##name)                                           \
    AX_BINARY_LOOP(name##_pair, share_c##name)

AX_FACTORS(float, float)
AX_FACTORS(double, double)
AX_FACTORS(wide, npy_longdouble)

#define AX_THRICE(type) type, type, type
static char ax_factor_types[] = {
    AX_THRICE(NPY_FLOAT),  AX_THRICE(NPY_DOUBLE),  AX_THRICE(NPY_LONGDOUBLE),
    AX_THRICE(NPY_CFLOAT), AX_THRICE(NPY_CDOUBLE), AX_THRICE(NPY_CLONGDOUBLE),
};
static void *ax_factor_data[6];

#define AX_FACTOR_UFUNC(name)                                                              \
    static PyObject *ax_make_##name(void) {                                                \
        static PyUFuncGenericFunction loops[] = {                                          \
            name##_float_loop,  name##_double_loop,  name##_wide_loop,                     \
            name##_cfloat_loop, name##_cdouble_loop, name##_cwide_loop,                    \
        };                                                                                 \
        return PyUFunc_FromFuncAndData(loops, ax_factor_data, ax_factor_types, 6, 2, 1,    \
                                       PyUFunc_None, #name, NULL, 0);                      \
    }

AX_FACTOR_UFUNC(scale)
AX_FACTOR_UFUNC(unscale)
AX_FACTOR_UFUNC(share)
AX_FACTOR_UFUNC(low_share)

static PyObject *ax_make_tanh_slope(void) {
    static PyUFuncGenericFunction loops[] = {tanh_slope_float_loop, tanh_slope_double_loop,
                                             tanh_slope_wide_loop};
    return PyUFunc_FromFuncAndData(loops, ax_factor_data, ax_factor_types, 3, 2, 1, PyUFunc_None,
                                   "tanh_slope", NULL, 0);
}

#endif
