/* Activation functions, and their pullbacks, as ufunc loops that take one pass over memory.
 *
 * Each has the values and the slopes of its formula in `table/decompositions/activations.py`.
 */
#ifndef ARRAYX_ACTIVATIONS_H
#define ARRAYX_ACTIVATIONS_H

#include <numpy/npy_common.h>

enum { ACT_RELU, ACT_LEAKY_RELU, ACT_HARDTANH, ACT_HARDSIGMOID, ACT_HARDSWISH, ACT_ELU,
       ACT_GELU, ACT_TANH_GELU, ACT_SIGMOID, ACT_SILU, ACT_MISH, ACT_SOFTPLUS };

/* A loop's data. Its operands are x and the result, or else the cotangent, x and the result. */
typedef struct {
    int kind, is_backward;
    double constants[3];
} activation;

typedef void (*activation_loop)(char **args, const npy_intp *lengths, const npy_intp *steps, void *data);

#define VECTOR_FAMILY activation
#define VECTOR_BODY "activation_loops.h"
#include "vectors.h"

static activation_loop activation_loop_for(int itemsize, int widest) {
    return VECTOR_PICK(activation_run, itemsize, widest);
}

#endif
