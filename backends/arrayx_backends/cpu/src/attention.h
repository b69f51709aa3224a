/* Attention in tiles that stay in the cache, forward and backward, for tasks of the pool.
 *
 * A tile of scores has a row for each key and a lane for each query. So the softmax needs no sums
 * across a vector, and the products read keys and values where they lie.
 */
#ifndef ARRAYX_ATTENTION_H
#define ARRAYX_ATTENTION_H

#include <stdlib.h>

#include "gemm.h"

#define ATTENTION_QUERIES 64
#define ATTENTION_KEYS 96

/* Steps count elements. */
typedef struct {
    char *data;
    Py_ssize_t row_step, column_step;
} attention_matrix;

enum {
    AT_QUERY, AT_KEY, AT_VALUE, AT_MASK, AT_SHIFT, AT_LOG_TOTAL,
    AT_OUTPUT, /* its cotangent, going backward */
    AT_BASELINE, AT_OF_QUERY, AT_OF_KEY, AT_OF_VALUE, AT_MATRICES
};

/* One head. A call takes the blocks of queries `first`, `first + stride` and so on. */
typedef struct {
    attention_matrix at[AT_MATRICES];
    Py_ssize_t queries, keys, depth, value_depth, causal_offset, first, stride;
    double scale;
    int mask_is_boolean, is_backward;
} attention_problem;

/* Returns zero if it is out of memory. */
typedef int (*attention_function)(const attention_problem *);

#define VECTOR_FAMILY attention
#define VECTOR_BODY "attention_tiles.h"
#include "vectors.h"

/* For float or double, with vectors of at most `widest` bytes. NULL if the processor has none. */
static attention_function attention_for(int itemsize, int widest) {
    return VECTOR_PICK(attention_head, itemsize, widest);
}

#endif
