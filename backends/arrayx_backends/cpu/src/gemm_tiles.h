/* The body of gemm.h, which includes it once for each instruction set. */
#ifndef GEMM_T

#define GEMM_T float
#define GEMM_FMA GEMM_FLOAT_FMA
#define GEMM_NAME GEMM_JOIN(gemm_float_, GEMM_ISA)
#include "gemm_tiles.h"
#define GEMM_T double
#define GEMM_FMA GEMM_DOUBLE_FMA
#define GEMM_NAME GEMM_JOIN(gemm_double_, GEMM_ISA)
#include "gemm_tiles.h"
#undef GEMM_BYTES
#undef GEMM_WIDEST
#undef GEMM_TARGET
#undef GEMM_FLOAT_FMA
#undef GEMM_DOUBLE_FMA
#undef GEMM_ISA

#else

#define T GEMM_T
#define LANES (GEMM_BYTES / (int)sizeof(T))
#define VECTOR GEMM_JOIN(GEMM_NAME, _vector)
#define STRIP GEMM_JOIN(GEMM_NAME, _strip)
#define PANEL GEMM_JOIN(GEMM_NAME, _panel)
#define SIDE (16 / (int)sizeof(T))
#define TURN GEMM_JOIN(gemm_turn_, GEMM_T)
#define UNROLLED _Pragma("GCC unroll 12")

typedef T VECTOR __attribute__((vector_size(GEMM_BYTES), aligned(1)));

/* Columns of `c` that are `width` vectors wide at most, in tiles that the registers hold. */
static inline __attribute__((always_inline)) GEMM_TARGET void STRIP(
    const gemm_problem *p, const int height, const int width) {
    for (Py_ssize_t top = 0; top < p->rows; top += height) {
        const int rows = (int)Py_MIN(height, p->rows - top);
        const T *a[8], *b = (const T *)p->b;
        VECTOR sums[8][4];
        UNROLLED for (int i = 0; i < height; i++) {
            a[i] = (const T *)p->a + (top + Py_MIN(i, rows - 1)) * p->a_row_step;
            UNROLLED for (int j = 0; j < width; j++) sums[i][j] = (VECTOR){0};
        }
        for (Py_ssize_t left = p->depth, k = 0; left; left--, k += p->a_depth_step) {
            UNROLLED for (int i = 0; i < height; i++) {
                const VECTOR factor = a[i][k] - (VECTOR){0};
                UNROLLED for (int j = 0; j < width; j++)
                    sums[i][j] = GEMM_FMA(factor, ((const VECTOR *)b)[j], sums[i][j]);
            }
            b += p->b_depth_step;
        }
        /* A tile at an edge goes through memory of its own. */
        T edge[8 * 4 * LANES], *const c = (T *)p->c + top * p->c_row_step;
        const int is_whole = rows == height && p->columns == width * LANES;
        T *const target = is_whole ? c : edge;
        const Py_ssize_t step = is_whole ? p->c_row_step : width * LANES;
        if (is_whole && p->accumulates)
            UNROLLED for (int i = 0; i < height; i++)
                UNROLLED for (int j = 0; j < width; j++) sums[i][j] += ((VECTOR *)(c + i * step))[j];
        UNROLLED for (int i = 0; i < height; i++)
            UNROLLED for (int j = 0; j < width; j++) ((VECTOR *)(target + i * step))[j] = sums[i][j];
        for (int i = 0; i < rows && !is_whole; i++) {
            T *const row = c + i * p->c_row_step;
            if (p->accumulates) for (int j = 0; j < p->columns; j++) row[j] += edge[i * step + j];
            else for (int j = 0; j < p->columns; j++) row[j] = edge[i * step + j];
        }
    }
}

/* The same, after copying the columns of `b` unless they are whole vectors that lie close. */
static GEMM_TARGET void PANEL(gemm_problem p) {
    T copy[GEMM_DEPTH * GEMM_WIDEST * LANES] __attribute__((aligned(64)));
    const int width = (int)(p.columns + LANES - 1) / LANES, step = width * LANES;
    const int is_whole = p.b_column_step == 1 && p.columns == step;
    if (!is_whole || (p.rows > 12 && p.b_depth_step != step)) {
        const T *b = (const T *)p.b;
        if (p.columns != step) memset(copy, 0, p.depth * step * sizeof(T));
        if (is_whole)
            for (Py_ssize_t k = 0; k < p.depth; k++)
                for (int j = 0; j < width; j++)
                    ((VECTOR *)(copy + k * step))[j] = ((const VECTOR *)(b + k * p.b_depth_step))[j];
        else if (p.b_depth_step == 1 && p.depth % (2 * SIDE) == 0 && p.columns % SIDE == 0)
            for (Py_ssize_t j = 0; j < p.columns; j += SIDE)
                for (Py_ssize_t k = 0; k < p.depth; k += 2 * SIDE)
                    TURN(b + k + j * p.b_column_step, p.b_column_step, copy + k * step + j, step);
        else
            for (Py_ssize_t first = 0; first < p.columns; first += 8)
                for (Py_ssize_t k = 0; k < p.depth; k++)
                    for (Py_ssize_t j = first; j < Py_MIN(first + 8, p.columns); j++)
                        copy[k * step + j] = b[k * p.b_depth_step + j * p.b_column_step];
        p.b = (const char *)copy, p.b_depth_step = step;
    }
    if (width == 1) STRIP(&p, 8, 1);
    else if (width == 2) STRIP(&p, 6, 2);
#if GEMM_WIDEST == 4
    else if (width == 3) STRIP(&p, 6, 3);
    else STRIP(&p, 6, 4);
#endif
}

static GEMM_TARGET void GEMM_NAME(const gemm_problem *whole) {
    for (Py_ssize_t k = 0; k < whole->depth; k += GEMM_DEPTH) {
        gemm_problem p = *whole;
        p.depth = Py_MIN(GEMM_DEPTH, whole->depth - k);
        p.accumulates |= k > 0;
        p.a += k * p.a_depth_step * (Py_ssize_t)sizeof(T);
        for (Py_ssize_t j = 0; j < whole->columns; j += GEMM_WIDEST * LANES) {
            p.columns = Py_MIN(GEMM_WIDEST * LANES, whole->columns - j);
            p.b = (const char *)((const T *)whole->b + k * p.b_depth_step + j * p.b_column_step);
            p.c = (char *)((T *)whole->c + j);
            PANEL(p);
        }
    }
}

#undef T
#undef LANES
#undef VECTOR
#undef STRIP
#undef PANEL
#undef SIDE
#undef TURN
#undef UNROLLED
#undef GEMM_T
#undef GEMM_FMA
#undef GEMM_NAME

#endif
