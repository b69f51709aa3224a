/* The body of attention.h, for vectors.h. */
#if VECTOR_BYTES == 16
static const attention_function OWN(head) = NULL; /* gemm.h has no products for these */
#else

#define ELEMENT(m, i, j) (((T *)(m).data)[(i) * (m).row_step + (j) * (m).column_step])

/* exp(x), but zero early enough that products are not slow subnormals. */
INLINED VECTOR OWN(weight)(VECTOR x) { return OWN(exp_above)(x, IS_FLOAT ? -70 : -600); }

/* c = a @ b, or c += a @ b, where `b` and `c` are dense. */
HELPER void OWN(product)(T *c, const T *a, Py_ssize_t a_row_step, Py_ssize_t a_depth_step, const T *b,
                         Py_ssize_t rows, Py_ssize_t depth, Py_ssize_t columns, int accumulates) {
    const gemm_problem p = {(const char *)a, (const char *)b, (char *)c, rows, columns, depth,
                            a_row_step, a_depth_step, columns, 1, columns, accumulates};
    GEMM_JOIN(GEMM_JOIN(gemm_, T), GEMM_JOIN(_, ISA))(&p);
}

/* A block of queries: its first, how many there are, and that count in whole vectors. */
#ifndef ATTENTION_BLOCK
#define ATTENTION_BLOCK
typedef struct {
    Py_ssize_t top;
    int count, width;
} attention_block;
#endif

/* The block's rows of `m`, times `factor`, one to a lane. */
HELPER void OWN(to_lanes)(T *out, attention_matrix m, attention_block b, Py_ssize_t depth, T factor) {
    if (b.count < b.width) memset(out, 0, depth * b.width * sizeof(T));
    for (int i = 0; i < b.count; i++)
        for (Py_ssize_t e = 0; e < depth; e++) out[e * b.width + i] = ELEMENT(m, b.top + i, e) * factor;
}

HELPER void OWN(to_rows)(T *out, attention_matrix m, attention_block b, Py_ssize_t depth, T factor) {
    for (int i = 0; i < b.count; i++)
        for (Py_ssize_t e = 0; e < depth; e++) out[i * depth + e] = ELEMENT(m, b.top + i, e) * factor;
}

/* The masked scores of a block against `count` keys from `left` on. */
HELPER void OWN(score)(const attention_problem *p, T *tile, const T *queries, attention_block b,
                       Py_ssize_t left, int count) {
    const attention_matrix key = p->at[AT_KEY], mask = p->at[AT_MASK];
    OWN(product)(tile, &ELEMENT(key, left, 0), key.row_step, key.column_step, queries, count, p->depth, b.width, 0);
    for (int j = 0; j < count; j++) {
        T *const row = tile + j * b.width;
        if (mask.data && p->mask_is_boolean) {
            const char *seen = mask.data + b.top * mask.row_step + (left + j) * mask.column_step;
            BITS hides[ATTENTION_QUERIES] = {0};
            for (int i = 0; i < b.count; i++) hides[i] = -(BITS)!seen[i * mask.row_step];
            for (int i = 0; i < b.width; i += LANES)
                LANES_AT(row, i) = OWN(choose)(*(INTEGERS *)(hides + i), SPLAT(-INFINITY), LANES_AT(row, i));
        } else if (mask.data) {
            for (int i = 0; i < b.count; i++) row[i] += ELEMENT(mask, b.top + i, left + j);
        }
        const Py_ssize_t too_early = Py_MIN(left + j - p->causal_offset - b.top, b.count);
        for (Py_ssize_t i = 0; i < too_early; i++) row[i] = -INFINITY;
    }
}

HELPER void OWN(forward)(const attention_problem *p, attention_block b, Py_ssize_t keys, T *scratch) {
    const attention_matrix value = p->at[AT_VALUE];
    T *const tile = scratch, *const queries = tile + ATTENTION_KEYS * b.width;
    T *const sums = queries + p->depth * b.width;
    T peaks[ATTENTION_QUERIES], totals[ATTENTION_QUERIES];
    for (int i = 0; i < b.width; i++) peaks[i] = -INFINITY, totals[i] = 0;
    memset(sums, 0, p->value_depth * b.width * sizeof(T));
    OWN(to_lanes)(queries, p->at[AT_QUERY], b, p->depth, (T)p->scale);

    for (Py_ssize_t left = 0; left < keys; left += ATTENTION_KEYS) {
        const int count = (int)Py_MIN(ATTENTION_KEYS, keys - left);
        OWN(score)(p, tile, queries, b, left, count);
        for (int i = 0; i < b.width; i += LANES) {
            VECTOR peak = LANES_AT(peaks, i), total = {0};
            for (int j = 0; j < count; j++) {
                const VECTOR score = LANES_AT(tile, j * b.width + i);
                peak = OWN(choose)(score > peak, score, peak);
            }
            const VECTOR shift = OWN(choose)(peak == SPLAT(-INFINITY), SPLAT(0), peak);
            for (int j = 0; j < count; j++)
                total += LANES_AT(tile, j * b.width + i) = OWN(weight)(LANES_AT(tile, j * b.width + i) - shift);
            const VECTOR shrink = OWN(weight)(LANES_AT(peaks, i) - shift);
            for (Py_ssize_t e = 0; e < p->value_depth && left; e++) LANES_AT(sums, e * b.width + i) *= shrink;
            LANES_AT(totals, i) = FMA(LANES_AT(totals, i), shrink, total);
            LANES_AT(peaks, i) = peak;
        }
        OWN(product)(sums, &ELEMENT(value, left, 0), value.column_step, value.row_step, tile, p->value_depth, count, b.width, 1);
    }
    for (int i = 0; i < b.count; i++) {
        T *const output = &ELEMENT(p->at[AT_OUTPUT], b.top + i, 0);
        const T factor = totals[i] == 0 ? 1 : 1 / totals[i];
        for (Py_ssize_t e = 0; e < p->value_depth; e++) output[e] = sums[e * b.width + i] * factor;
        ELEMENT(p->at[AT_SHIFT], b.top + i, 0) = peaks[i] == -INFINITY ? 0 : peaks[i];
        ELEMENT(p->at[AT_LOG_TOTAL], b.top + i, 0) = (T)log(totals[i]);
    }
}

/* Writes the block's rows of the query's cotangent, and adds to the key's and the value's. */
HELPER void OWN(backward)(const attention_problem *p, attention_block b, Py_ssize_t keys, T *scratch) {
    const attention_matrix key = p->at[AT_KEY], value = p->at[AT_VALUE];
    const Py_ssize_t depth = p->depth, value_depth = p->value_depth;
    T *const weights = scratch, *const slopes = weights + ATTENTION_KEYS * b.width;
    T *const queries = slopes + ATTENTION_KEYS * b.width, *const query_rows = queries + depth * b.width;
    T *const sums = query_rows + depth * b.width, *const g = sums + depth * b.width;
    T *const g_rows = g + value_depth * b.width;
    T shifts[ATTENTION_QUERIES], log_totals[ATTENTION_QUERIES], baselines[ATTENTION_QUERIES];
    memset(sums, 0, depth * b.width * sizeof(T));
    OWN(to_lanes)(queries, p->at[AT_QUERY], b, depth, (T)p->scale);
    OWN(to_rows)(query_rows, p->at[AT_QUERY], b, depth, (T)p->scale);
    OWN(to_lanes)(g, p->at[AT_OUTPUT], b, value_depth, 1);
    OWN(to_rows)(g_rows, p->at[AT_OUTPUT], b, value_depth, 1);
    OWN(to_lanes)(shifts, p->at[AT_SHIFT], b, 1, 1);
    OWN(to_lanes)(log_totals, p->at[AT_LOG_TOTAL], b, 1, 1);
    OWN(to_lanes)(baselines, p->at[AT_BASELINE], b, 1, 1);
    for (int i = 0; i < b.count; i++)
        if (log_totals[i] == -INFINITY) log_totals[i] = 0;

    for (Py_ssize_t left = 0; left < keys; left += ATTENTION_KEYS) {
        const int count = (int)Py_MIN(ATTENTION_KEYS, keys - left);
        OWN(score)(p, weights, queries, b, left, count);
        OWN(product)(slopes, &ELEMENT(value, left, 0), value.row_step, value.column_step, g, count, value_depth, b.width, 0);
        for (int j = 0; j < count; j++)
            for (int i = 0, at = j * b.width; i < b.width; i += LANES, at += LANES) {
                const VECTOR weight = OWN(weight)(LANES_AT(weights, at) - LANES_AT(shifts, i) - LANES_AT(log_totals, i));
                LANES_AT(weights, at) = weight;
                LANES_AT(slopes, at) = weight * (LANES_AT(slopes, at) - LANES_AT(baselines, i));
            }
        OWN(product)(&ELEMENT(p->at[AT_OF_VALUE], left, 0), weights, b.width, 1, g_rows, count, b.count, value_depth, 1);
        OWN(product)(&ELEMENT(p->at[AT_OF_KEY], left, 0), slopes, b.width, 1, query_rows, count, b.count, depth, 1);
        OWN(product)(sums, &ELEMENT(key, left, 0), key.column_step, key.row_step, slopes, depth, count, b.width, 1);
    }
    for (int i = 0; i < b.count; i++) {
        T *const of_query = &ELEMENT(p->at[AT_OF_QUERY], b.top + i, 0);
        for (Py_ssize_t e = 0; e < depth; e++) of_query[e] = sums[e * b.width + i] * (T)p->scale;
    }
}

static TARGET int OWN(head)(const attention_problem *p) {
    const size_t rows = 2 * ATTENTION_KEYS + 3 * p->depth + 2 * p->value_depth;
    T *const scratch = aligned_alloc(64, rows * ATTENTION_QUERIES * sizeof(T));
    if (!scratch) return 0;
    if (p->is_backward) {
        memset(p->at[AT_OF_KEY].data, 0, p->keys * p->depth * sizeof(T));
        memset(p->at[AT_OF_VALUE].data, 0, p->keys * p->value_depth * sizeof(T));
    }
    for (Py_ssize_t top = p->first * ATTENTION_QUERIES; top < p->queries; top += p->stride * ATTENTION_QUERIES) {
        const int count = (int)Py_MIN(ATTENTION_QUERIES, p->queries - top);
        const attention_block b = {top, count, (count + LANES - 1) / LANES * LANES};
        const Py_ssize_t keys = Py_MIN(p->keys, top + count + p->causal_offset);
        if (p->is_backward) OWN(backward)(p, b, keys, scratch);
        else OWN(forward)(p, b, keys, scratch);
    }
    free(scratch);
    return 1;
}

#undef ELEMENT
#endif
