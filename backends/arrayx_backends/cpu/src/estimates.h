/* Vector loops that give the bits of the scalar functions that NumPy and SciPy call.
 *
 * glibc's sin is within 0.55 ulp, so wherever the true value lies within 0.45 ulp of a double, it
 * can only return that double; and so on. We estimate the value to a few hundredths of an ulp, keep
 * it where that settles the matter, and pass the other elements, one in seven at most, to their loop.
 */
#ifndef ARRAYX_ESTIMATES_H
#define ARRAYX_ESTIMATES_H

#include <float.h>

#include "loops.h"

#define ESTIMATE_BLOCK 64
#define ESTIMATE_FROM 16

/* Fills in up to ESTIMATE_BLOCK results, a multiple of 4, and returns a bit for each in doubt. */
typedef uint64_t (*estimator)(const void *x, void *y, int n);

/* The data of a loop that stands in for `exact`. */
typedef struct {
    estimator estimate;
    strided_loop exact;
    void *exact_data;
} estimated_function;

#if defined(__GNUC__) && defined(__x86_64__) && defined(__GLIBC__)
#include "estimators.h"

static estimator estimator_for(const char *name, int type) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return NULL;
    if (type == NPY_DOUBLE && !strcmp(name, "sin")) return estimate_sin;
    if (type == NPY_DOUBLE && !strcmp(name, "cos")) return estimate_cos;
    if (type == NPY_DOUBLE && !strcmp(name, "exp")) return estimate_exp;
    if (type == NPY_FLOAT && !strcmp(name, "erf")) return estimate_erf;
    if (type == NPY_FLOAT && !strcmp(name, "expit")) return estimate_expit;
    return NULL;
}

#define LOWEST_BIT __builtin_ctzll
#else
static estimator estimator_for(const char *name, int type) { return NULL; }

#define LOWEST_BIT(bits) 0
#endif

#define ESTIMATING_LOOP(T)                                                                        \
    static void estimate_##T##s(char **args, const npy_intp *lengths, const npy_intp *steps,      \
                                void *data) {                                                     \
        const estimated_function *function = data;                                                \
        const npy_intp dense[] = {sizeof(T), sizeof(T)};                                          \
        for (npy_intp start = 0, n, count = 0; start < lengths[0]; start += n) {                  \
            char *here[] = {args[0] + start * steps[0], args[1] + start * steps[1]};              \
            n = lengths[0] - start;                                                               \
            /* After a block that was mostly zeros or extremes, the next ones are likely so too. */ \
            if (n < ESTIMATE_FROM || steps[1] != sizeof(T) || count > ESTIMATE_BLOCK / 2) {       \
                n = Py_MIN(n, 16 * ESTIMATE_BLOCK), count = 0;                                    \
                function->exact(here, &n, steps, function->exact_data);                           \
                continue;                                                                         \
            }                                                                                     \
            T x[ESTIMATE_BLOCK], *const y = (T *)here[1]; /* a copy, as `y` may be the input */   \
            int places[ESTIMATE_BLOCK];                                                           \
            n = Py_MIN(ESTIMATE_BLOCK, n / 4 * 4), count = 0;                                     \
            copy_loop(sizeof(T))((char *[]){here[0], (char *)x}, &n, steps, NULL);                \
            for (uint64_t doubts = function->estimate(x, y, (int)n); doubts; doubts &= doubts - 1) \
                places[count] = LOWEST_BIT(doubts), x[count] = x[places[count]], count++;         \
            if (count) function->exact((char *[]){(char *)x, (char *)x}, &count, dense, function->exact_data); \
            for (int j = 0; j < count; j++) y[places[j]] = x[j];                                  \
        }                                                                                         \
    }                                                                                             \
    /* A loop that is less accurate than we assume, as a vectorised one is, differs very often. */ \
    static strided_loop checked_on_##T##s(estimated_function *function) {                         \
        T x[1024], ours[1024], theirs[1024];                                                      \
        const npy_intp n = 1024, dense[] = {sizeof(T), sizeof(T)};                                \
        for (int i = 0; i < n; i++) x[i] = (T)((i - 500.5) * 0.0123456789);                       \
        estimate_##T##s((char *[]){(char *)x, (char *)ours}, &n, dense, function);                \
        function->exact((char *[]){(char *)x, (char *)theirs}, &n, dense, function->exact_data);  \
        return memcmp(ours, theirs, sizeof(ours)) == 0 ? estimate_##T##s : NULL;                  \
    }

ESTIMATING_LOOP(float)
ESTIMATING_LOOP(double)

/* A loop for the ufunc of this name, which takes `function` as its data; or NULL. */
static strided_loop estimating_loop(const char *name, int type, estimated_function *function) {
    if ((function->estimate = estimator_for(name, type)) == NULL) return NULL;
    return type == NPY_FLOAT ? checked_on_floats(function) : checked_on_doubles(function);
}

#endif
