/* Norms and softmax, forward and backward, as tasks of the pool on arrays in C order.
 *
 * Each takes a few passes over one *set* of elements, which stays in the cache meanwhile. An array
 * is seen as (outer, runs, middle, length), and a set spans the second and the last of those axes:
 *
 *     layer norm of (N, D)         (N, 1, 1, D)
 *     batch norm of (N, C, S)      (1, N, C, S)
 *     group norm of (N, G * K, S)  (N * G, K, 1, S)
 *     softmax of (N, C, S) on C    (N, C, S, 1)
 *
 * If the length is 1, neighbouring sets go through together, one to a lane.
 */
#ifndef ARRAYX_NORMS_H
#define ARRAYX_NORMS_H

#include <Python.h>
#include <stdlib.h>

#include "halves.h"

enum { NORM_STANDARD, NORM_RMS, NORM_SOFTMAX, NORM_LOG_SOFTMAX };

#define NORM_COLUMNS 80 /* in a strip of sets that go one to a lane; a power of two would alias in the cache */
#define NORM_COPIED_RUNS 8192 /* the longest columns that are worth copying */

typedef struct {
    int kind;
    Py_ssize_t outer, runs, middle, length, sets_per_task;
    /* Element i has the weight and the bias at i / repeats % period. */
    Py_ssize_t repeats, period;
    double eps;
    /* `g` is NULL going forward. Going backward, a softmax has its result as `x`. */
    const char *x, *g, *weight, *bias;
    char *out;
    /* For a norm: each set's mean and variance. Going backward, (task, period) arrays for each task's
     * part in the cotangents of the weight and the bias. */
    char *first, *second;
    Py_ssize_t skipped; /* how many leading elements `x`, `g` and `out` lack */
} norm_job;

typedef struct {
    Py_ssize_t index, origin, runs, run_step, length, first_parameter;
    int is_columns;
} norm_set;

typedef void (*norm_task)(void *job, Py_ssize_t task);

#define VECTOR_FAMILY norm
#define VECTOR_BODY "norm_tasks.h"
#include "vectors.h"

static norm_task norm_task_for(int itemsize, int widest) { return VECTOR_PICK(norm_run, itemsize, widest); }

/* A job whose `x`, `g` and `out` have half precision, and whose `middle` is 1. */
typedef struct {
    norm_job job;
    norm_task task;
    strided_loop widen, round;
    int has_failed;
} half_norm_job;

/* Runs the task on float copies of its own sets. */
static void half_norm_task(void *context, Py_ssize_t task) {
    half_norm_job *const halves = context;
    norm_job job = halves->job;
    const Py_ssize_t first_set = task * job.sets_per_task, start = first_set * job.runs * job.length;
    const Py_ssize_t count = Py_MIN(job.sets_per_task, job.outer - first_set) * job.runs * job.length;
    float *const x = malloc((job.g ? 3 : 2) * count * sizeof(float));
    if (x == NULL) {
        halves->has_failed = 1;
        return;
    }
    float *const out = x + count, *const g = out + count;
    cast_run(halves->widen, x, 4, job.x + 2 * start, 2, count);
    if (job.g) cast_run(halves->widen, g, 4, job.g + 2 * start, 2, count);
    job.x = (char *)x, job.g = job.g ? (char *)g : NULL, job.out = (char *)out, job.skipped = start;
    halves->task(&job, task);
    cast_run(halves->round, halves->job.out + 2 * start, 2, out, 4, count);
    free(x);
}

#endif
