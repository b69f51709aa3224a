/* Matrix products on one thread, for tasks of the pool to call.
 *
 * BLAS brings threads of its own, which fight the pool's for the cores, and it copies both operands,
 * which costs as much as a thin product does. These mostly read the left operand in place.
 */
#ifndef ARRAYX_GEMM_H
#define ARRAYX_GEMM_H

#include <Python.h>
#include <string.h>

/* A row of `b` that starts `offset` elements from it, and counts as zero where `mask` has no bits. */
typedef struct {
    Py_ssize_t offset;
    const char *mask;
} gemm_row;

/* c = a @ b, or c += a @ b. Steps count elements, and the rows of `c` are contiguous.
 * If it does not accumulate, it adds any `bias`, a contiguous row, to each row of the product. */
typedef struct {
    const char *a, *b;
    char *c;
    Py_ssize_t rows, columns, depth;
    Py_ssize_t a_row_step, a_depth_step, b_depth_step, b_column_step, c_row_step;
    int accumulates;
    const char *bias;
    /* If given, the rows of `b`. They and their masks are read in whole vectors, past the last column. */
    const gemm_row *b_rows;
    /* Only for half_gemm.h: type codes, and a flag that it sets if it gets no memory. */
    int a_kind, b_kind, c_kind, *has_failed;
} gemm_problem;

typedef void (*gemm_function)(const gemm_problem *);

#define GEMM_BAND 6 /* the rows of most tiles */
#define GEMM_JOIN_(a, b) a##b
#define GEMM_JOIN(a, b) GEMM_JOIN_(a, b)

#if defined(__GNUC__) && defined(__x86_64__)
#include <immintrin.h>

/* Each transposes a block that is 32 bytes wide, into one that is 16 bytes wide. */
#define GEMM_AVX static inline __attribute__((always_inline, target("avx")))

GEMM_AVX void gemm_turn_float(const float *from, Py_ssize_t step, float *to, Py_ssize_t to_step) {
    const __m256 a = _mm256_loadu_ps(from), b = _mm256_loadu_ps(from + step);
    const __m256 c = _mm256_loadu_ps(from + 2 * step), d = _mm256_loadu_ps(from + 3 * step);
    const __m256 pairs[4] = {_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d),
                             _mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d)};
    for (int k = 0; k < 4; k += 2) {
        _mm256_storeu2_m128(to + (k + 4) * to_step, to + k * to_step,
                            _mm256_shuffle_ps(pairs[k], pairs[k + 1], 0x44));
        _mm256_storeu2_m128(to + (k + 5) * to_step, to + (k + 1) * to_step,
                            _mm256_shuffle_ps(pairs[k], pairs[k + 1], 0xEE));
    }
}

GEMM_AVX void gemm_turn_double(const double *from, Py_ssize_t step, double *to, Py_ssize_t to_step) {
    const __m256d a = _mm256_loadu_pd(from), b = _mm256_loadu_pd(from + step);
    _mm256_storeu2_m128d(to + 2 * to_step, to, _mm256_unpacklo_pd(a, b));
    _mm256_storeu2_m128d(to + 3 * to_step, to + to_step, _mm256_unpackhi_pd(a, b));
}

#define GEMM_BYTES 32
#define GEMM_WIDEST 2
#define GEMM_DEPTH 256 /* of the panels that stay in the cache */
#define GEMM_TARGET __attribute__((target("avx2,fma")))
#define GEMM_FLOAT_FMA _mm256_fmadd_ps
#define GEMM_DOUBLE_FMA _mm256_fmadd_pd
#define GEMM_ISA avx2
#include "gemm_tiles.h"

#define GEMM_BYTES 64
#define GEMM_WIDEST 4
#define GEMM_DEPTH 192
#define GEMM_TARGET __attribute__((target("avx512f")))
#define GEMM_FLOAT_FMA _mm512_fmadd_ps
#define GEMM_DOUBLE_FMA _mm512_fmadd_pd
#define GEMM_ISA avx512
#include "gemm_tiles.h"
#endif

/* For float or double, with vectors of at most `widest` bytes. NULL if the processor has none. */
static gemm_function gemm_for(int itemsize, int widest) {
#if defined(__GNUC__) && defined(__x86_64__)
    if (widest >= 64 && __builtin_cpu_supports("avx512f"))
        return itemsize == 4 ? gemm_float_avx512 : gemm_double_avx512;
    if (widest >= 32 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return itemsize == 4 ? gemm_float_avx2 : gemm_double_avx2;
#endif
    return NULL;
}

#endif
