/* The body of gemm.h, which includes it once for each instruction set. */
#ifndef GEMM_T

#define GEMM_T float
#define GEMM_FMA GEMM_FLOAT_FMA
#define GEMM_NAME GEMM_JOIN(gemm_float_, GEMM_ISA)
#include "gemm_tiles.h"
#ifdef GEMM_DOUBLE_FMA
#define GEMM_T double
#define GEMM_FMA GEMM_DOUBLE_FMA
#define GEMM_NAME GEMM_JOIN(gemm_double_, GEMM_ISA)
#include "gemm_tiles.h"
#endif
#undef GEMM_BYTES
#undef GEMM_WIDEST
#undef GEMM_DEPTH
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
#define BANDS GEMM_JOIN(GEMM_NAME, _bands)
#define SIDE (16 / (int)sizeof(T))
#define TURN GEMM_JOIN(gemm_turn_, GEMM_T)
#define UNROLLED _Pragma("GCC unroll 12")

typedef T VECTOR __attribute__((vector_size(GEMM_BYTES), aligned(1)));

/* Columns of `c` that are `width` vectors wide at most, in tiles that the registers hold. */
static inline __attribute__((always_inline)) GEMM_TARGET void STRIP(
    const gemm_problem *p, Py_ssize_t band_step, const int height, const int width) {
    for (Py_ssize_t top = 0; top < p->rows; top += height) {
        const int rows = (int)Py_MIN(height, p->rows - top);
        const T *a[8], *b = (const T *)p->b;
        VECTOR sums[8][4];
        UNROLLED for (int i = 0; i < height; i++) {
            const size_t row = top + Py_MIN(i, rows - 1);
            a[i] = (const T *)p->a + (Py_ssize_t)(row / GEMM_BAND) * band_step
                 + (Py_ssize_t)(row % GEMM_BAND) * p->a_row_step;
            UNROLLED for (int j = 0; j < width; j++) sums[i][j] = (VECTOR){0};
        }
        T *const c = (T *)p->c + top * p->c_row_step;
        UNROLLED for (int i = 0; i < height; i++)
            __builtin_prefetch(c + Py_MIN(i, rows - 1) * p->c_row_step + p->columns - 1, 1);
        _Pragma("GCC unroll 2") for (Py_ssize_t left = p->depth, k = 0; left; left--, k += p->a_depth_step) {
            UNROLLED for (int i = 0; i < height; i++) {
                const VECTOR factor = a[i][k] - (VECTOR){0};
                UNROLLED for (int j = 0; j < width; j++)
                    sums[i][j] = GEMM_FMA(factor, ((const VECTOR *)b)[j], sums[i][j]);
            }
            b += p->b_depth_step;
        }
        /* A tile at an edge goes through memory of its own. */
        T edge[8 * 4 * LANES];
        const int is_whole = rows == height && p->columns == width * LANES;
        T *const target = is_whole ? c : edge;
        const Py_ssize_t step = is_whole ? p->c_row_step : width * LANES;
        const T *const base = p->accumulates ? c : (const T *)p->bias;
        const Py_ssize_t base_step = p->accumulates ? p->c_row_step : 0;
        if (is_whole && base)
            UNROLLED for (int i = 0; i < height; i++)
                UNROLLED for (int j = 0; j < width; j++) sums[i][j] += ((const VECTOR *)(base + i * base_step))[j];
        UNROLLED for (int i = 0; i < height; i++)
            UNROLLED for (int j = 0; j < width; j++) ((VECTOR *)(target + i * step))[j] = sums[i][j];
        for (int i = 0; i < rows && !is_whole; i++) {
            T *const row = c + i * p->c_row_step;
            if (base) for (int j = 0; j < p->columns; j++) row[j] = base[i * base_step + j] + edge[i * step + j];
            else for (int j = 0; j < p->columns; j++) row[j] = edge[i * step + j];
        }
    }
}

/* The same, after copying the columns of `b` unless they are whole vectors that lie close. */
static GEMM_TARGET void PANEL(gemm_problem p, Py_ssize_t band_step, Py_ssize_t left) {
    typedef int MASK __attribute__((vector_size(GEMM_BYTES), aligned(1)));
    T copy[GEMM_DEPTH * GEMM_WIDEST * LANES] __attribute__((aligned(64)));
    const int width = (int)(p.columns + LANES - 1) / LANES, step = width * LANES;
    const int is_whole = p.b_column_step == 1 && p.columns == step;
    if (p.b_rows) {
        for (Py_ssize_t k = 0; k < p.depth; k++) {
            const MASK *const row = (const MASK *)((const T *)p.b + p.b_rows[k].offset);
            const MASK *const mask = (const MASK *)((const T *)p.b_rows[k].mask + left);
            UNROLLED for (int j = 0; j < GEMM_WIDEST; j++)
                if (j < width) ((MASK *)(copy + k * step))[j] = row[j] & mask[j];
        }
        p.b = (const char *)copy, p.b_depth_step = step;
    } else if (!is_whole || (p.rows > 12 && p.b_depth_step != step)) {
        const T *b = (const T *)p.b;
        if (p.columns != step) memset(copy, 0, p.depth * step * sizeof(T));
        if (is_whole)
            for (Py_ssize_t k = 0; k < p.depth; k++)
                UNROLLED for (int j = 0; j < GEMM_WIDEST; j++) { /* up to `width`, it calls memcpy */
                    const VECTOR *const row = (const VECTOR *)(b + k * p.b_depth_step);
                    if (j < width) ((VECTOR *)(copy + k * step))[j] = row[j];
                }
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
    const int spare = (int)(p.rows % GEMM_BAND);
    if (width == GEMM_WIDEST && 0 < spare && spare <= 4) { /* they would leave much of a tile empty */
        gemm_problem last = p;
        p.rows -= spare, last.rows = spare;
        last.a = (const char *)((const T *)p.a + p.rows / GEMM_BAND * band_step);
        last.c = (char *)((T *)p.c + p.rows * p.c_row_step);
        if (spare <= 2) STRIP(&last, band_step, 2, GEMM_WIDEST);
        else STRIP(&last, band_step, 4, GEMM_WIDEST);
    }
    if (width == 1) STRIP(&p, band_step, 8, 1);
    else if (width == 2) STRIP(&p, band_step, GEMM_BAND, 2);
#if GEMM_WIDEST == 4
    else if (width == 3) STRIP(&p, band_step, GEMM_BAND, 3);
    else STRIP(&p, band_step, GEMM_BAND, 4);
#endif
}

/* Copies a transposed `a`, eight of its columns at a time. */
static GEMM_TARGET void BANDS(const gemm_problem *p, T *copy, Py_ssize_t band_step) {
    for (Py_ssize_t first = 0; first < p->depth; first += 8)
        for (Py_ssize_t top = 0; top < p->rows; top += GEMM_BAND)
            for (Py_ssize_t k = first; k < Py_MIN(first + 8, p->depth); k++) {
                T *const to = copy + top / GEMM_BAND * band_step + k * GEMM_BAND;
                const T *const from = (const T *)p->a + k * p->a_depth_step + top;
                if (top + GEMM_BAND <= p->rows) memcpy(to, from, GEMM_BAND * sizeof(T));
                else for (int i = 0; i < p->rows - top; i++) to[i] = from[i];
            }
}

static GEMM_TARGET void GEMM_NAME(const gemm_problem *whole) {
    const Py_ssize_t parts = (whole->depth + GEMM_DEPTH - 1) / GEMM_DEPTH;
    const Py_ssize_t depth = parts ? ((whole->depth + parts - 1) / parts + 7) / 8 * 8 : 1;
    /* A transposed `a` has only a few numbers for a tile in each cache line, so it is worth copying
     * into bands of a tile's height if several panels are to read it. */
    const Py_ssize_t bands = (whole->rows + GEMM_BAND - 1) / GEMM_BAND;
    const int is_copied = whole->a_row_step == 1 && whole->columns > 2 * GEMM_WIDEST * LANES;
    T *const copy = is_copied ? malloc(bands * depth * GEMM_BAND * sizeof(T)) : NULL;
    const Py_ssize_t band_step = GEMM_BAND * (copy != NULL ? depth : whole->a_row_step);
    for (Py_ssize_t k = 0; k < whole->depth; k += depth) {
        gemm_problem p = *whole;
        p.depth = Py_MIN(depth, whole->depth - k);
        p.accumulates |= k > 0;
        if (p.b_rows) p.b_rows += k;
        p.a += k * p.a_depth_step * (Py_ssize_t)sizeof(T);
        if (copy != NULL) {
            BANDS(&p, copy, band_step);
            p.a = (const char *)copy, p.a_depth_step = GEMM_BAND;
        }
        for (Py_ssize_t j = 0; j < whole->columns; j += GEMM_WIDEST * LANES) {
            p.columns = Py_MIN(GEMM_WIDEST * LANES, whole->columns - j);
            p.b = (const char *)((const T *)whole->b + k * p.b_depth_step + j * p.b_column_step);
            p.c = (char *)((T *)whole->c + j);
            if (whole->bias) p.bias = (const char *)((const T *)whole->bias + j);
            PANEL(p, band_step, j);
        }
    }
    free(copy);
}

#undef T
#undef LANES
#undef VECTOR
#undef STRIP
#undef PANEL
#undef BANDS
#undef SIDE
#undef TURN
#undef UNROLLED
#undef GEMM_T
#undef GEMM_FMA
#undef GEMM_NAME

#endif
