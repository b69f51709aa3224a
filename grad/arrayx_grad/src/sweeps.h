/* Copying and adding small strided blocks of float or double. Each has four axes, of which the
 * first ones may have length 1. A stride of zero repeats a source, or sums into a target. */
#ifndef ARRAYX_SWEEPS_H
#define ARRAYX_SWEEPS_H

#include <numpy/npy_common.h>

#define AX_ROW(T, assign, to_step, from_step) \
    for (npy_intp i = 0; i < n; i++) *(T *)(to + i * (to_step)) assign *(const T *)(from + i * (from_step))

#define AX_SWEEP_ROW(T)                                                                       \
    static inline void ax_sweep_##T(int adds, npy_intp n, char *restrict to, npy_intp to_step, \
                                    const char *restrict from, npy_intp from_step) {          \
        const int is_dense = n > 7 && to_step == sizeof(T) && from_step == sizeof(T);         \
        if (adds && to_step == 0) {                                                           \
            double total = 0;                                                                 \
            for (npy_intp i = 0; i < n; i++) total += *(const T *)(from + i * from_step);     \
            *(T *)to += (T)total;                                                             \
        } else if (is_dense) {                                                                \
            if (adds) AX_ROW(T, +=, sizeof(T), sizeof(T));                                    \
            else AX_ROW(T, =, sizeof(T), sizeof(T));                                          \
        } else {                                                                              \
            if (adds) AX_ROW(T, +=, to_step, from_step);                                      \
            else AX_ROW(T, =, to_step, from_step);                                            \
        }                                                                                     \
    }

AX_SWEEP_ROW(float)
AX_SWEEP_ROW(double)

static void ax_sweep_rows(int adds, int itemsize, const short *shape, char *to, const int *to_strides,
                          const char *from, const int *from_strides) {
    /* The innermost loop takes in every axis that continues it. */
    npy_intp lengths[4] = {shape[0], shape[1], shape[2], shape[3]}, n = 1, to_step = 0, from_step = 0;
    for (int axis = 3; axis >= 0; axis--) {
        if (n == 1) to_step = to_strides[axis], from_step = from_strides[axis];
        else if (lengths[axis] > 1 && (to_strides[axis] != n * to_step || from_strides[axis] != n * from_step)) break;
        n *= lengths[axis], lengths[axis] = 1;
    }
    for (npy_intp i = 0; i < lengths[0]; i++)
        for (npy_intp j = 0; j < lengths[1]; j++)
            for (npy_intp k = 0; k < lengths[2]; k++) {
                char *row = to + i * to_strides[0] + j * to_strides[1] + k * to_strides[2];
                const char *source = from + i * from_strides[0] + j * from_strides[1] + k * from_strides[2];
                if (itemsize == sizeof(double)) ax_sweep_double(adds, n, row, to_step, source, from_step);
                else ax_sweep_float(adds, n, row, to_step, source, from_step);
            }
}

static inline int ax_sweep_size(const short *shape) { return shape[0] * shape[1] * shape[2] * shape[3]; }

static inline void ax_sweep(int adds, int itemsize, const short *shape, char *to, const int *to_strides,
                            const char *from, const int *from_strides) {
    if (itemsize == sizeof(double) && (shape[0] | shape[1] | shape[2] | shape[3]) == 1)
        *(double *)to = adds ? *(double *)to + *(const double *)from : *(const double *)from;
    else
        ax_sweep_rows(adds, itemsize, shape, to, to_strides, from, from_strides);
}

#endif
