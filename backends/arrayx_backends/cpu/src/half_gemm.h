/* Matrix products on one thread whose operands and result may each be float, bfloat16 or float16.
 *
 * Sums are in float, and are rounded once. No operand is ever widened whole. There are three ways:
 *
 *   a few rows       half_gemm_rows.h streams `b`, and widens it in registers
 *   many rows        blocks that fit the cache are widened, and gemm.h multiplies those
 *   both bfloat16    the same, but with two steps of depth to a word, where the processor has a
 *                    quicker instruction for such pairs
 */
#ifndef ARRAYX_HALF_GEMM_H
#define ARRAYX_HALF_GEMM_H

#include "gemm.h"
#include "halves.h"

#define HALF_GEMM_FEW_ROWS 8

#if defined(__GNUC__) && defined(__x86_64__)
#define HALF_INLINED static inline __attribute__((always_inline))

/* Two more kinds of word, which hold a pair of bfloat16: neighbours, or `gap` bytes apart. */
enum { NEAR_PAIR = BFLOAT16 + 1, FAR_PAIR };

/* Here steps count bytes. */
typedef struct {
    const char *data;
    int kind;
    Py_ssize_t rows, columns, row_step, column_step, gap;
} gemm_block;

HALF_INLINED int kind_size(int kind) { return kind == NPY_FLOAT || kind == NEAR_PAIR ? 4 : 2; }

HALF_INLINED F16C float load_one(const char *from, const int kind, Py_ssize_t gap) {
    const uint16_t first = *(const uint16_t *)from;
    if (kind == FAR_PAIR) return float_of_bits(first | (uint32_t)*(const uint16_t *)(from + gap) << 16);
    return kind == BFLOAT16 ? widen_bfloat16(first) : kind == NPY_HALF ? _cvtsh_ss(first) : float_of_bits(two_at(from));
}

HALF_INLINED F16C __m256 load_eight(const char *from, const int kind, Py_ssize_t gap) {
    if (kind_size(kind) == 4) return _mm256_loadu_ps((const float *)from);
    const __m128i first = _mm_loadu_si128((const __m128i *)from);
    if (kind == NPY_HALF) return _mm256_cvtph_ps(first);
    const __m128i upper = kind == FAR_PAIR ? _mm_loadu_si128((const __m128i *)(from + gap)) : first;
    const __m256i words = _mm256_slli_epi32(_mm256_cvtepu16_epi32(upper), 16);
    return (__m256)(kind == FAR_PAIR ? _mm256_or_si256(words, _mm256_cvtepu16_epi32(first)) : words);
}

/* Eight runs of eight words become the columns of `to`. */
HALF_INLINED F16C void turn_eight(float *to, Py_ssize_t to_step, const char *from, Py_ssize_t step,
                                  const int kind, Py_ssize_t gap) {
    __m256 x[8], y[8];
    for (int i = 0; i < 8; i++) x[i] = load_eight(from + i * step, kind, gap);
    for (int i = 0; i < 8; i += 2)
        y[i] = _mm256_unpacklo_ps(x[i], x[i + 1]), y[i + 1] = _mm256_unpackhi_ps(x[i], x[i + 1]);
    for (int i = 0; i < 8; i += 2) {
        const int first = i / 4 * 4 + i % 4 / 2;
        x[i] = _mm256_shuffle_ps(y[first], y[first + 2], 0x44);
        x[i + 1] = _mm256_shuffle_ps(y[first], y[first + 2], 0xEE);
    }
    for (int i = 0; i < 4; i++) {
        _mm256_storeu_ps(to + i * to_step, _mm256_permute2f128_ps(x[i], x[i + 4], 0x20));
        _mm256_storeu_ps(to + (i + 4) * to_step, _mm256_permute2f128_ps(x[i], x[i + 4], 0x31));
    }
}

/* A block's runs are too short for the processor to see them coming, so this fetches ahead. */
HALF_INLINED F16C void pack_as(float *to, Py_ssize_t step, const gemm_block m, const int kind) {
    const int size = kind_size(kind);
    Py_ssize_t rows = 0, columns = m.columns & -8; /* that go by vectors */
    if (m.column_step == size) {
        rows = m.rows;
        for (Py_ssize_t i = 0; i < rows; i++) {
            const char *const row = m.data + i * m.row_step;
            for (Py_ssize_t byte = 0; byte < columns * size; byte += 64) {
                __builtin_prefetch(row + columns * size + byte + 63, 0, 2);
                if (kind == FAR_PAIR) __builtin_prefetch(row + m.gap + columns * size + byte + 63, 0, 2);
            }
            for (Py_ssize_t j = 0; j < columns; j += 8)
                _mm256_storeu_ps(to + i * step + j, load_eight(row + j * size, kind, m.gap));
        }
    } else if (m.row_step == size) {
        rows = m.rows & -8;
        for (Py_ssize_t j = 0; j < columns; j += 8)
            for (Py_ssize_t i = 0; i < rows; i += 8) {
                const char *const corner = m.data + i * size + j * m.column_step;
                for (int k = 16; k < 24 && i * size % 64 == 0; k++) __builtin_prefetch(corner + k * m.column_step, 0, 2);
                turn_eight(to + i * step + j, step, corner, m.column_step, kind, m.gap);
            }
    }
    for (Py_ssize_t i = columns == m.columns ? rows : 0; i < m.rows; i++)
        for (Py_ssize_t j = i < rows ? columns : 0; j < m.columns; j++)
            to[i * step + j] = load_one(m.data + i * m.row_step + j * m.column_step, kind, m.gap);
}

/* Copies a block as words, into rows that are `step` apart. */
static F16C void pack_block(float *to, Py_ssize_t step, gemm_block m) {
    if (m.kind == BFLOAT16) pack_as(to, step, m, BFLOAT16);
    else if (m.kind == NPY_HALF) pack_as(to, step, m, NPY_HALF);
    else if (m.kind == FAR_PAIR) pack_as(to, step, m, FAR_PAIR);
    else pack_as(to, step, m, NPY_FLOAT);
}

typedef void (*few_rows_function)(float *sums, const float *a, Py_ssize_t rows, gemm_block b);

#define ROWS_ISA avx2
#define ROWS_LANES 8
#define ROWS_TARGET F16C
#include "half_gemm_rows.h"

#define ROWS_ISA avx512
#define ROWS_LANES 16
#define ROWS_TARGET __attribute__((target("avx512f,avx2,fma,f16c")))
#include "half_gemm_rows.h"

#if __has_include(<avx512bf16intrin.h>)
#define GEMM_BYTES 64
#define GEMM_WIDEST 4
#define GEMM_DEPTH 192
#define GEMM_TARGET __attribute__((target("avx512f,avx512bf16")))
#define GEMM_FLOAT_FMA(a, b, sum) _mm512_dpbf16_ps(sum, (__m512bh)(a), (__m512bh)(b))
#define GEMM_ISA pairs
#include "gemm_tiles.h"
/* Intel's processors take at least as long over it as over the two steps that it stands for. */
#define GEMM_FOR_PAIRS (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx512bf16") ? gemm_float_pairs : NULL)
#else
#define GEMM_FOR_PAIRS NULL
#endif

/* The instruction for pairs flushes subnormal numbers and reports no overflow. Neither can come of
 * factors that are zero or between 2**-56 and 2**48. */
static F16C int are_moderate(const float *words, Py_ssize_t count) {
    uint16_t least = 0xFFFF, most = 0;
    for (Py_ssize_t i = 0; i < 2 * count; i++) {
        const uint16_t size = ((const uint16_t *)words)[i] & 0x7FFF, below = size - 1;
        least = Py_MIN(least, below), most = Py_MAX(most, size);
    }
    return least >= (127 - 56) << 7 && most < (127 + 48) << 7;
}

#define BLOCK_DEPTH 192 /* words; no more than gemm.h's panels have */
#define BLOCK_COLUMNS 64
#define FEW_ROWS_DEPTH 4096

/* `count` words of depth from the `k`th on, as the rows of a block. A word may span two steps. */
static inline gemm_block along_depth(const char *data, int kind, Py_ssize_t depth_step, Py_ssize_t k,
                                     Py_ssize_t count, Py_ssize_t width, Py_ssize_t step, int span) {
    const Py_ssize_t size = kind_size(kind), gap = depth_step * size;
    if (span == 2) kind = depth_step == 1 ? NEAR_PAIR : FAR_PAIR;
    return (gemm_block){data + k * span * gap, kind, count, width, span * gap, step * size, gap};
}

static inline void pack_left(float *to, const gemm_problem *p, Py_ssize_t k, Py_ssize_t count, int span) {
    const gemm_block m = along_depth(p->a, p->a_kind, p->a_depth_step, k, count, p->rows, p->a_row_step, span);
    pack_block(to, count, (gemm_block){m.data, m.kind, m.columns, m.rows, m.column_step, m.row_step, m.gap});
}

/* False if it was to go by pairs, and met a number that forbids it. */
static int sum_by_blocks(const gemm_problem *p, float *sums, float *a, gemm_function gemm, int span) {
    float b[BLOCK_DEPTH * BLOCK_COLUMNS] __attribute__((aligned(64)));
    const Py_ssize_t words = p->depth / span, parts = (words + BLOCK_DEPTH - 1) / BLOCK_DEPTH;
    const Py_ssize_t depth = ((words + parts - 1) / parts + 15) / 16 * 16;
    const int is_ready = p->a_kind == NPY_FLOAT && p->a_depth_step == 1;
    for (Py_ssize_t k = 0; k < words; k += depth) {
        const Py_ssize_t count = Py_MIN(depth, words - k);
        if (!is_ready) pack_left(a, p, k, count, span);
        if (span == 2 && !are_moderate(a, p->rows * count)) return 0;
        for (Py_ssize_t j = 0; j < p->columns; j += BLOCK_COLUMNS) {
            const Py_ssize_t width = Py_MIN(BLOCK_COLUMNS, p->columns - j);
            const char *const first = p->b + j * p->b_column_step * kind_size(p->b_kind);
            pack_block(b, width, along_depth(first, p->b_kind, p->b_depth_step, k, count, width, p->b_column_step, span));
            if (span == 2 && !are_moderate(b, count * width)) return 0;
            gemm(&(gemm_problem){
                is_ready ? p->a + k * sizeof(float) : (char *)a, (char *)b, (char *)(sums + j),
                p->rows, width, count, .a_row_step = is_ready ? p->a_row_step : count, .a_depth_step = 1,
                .b_depth_step = width, .b_column_step = 1, .c_row_step = p->columns,
                .accumulates = k > 0, .bias = p->bias ? p->bias + j * sizeof(float) : NULL});
        }
    }
    return 1;
}

static void sum_few_rows(const gemm_problem *p, float *sums, float *a, few_rows_function add_products) {
    const size_t bytes = p->columns * sizeof(float);
    for (Py_ssize_t i = 0; i < p->rows; i++)
        p->bias ? memcpy(sums + i * p->columns, p->bias, bytes) : memset(sums + i * p->columns, 0, bytes);
    for (Py_ssize_t k = 0; k < p->depth; k += FEW_ROWS_DEPTH) {
        const Py_ssize_t count = Py_MIN(FEW_ROWS_DEPTH, p->depth - k);
        pack_left(a, p, k, count, 1);
        add_products(sums, a, p->rows, along_depth(p->b, p->b_kind, p->b_depth_step, k, count, p->columns, p->b_column_step, 1));
    }
}

/* c = a @ b + bias, where the bias is of floats. It never accumulates. */
static void half_gemm(const gemm_problem *p, gemm_function gemm, gemm_function for_pairs, few_rows_function for_rows) {
    const int has_few_rows = p->rows <= HALF_GEMM_FEW_ROWS && (p->b_depth_step == 1 || p->b_column_step == 1);
    const Py_ssize_t area = (p->rows * p->columns + 15) & -16, size = kind_size(p->c_kind);
    const Py_ssize_t depth = Py_MIN(p->depth, has_few_rows ? FEW_ROWS_DEPTH : BLOCK_DEPTH);
    char *const memory = malloc((area + p->rows * depth) * sizeof(float) + 63);
    if (memory == NULL) {
        *p->has_failed = 1;
        return;
    }
    float *const sums = (float *)(memory + (-(uintptr_t)memory & 63)), *const a = sums + area;
    const int has_pairs = for_pairs && p->a_kind == BFLOAT16 && p->b_kind == BFLOAT16 && p->depth % 2 == 0;
    if (has_few_rows) sum_few_rows(p, sums, a, for_rows);
    else if (!(has_pairs && sum_by_blocks(p, sums, a, for_pairs, 2))) sum_by_blocks(p, sums, a, gemm, 1);
    const strided_loop round = size == 4 ? copy_loop(4) : cast_loop(NPY_FLOAT, p->c_kind);
    for (Py_ssize_t i = 0; i < p->rows; i++)
        cast_run(round, p->c + i * p->c_row_step * size, size, sums + i * p->columns, 4, p->columns);
    free(memory);
}

static void half_gemm_avx2(const gemm_problem *p) { half_gemm(p, gemm_float_avx2, NULL, few_rows_avx2); }

static void half_gemm_avx512(const gemm_problem *p) {
    if (p->columns <= 8) half_gemm_avx2(p);
    else half_gemm(p, gemm_float_avx512, GEMM_FOR_PAIRS, few_rows_avx512);
}
#endif

/* With vectors of at most `widest` bytes. NULL if the processor has none. */
static gemm_function half_gemm_for(int widest) {
#if defined(__GNUC__) && defined(__x86_64__)
    if (widest >= 32 && has_f16c())
        return widest >= 64 && __builtin_cpu_supports("avx512f") ? half_gemm_avx512 : half_gemm_avx2;
#endif
    return NULL;
}

#endif
