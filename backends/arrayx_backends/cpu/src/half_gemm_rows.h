/* sums += a @ b for a few rows, which costs what reading `b` costs. `sums` and `a` are dense floats.
 *
 * half_gemm.h includes this once for each instruction set.
 */
#define OWN(name) GEMM_JOIN(name##_, ROWS_ISA)
#define LANES ROWS_LANES
#define VECTOR OWN(few_rows_vector)
#define INLINED HALF_INLINED ROWS_TARGET
#define UNROLLED _Pragma("GCC unroll 8")
#define TALLEST (LANES / 4) /* the rows whose sums or factors the registers hold */
#define RUNS 4              /* of `b`, that are read side by side */

typedef float VECTOR __attribute__((vector_size(4 * LANES), aligned(1)));

#if LANES == 16
#define FMA _mm512_fmadd_ps
INLINED float OWN(total)(VECTOR x) { return _mm512_reduce_add_ps(x); }
INLINED VECTOR OWN(widened)(const char *from, const int kind) {
    if (kind == NPY_FLOAT) return *(const VECTOR *)from;
    const __m256i x = _mm256_loadu_si256((const __m256i *)from);
    return kind == NPY_HALF ? _mm512_cvtph_ps(x) : (__m512)_mm512_slli_epi32(_mm512_cvtepu16_epi32(x), 16);
}
#else
#define FMA _mm256_fmadd_ps
INLINED float OWN(total)(VECTOR x) {
    const __m128 four = _mm256_castps256_ps128(x) + _mm256_extractf128_ps(x, 1), two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}
INLINED VECTOR OWN(widened)(const char *from, const int kind) { return load_eight(from, kind, 0); }
#endif

/* Where the columns of `b` are contiguous: inner products with those from the `first`. */
INLINED void OWN(add_dots)(float *sums, const float *a, const gemm_block b, Py_ssize_t first,
                           const int height, const int kind) {
    const int size = kind_size(kind), width = (int)Py_MIN(RUNS, b.columns - first);
    const char *columns[RUNS];
    VECTOR parts[TALLEST][RUNS];
    UNROLLED for (int j = 0; j < RUNS; j++) {
        columns[j] = b.data + (first + Py_MIN(j, width - 1)) * b.column_step;
        UNROLLED for (int i = 0; i < height; i++) parts[i][j] = (VECTOR){0};
    }
    Py_ssize_t k = 0;
    for (; k + LANES <= b.rows; k += LANES)
        UNROLLED for (int j = 0; j < RUNS; j++) {
            __builtin_prefetch(columns[j] + k * size + 2 * RUNS * b.column_step);
            const VECTOR x = OWN(widened)(columns[j] + k * size, kind);
            UNROLLED for (int i = 0; i < height; i++)
                parts[i][j] = FMA(*(const VECTOR *)(a + i * b.rows + k), x, parts[i][j]);
        }
    UNROLLED for (int i = 0; i < height; i++)
        UNROLLED for (int j = 0; j < RUNS; j++)
            if (j < width) sums[i * b.columns + first + j] += OWN(total)(parts[i][j]);
    for (; k < b.rows; k++)
        for (int j = 0; j < width; j++) {
            const float x = load_one(columns[j] + k * size, kind, 0);
            for (int i = 0; i < height; i++) sums[i * b.columns + first + j] += a[i * b.rows + k] * x;
        }
}

/* Where its rows are: multiples of `count` of them, from the `first`. */
INLINED void OWN(add_multiples)(float *sums, const float *a, const gemm_block b, Py_ssize_t first,
                                const int count, const int height, const int kind) {
    const int size = kind_size(kind);
    const char *const rows = b.data + first * b.row_step;
    VECTOR factors[TALLEST][RUNS], x[RUNS];
    UNROLLED for (int i = 0; i < height; i++)
        UNROLLED for (int k = 0; k < count; k++) factors[i][k] = a[i * b.rows + first + k] - (VECTOR){0};
    Py_ssize_t j = 0;
    for (; j + LANES <= b.columns; j += LANES) {
        UNROLLED for (int k = 0; k < count; k++) {
            __builtin_prefetch(rows + (k + 2 * RUNS) * b.row_step + j * size);
            x[k] = OWN(widened)(rows + k * b.row_step + j * size, kind);
        }
        UNROLLED for (int i = 0; i < height; i++) {
            VECTOR *const sum = (VECTOR *)(sums + i * b.columns + j), total = *sum;
            UNROLLED for (int k = 0; k < count; k++) total = FMA(factors[i][k], x[k], total);
            *sum = total;
        }
    }
    for (; j < b.columns; j++)
        for (int k = 0; k < count; k++) {
            const float y = load_one(rows + k * b.row_step + j * size, kind, 0);
            for (int i = 0; i < height; i++) sums[i * b.columns + j] += a[i * b.rows + first + k] * y;
        }
}

INLINED void OWN(add_runs)(float *sums, const float *a, const gemm_block b, Py_ssize_t first,
                           int by_dots, const int height, const int kind) {
    if (by_dots) OWN(add_dots)(sums, a, b, first, height, kind);
    else if (first + RUNS <= b.rows) OWN(add_multiples)(sums, a, b, first, RUNS, height, kind);
    else for (; first < b.rows; first++) OWN(add_multiples)(sums, a, b, first, 1, height, kind);
}

INLINED void OWN(few_rows_of)(float *sums, const float *a, Py_ssize_t rows, const gemm_block b, const int kind) {
    const int by_dots = b.row_step == kind_size(kind);
    for (Py_ssize_t first = 0; first < (by_dots ? b.columns : b.rows); first += RUNS)
        for (Py_ssize_t i = 0; i < rows;) {
            float *const to = sums + i * b.columns;
            const float *const from = a + i * b.rows;
            if (rows - i >= TALLEST) OWN(add_runs)(to, from, b, first, by_dots, TALLEST, kind), i += TALLEST;
            else if (rows - i >= 2) OWN(add_runs)(to, from, b, first, by_dots, 2, kind), i += 2;
            else OWN(add_runs)(to, from, b, first, by_dots, 1, kind), i += 1;
        }
}

static ROWS_TARGET void OWN(few_rows)(float *sums, const float *a, Py_ssize_t rows, gemm_block b) {
    if (b.kind == BFLOAT16) OWN(few_rows_of)(sums, a, rows, b, BFLOAT16);
    else if (b.kind == NPY_HALF) OWN(few_rows_of)(sums, a, rows, b, NPY_HALF);
    else OWN(few_rows_of)(sums, a, rows, b, NPY_FLOAT);
}

#undef OWN
#undef LANES
#undef VECTOR
#undef INLINED
#undef UNROLLED
#undef TALLEST
#undef RUNS
#undef FMA
#undef ROWS_ISA
#undef ROWS_LANES
#undef ROWS_TARGET
