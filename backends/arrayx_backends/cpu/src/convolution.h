/* Convolution and pooling in three dimensions, as tasks of the pool, on arrays in C order.
 *
 * The windows are taken a band at a time, so that the work stays in the cache. Within a band, the
 * elements under one tap of the kernel lie in a few evenly spaced runs, the same for every channel.
 */
#ifndef ARRAYX_CONVOLUTION_H
#define ARRAYX_CONVOLUTION_H

#include <Python.h>
#include <math.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "clones.h"
#include "gemm.h"
#include "pool.h"

#define WINDOW_BAND 256

enum { CORRELATE, CORRELATE_BACK, CORRELATE_WEIGHT, WINDOW_MAX, WINDOW_SUM, WINDOW_SUM_BACK, WINDOW_MAX_BACK };

typedef struct {
    Py_ssize_t size[3], kernel[3], stride[3], padding[3], dilation[3], counts[3];
    Py_ssize_t area, taps, windows; /* the products of size, kernel and counts */
    /* `channels` and `filters` are those of one group. A pool's planes are the channels of one image. */
    Py_ssize_t images, groups, channels, filters;
    Py_ssize_t block; /* channels taken at a time */
    Py_ssize_t parts; /* of the sum that is a weight's gradient */
    char *image, *weight, *result;
    int64_t *indices;
    gemm_function gemm;
    atomic_int lacks_memory;
} window_job;

typedef struct {
    Py_ssize_t window, element, length;
} window_run;

typedef struct {
    Py_ssize_t count, covered;
    window_run runs[WINDOW_BAND];
} window_runs;

static inline Py_ssize_t window_pieces(Py_ssize_t whole, Py_ssize_t piece) {
    return (whole + piece - 1) / piece;
}

/* The runs of a tap over `width` windows from `first`. What falls in the padding is left out. */
static void find_runs(const window_job *job, Py_ssize_t tap, Py_ssize_t first, Py_ssize_t width,
                      window_runs *found) {
    Py_ssize_t shift[3], at[3];
    for (int axis = 2; axis >= 0; axis--) {
        shift[axis] = tap % job->kernel[axis] * job->dilation[axis] - job->padding[axis];
        at[axis] = first % job->counts[axis];
        tap /= job->kernel[axis], first /= job->counts[axis];
    }
    const Py_ssize_t step = job->stride[2];
    const Py_ssize_t lowest = window_pieces(Py_MAX(-shift[2], 0), step);
    const Py_ssize_t highest = window_pieces(Py_MAX(job->size[2] - shift[2], 0), step);
    found->count = found->covered = 0;
    for (Py_ssize_t done = 0; done < width;) {
        const Py_ssize_t length = Py_MIN(job->counts[2] - at[2], width - done);
        const Py_ssize_t z = at[0] * job->stride[0] + shift[0], y = at[1] * job->stride[1] + shift[1];
        const Py_ssize_t low = Py_MAX(at[2], lowest), high = Py_MIN(at[2] + length, highest);
        if (low < high && z >= 0 && z < job->size[0] && y >= 0 && y < job->size[1]) {
            const Py_ssize_t element = (z * job->size[1] + y) * job->size[2] + low * step + shift[2];
            found->runs[found->count++] = (window_run){done + low - at[2], element, high - low};
            found->covered += high - low;
        }
        done += length, at[2] = 0;
        if (++at[1] == job->counts[1]) at[1] = 0, at[0]++;
    }
}

/* The patches of one block of channels over one band, as masked rows of the image itself. */
typedef struct {
    gemm_row *rows; /* one for each channel and tap, from the block's first element */
    Py_ssize_t lowest, highest; /* of the first channel's offsets */
} window_shifts;

/* With a stride of 1 and "same" padding, the elements under a tap are the image, shifted, but for those
 * in the padding. With other windows, or no memory, there are no rows. The caller frees them. */
static window_shifts find_shifts(const window_job *job, Py_ssize_t first, Py_ssize_t width, size_t itemsize) {
    window_shifts shifts = {0};
    const int is_line = job->area == job->size[2] && job->windows == job->counts[2];
    if (job->stride[0] * job->stride[1] * job->stride[2] != 1) return shifts;
    if (!is_line && (job->counts[1] != job->size[1] || job->counts[2] != job->size[2])) return shifts;
    const size_t count = job->block * job->taps, mask_bytes = WINDOW_BAND * itemsize;
    if (!(shifts.rows = PyMem_RawMalloc(count * sizeof(gemm_row) + job->taps * mask_bytes + 63))) return shifts;
    char *mask = (char *)(((uintptr_t)(shifts.rows + count) + 63) / 64 * 64);
    window_runs found;
    for (Py_ssize_t tap = 0; tap < job->taps; tap++, mask += mask_bytes) {
        find_runs(job, tap, first, width, &found);
        memset(mask, 0, mask_bytes);
        for (const window_run *run = found.runs; run < found.runs + found.count; run++)
            memset(mask + run->window * itemsize, -1, run->length * itemsize);
        const Py_ssize_t offset = found.count ? found.runs[0].element - found.runs[0].window : 0;
        shifts.lowest = Py_MIN(shifts.lowest, offset), shifts.highest = Py_MAX(shifts.highest, offset);
        for (Py_ssize_t channel = 0; channel < job->block; channel++)
            shifts.rows[channel * job->taps + tap] = (gemm_row){channel * job->area + offset, mask};
    }
    return shifts;
}

/* Whether whole vectors of the rows of these planes lie within the array. */
static int can_shift(const window_job *job, window_shifts shifts, Py_ssize_t plane, Py_ssize_t planes, Py_ssize_t width) {
    const Py_ssize_t later = job->images * job->groups * job->channels - (plane + planes - 1);
    return shifts.rows && plane * job->area + shifts.lowest >= 0
        && shifts.highest + window_pieces(width, 16) * 16 <= later * job->area;
}

/* Room for the patches of one block of channels over one band. */
static void *new_patches(window_job *job, size_t itemsize) {
    void *patches = PyMem_RawMalloc(job->block * job->taps * Py_MIN(job->windows, WINDOW_BAND) * itemsize);
    if (patches == NULL) job->lacks_memory = 1;
    return patches;
}

#define T float
#define BITS int32_t
#define TYPED(name) name##_float
#include "window_tasks.h"
#define T double
#define BITS int64_t
#define TYPED(name) name##_double
#include "window_tasks.h"

static pool_task window_task_for(int kind, int itemsize) {
    return itemsize == 4 ? tasks_float[kind] : tasks_double[kind];
}

static Py_ssize_t window_task_count(const window_job *job, int kind) {
    if (kind == CORRELATE) return job->images * job->groups * window_pieces(job->windows, WINDOW_BAND);
    const Py_ssize_t blocks = job->groups * window_pieces(job->channels, job->block);
    return blocks * (kind == CORRELATE_WEIGHT ? job->parts : job->images);
}

#endif
