/* The few strided loops that NumPy does not lend out. They have the signature of a ufunc
 * loop, so that one iterator runs them and NumPy's alike. */
#ifndef ARRAYX_LOOPS_H
#define ARRAYX_LOOPS_H

#include <numpy/arrayobject.h>
#include <stdint.h>
#include <string.h>

#include "clones.h"

typedef void (*strided_loop)(char **args, const npy_intp *lengths, const npy_intp *steps, void *);

#define LOOP(name) \
    static void name(char **args, const npy_intp *lengths, const npy_intp *steps, void *unused)

/* Room for any element. Loops that accumulate in it are slow if it lies across cache lines. */
typedef union {
    _Alignas(16) npy_intp integer;
    double parts[2];
    float single[2];
} Number;

#if defined(__GNUC__) && !defined(__clang__)
#define BY_EIGHTS _Pragma("GCC unroll 8")
#else
#define BY_EIGHTS
#endif

typedef struct { float real, imag; } pair32;
typedef struct { double real, imag; } pair64;

/* Casts */

#define MAP_LOOP(name, From, To, convert)                                          \
    LOOP(name) {                                                                   \
        const npy_intp n = lengths[0], in_step = steps[0], out_step = steps[1];    \
        char *in = args[0], *out = args[1];                                        \
        if (in_step == sizeof(From) && out_step == sizeof(To)) {                   \
            BY_EIGHTS for (npy_intp i = 0; i < n; i++) {                           \
                const From x = ((From *)in)[i];                                    \
                ((To *)out)[i] = convert;                                          \
            }                                                                      \
        } else {                                                                   \
            BY_EIGHTS for (npy_intp i = 0; i < n; i++) {                           \
                const From x = *(From *)(in + i * in_step);                        \
                *(To *)(out + i * out_step) = convert;                             \
            }                                                                      \
        }                                                                          \
    }

#define CASTS_FROM(NAME, From, value)                                              \
    MAP_LOOP(NAME##_to_int, From, int, (int)(value))                               \
    MAP_LOOP(NAME##_to_long, From, long, (long)(value))                            \
    MAP_LOOP(NAME##_to_ulong, From, unsigned long, (unsigned long)(value))         \
    MAP_LOOP(NAME##_to_float, From, float, (float)(value))                         \
    MAP_LOOP(NAME##_to_double, From, double, (double)(value))                      \
    MAP_LOOP(NAME##_to_cfloat, From, pair32, ((pair32){(float)(value), 0}))        \
    MAP_LOOP(NAME##_to_cdouble, From, pair64, ((pair64){(double)(value), 0}))

#define CAST_CASE(NAME, From, value)                                               \
    case NPY_##NAME:                                                               \
        switch (to) {                                                              \
        case NPY_INT: return NAME##_to_int;                                        \
        case NPY_LONG: return NAME##_to_long;                                      \
        case NPY_ULONG: return PyTypeNum_ISFLOAT(from) ? NULL : NAME##_to_ulong;   \
        case NPY_FLOAT: return NAME##_to_float;                                    \
        case NPY_DOUBLE: return NAME##_to_double;                                  \
        case NPY_CFLOAT: return NAME##_to_cfloat;                                  \
        case NPY_CDOUBLE: return NAME##_to_cdouble;                                \
        }                                                                          \
        return NULL;

#define EACH_REAL_TYPE(DO)                                                         \
    DO(BOOL, npy_bool, x != 0) DO(BYTE, npy_byte, x) DO(UBYTE, npy_ubyte, x)       \
    DO(SHORT, short, x) DO(USHORT, npy_ushort, x) DO(INT, int, x)                  \
    DO(UINT, npy_uint, x) DO(LONG, long, x) DO(ULONG, npy_ulong, x)                \
    DO(FLOAT, float, x) DO(DOUBLE, double, x)

EACH_REAL_TYPE(CASTS_FROM)
MAP_LOOP(truth_to_byte, npy_bool, npy_byte, x != 0)
MAP_LOOP(truth_to_short, npy_bool, short, x != 0)
MAP_LOOP(widen_pairs, pair32, pair64, ((pair64){x.real, x.imag}))
MAP_LOOP(narrow_pairs, pair64, pair32, ((pair32){(float)x.real, (float)x.imag}))

/* The part of halves.h's `cast_loop` for the types that C has. */
static strided_loop plain_cast_loop(int from, int to) {
    if (from == NPY_BOOL && (to == NPY_BYTE || to == NPY_UBYTE)) return truth_to_byte;
    if (from == NPY_BOOL && (to == NPY_SHORT || to == NPY_USHORT)) return truth_to_short;
    if (from == NPY_CFLOAT && to == NPY_CDOUBLE) return widen_pairs;
    if (from == NPY_CDOUBLE && to == NPY_CFLOAT) return narrow_pairs;
    switch (from) { EACH_REAL_TYPE(CAST_CASE) }
    return NULL;
}

/* Moves, which care only for the size of an element. Packed, as complex numbers are
 * aligned to half their size. */

#pragma pack(push, 1)
typedef struct { uint8_t bits[1]; } item1;
typedef struct { uint16_t bits[1]; } item2;
typedef struct { uint32_t bits[1]; } item4;
typedef struct { uint64_t bits[1]; } item8;
typedef struct { uint64_t bits[2]; } item16;
#pragma pack(pop)

/* A mask is looked at in runs, since most masks are all false or all true for long stretches. */
#define MASK_RUN 64
#define CACHE_LINE 64

static inline int count_run(const char *mask) {
    uint8_t count = 0;
    for (int i = 0; i < MASK_RUN; i++) count += mask[i] != 0;
    return count;
}

static inline int has_eight_false(const char *mask) {
    uint64_t bytes;
    memcpy(&bytes, mask, 8);
    return bytes == 0;
}

#define MOVES(size, Word)                                                                    \
    static inline void fill##size(char *out, npy_intp step, const char *value, npy_intp n) { \
        const item##size x = *(const item##size *)value;                                     \
        if (step > CACHE_LINE || step < -CACHE_LINE) { /* unrolling would defeat prefetching */\
            for (npy_intp i = 0; i < n; i++) memcpy(out + i * step, value, size);            \
        } else if (step != size) {                                                           \
            BY_EIGHTS for (npy_intp i = 0; i < n; i++) *(item##size *)(out + i * step) = x;  \
        } else if (size == 1) {                                                              \
            memset(out, (int)x.bits[0], n);                                                  \
        } else {                                                                             \
            BY_EIGHTS for (npy_intp i = 0; i < n; i++) ((item##size *)out)[i] = x;           \
        }                                                                                    \
    }                                                                                        \
    static inline void move##size(char *out, npy_intp out_step, const char *in,              \
                                  npy_intp in_step, npy_intp n) {                            \
        BY_EIGHTS for (npy_intp i = 0; i < n; i++) {                                         \
            Word words[size / sizeof(Word)];                                                 \
            memcpy(words, in + i * in_step, size);                                           \
            memcpy(out + i * out_step, words, size);                                         \
        }                                                                                    \
    }                                                                                        \
    AX_CLONED LOOP(copy##size) {                                                             \
        const npy_intp n = lengths[0], in_step = steps[0], out_step = steps[1];              \
        char *in = args[0], *out = args[1];                                                  \
        if (in_step == 0) fill##size(out, out_step, in, n);                                  \
        else if (out_step != size && in_step == size) move##size(out, out_step, in, size, n);\
        else if (out_step != size) move##size(out, out_step, in, in_step, n);                \
        else if (in_step == size) memmove(out, in, n * size);                                \
        else if (in_step == -size) move##size(out, size, in, -size, n);                      \
        else move##size(out, size, in, in_step, n);                                          \
    }                                                                                        \
    /* Blends by a bit mask: a branch on random data is mispredicted half of the time. */    \
    static inline void blend##size(char **args, npy_intp n, npy_intp mask_step,              \
                                   npy_intp x_step, npy_intp y_step, npy_intp out_step) {    \
        const char *mask = args[0], *x = args[1], *y = args[2];                              \
        char *restrict out = args[3];                                                        \
        for (npy_intp i = 0; i < n; i++) {                                                   \
            const Word keep = (Word)0 - (Word)(mask[i * mask_step] != 0);                    \
            for (size_t w = 0; w < size; w += sizeof(Word)) {                                \
                Word if_set, if_clear;                                                       \
                memcpy(&if_set, x + i * x_step + w, sizeof(Word));                           \
                memcpy(&if_clear, y + i * y_step + w, sizeof(Word));                         \
                const Word chosen = (if_set & keep) | (if_clear & ~keep);                    \
                memcpy(out + i * out_step + w, &chosen, sizeof(Word));                       \
            }                                                                                \
        }                                                                                    \
    }                                                                                        \
    static inline void blend_by_runs##size(char **args, npy_intp n, const npy_intp *steps) { \
        for (npy_intp i = 0, length; i < n; i += length) {                                   \
            length = steps[0] == 1 ? Py_MIN(n - i, MASK_RUN) : n;                            \
            char *at[4];                                                                     \
            for (int k = 0; k < 4; k++) at[k] = args[k] + i * steps[k];                      \
            const int count = steps[0] == 1 && length == MASK_RUN ? count_run(at[0]) : -1;   \
            const int from = count == MASK_RUN ? 1 : count == 0 ? 2 : 0;                     \
            const npy_intp both[] = {steps[from], steps[3]};                                 \
            if (from) copy##size((char *[]){at[from], at[3]}, &length, both, NULL);          \
            else blend##size(at, length, steps[0], steps[1], steps[2], steps[3]);            \
        }                                                                                    \
    }                                                                                        \
    AX_CLONED LOOP(where##size) {                                                            \
        const npy_intp n = lengths[0], x = steps[1], y = steps[2];                           \
        const int dense = steps[0] == 1 && steps[3] == size && size < 16;                    \
        if (dense && x == size && y == size) blend##size(args, n, 1, size, size, size);      \
        else if (dense && x == size && y == 0) blend##size(args, n, 1, size, 0, size);       \
        else if (dense && x == 0 && y == size) blend##size(args, n, 1, 0, size, size);       \
        else if (dense && x == 0 && y == 0) blend##size(args, n, 1, 0, 0, size);             \
        else blend_by_runs##size(args, n, steps);                                            \
    }                                                                                        \
    /* Unselected elements may be another thread's, so their stores go to a decoy. */        \
    static inline void store_some##size(char *out, npy_intp out_step, const char *mask,      \
                                        npy_intp mask_step, item##size x, npy_intp n) {      \
        char decoy[size];                                                                    \
        for (npy_intp i = 0; i < n; i++) {                                                   \
            const uintptr_t keep = (uintptr_t)0 - (mask[i * mask_step] != 0);                \
            const uintptr_t target = (uintptr_t)(out + i * out_step);                        \
            *(item##size *)((target & keep) | ((uintptr_t)decoy & ~keep)) = x;               \
        }                                                                                    \
    }                                                                                        \
    AX_CLONED LOOP(masked_store##size) {                                                     \
        const npy_intp n = lengths[0], mask_step = steps[0], step = steps[2];                \
        const item##size x = *(item##size *)args[1];                                         \
        char *mask = args[0], *out = args[2];                                                \
        npy_intp i = 0;                                                                      \
        for (; mask_step == 1 && i + MASK_RUN <= n; i += MASK_RUN) {                         \
            const int count = count_run(mask + i);                                           \
            if (count == MASK_RUN) {                                                         \
                fill##size(out + i * step, step, args[1], MASK_RUN);                         \
            } else if (count) {                                                              \
                for (npy_intp j = i; j < i + MASK_RUN; j += 8)                               \
                    if (!has_eight_false(mask + j))                                          \
                        store_some##size(out + j * step, step, mask + j, 1, x, 8);           \
            }                                                                                \
        }                                                                                    \
        for (; mask_step == 1 && i + 8 <= n; i += 8)                                         \
            if (!has_eight_false(mask + i))                                                  \
                store_some##size(out + i * step, step, mask + i, 1, x, 8);                   \
        store_some##size(out + i * step, step, mask + i * mask_step, mask_step, x, n - i);   \
    }

MOVES(1, uint8_t)
MOVES(2, uint16_t)
MOVES(4, uint32_t)
MOVES(8, uint64_t)
MOVES(16, uint64_t)

#define BY_SIZE(name, size) \
    (size == 8 ? name##8 : size == 4 ? name##4 : size == 1 ? name##1 : size == 2 ? name##2 : name##16)

static strided_loop copy_loop(npy_intp size) { return BY_SIZE(copy, size); }
static strided_loop where_loop(npy_intp size) { return BY_SIZE(where, size); }
static strided_loop masked_store_loop(npy_intp size) { return BY_SIZE(masked_store, size); }

/* Expands `body` with a constant `size` for the usual sizes, so that memcpy is one move. */
#define WITH_CONSTANT_SIZE(bytes, body)                         \
    switch (bytes) {                                            \
    case 1: { const npy_intp size = 1; body } break;            \
    case 2: { const npy_intp size = 2; body } break;            \
    case 4: { const npy_intp size = 4; body } break;            \
    case 8: { const npy_intp size = 8; body } break;            \
    case 16: { const npy_intp size = 16; body } break;          \
    case 24: { const npy_intp size = 24; body } break;          \
    default: { const npy_intp size = bytes; body }              \
    }

/* out[i] = rows[indices[i]]. Returns 0 on meeting an index out of range. */
static int gather_rows(char *out, const char *rows, npy_intp row_count, npy_intp row_step,
                       npy_intp row_bytes, const npy_intp *indices, npy_intp n) {
    WITH_CONSTANT_SIZE(row_bytes, for (npy_intp i = 0; i < n; i++) {
        const npy_intp index = indices[i] < 0 ? indices[i] + row_count : indices[i];
        if ((npy_uintp)index >= (npy_uintp)row_count) return 0;
        memcpy(out + i * size, rows + index * row_step, size);
    })
    return 1;
}

/* Pack `n` rows, whose elements lie at `offsets` from their starts. */
static void pack_rows(char *out, const char *rows, npy_intp n, npy_intp step,
                      const npy_intp *offsets, int width, npy_intp itemsize) {
    WITH_CONSTANT_SIZE(itemsize, for (npy_intp i = 0; i < n; i++, out += width * size)
        for (int j = 0; j < width; j++) memcpy(out + j * size, rows + i * step + offsets[j], size);)
}

/* Repeat each of `n` elements. It writes four at a time, so `out` needs room for three more. */
#define REPEAT(size)                                                                          \
    for (npy_intp i = 0; i < n; i++, out += times * size) {                                   \
        const item##size x = *(item##size *)(items + i * step);                               \
        for (int j = 0; j < 4; j++) ((item##size *)out)[j] = x;                               \
        for (int j = 4; j < times; j++) ((item##size *)out)[j] = x;                           \
    }

static void repeat_elements(char *out, const char *items, npy_intp n, npy_intp step, int times,
                            npy_intp itemsize) {
    if (itemsize == 4) REPEAT(4)
    else if (itemsize == 8) REPEAT(8)
    else if (itemsize == 1) REPEAT(1)
    else if (itemsize == 2) REPEAT(2)
    else REPEAT(16)
}

AX_CLONED static npy_intp count_true(const char *mask, npy_intp n) {
    npy_intp total = 0, i = 0;
    for (; i + 224 <= n; i += 224) {
        uint8_t count = 0; /* a narrow counter vectorises well */
        for (int j = 0; j < 224; j++) count += mask[i + j] != 0;
        total += count;
    }
    uint8_t rest = 0;
    for (; i < n; i++) rest += mask[i] != 0;
    return total + rest;
}

/* The position of the first true element from `start` on, or `n`. */
AX_CLONED static npy_intp next_true(const char *mask, npy_intp start, npy_intp n) {
    while (start + MASK_RUN <= n && count_run(mask + start) == 0) start += MASK_RUN;
    while (start + 8 <= n && has_eight_false(mask + start)) start += 8;
    while (start < n && !mask[start]) start++;
    return start;
}

/* Copy the first `wanted` rows whose mask is set. In a mixed run every row is stored, and the
 * next one overwrites it if it was not wanted, which avoids a branch. */
static inline void compress_rows_of(char *out, const char *rows, npy_intp step, const npy_intp size,
                                    const char *mask, npy_intp n, npy_intp wanted) {
    for (npy_intp start = 0, kept = 0; start < n && kept < wanted; start += MASK_RUN) {
        const npy_intp stop = Py_MIN(n, start + MASK_RUN);
        const int count = stop - start == MASK_RUN ? count_run(mask + start) : -1;
        /* Another thread may have changed the mask since it was counted. */
        const int takes_all = wanted == n || (count == MASK_RUN && kept + count <= wanted);
        if (takes_all && step == size) {
            memcpy(out + kept * size, rows + start * size, (stop - start) * size);
            kept += stop - start;
        } else if (takes_all) {
            BY_EIGHTS for (npy_intp i = start; i < stop; i++)
                memcpy(out + kept++ * size, rows + i * step, size);
        } else if (count) {
            for (npy_intp first = start; first < stop; first += 8) {
                if (first + 8 <= stop && has_eight_false(mask + first)) continue;
                for (npy_intp i = first; i < Py_MIN(stop, first + 8) && kept < wanted; i++) {
                    memcpy(out + kept * size, rows + i * step, size);
                    kept += mask[i] != 0;
                }
            }
        }
    }
}

AX_CLONED static void compress_rows(char *out, const char *rows, npy_intp step, npy_intp row_bytes,
                                    const char *mask, npy_intp n, npy_intp wanted) {
    WITH_CONSTANT_SIZE(row_bytes, compress_rows_of(out, rows, step, size, mask, n, wanted);)
}

/* Add rows of `width` numbers to `totals` one after another, which is NumPy's order. */
#define ADD_ROWS(name, Real)                                                                  \
    static inline void name##_of(Real *totals, const char *rows, npy_intp n, npy_intp step,   \
                                 const int width) {                                           \
        Real sums[4];                                                                         \
        for (int j = 0; j < width; j++) sums[j] = totals[j];                                  \
        for (npy_intp i = 0; i < n; i++)                                                      \
            for (int j = 0; j < width; j++) sums[j] += ((const Real *)(rows + i * step))[j];  \
        for (int j = 0; j < width; j++) totals[j] = sums[j];                                  \
    }                                                                                         \
    static void name(char *out, const char *rows, npy_intp n, npy_intp step, npy_intp width) { \
        Real *totals = (Real *)out;                                                           \
        for (; width >= 4; width -= 4, totals += 4, rows += 4 * sizeof(Real))                 \
            name##_of(totals, rows, n, step, 4);                                              \
        if (width == 3) name##_of(totals, rows, n, step, 3);                                  \
        if (width == 2) name##_of(totals, rows, n, step, 2);                                  \
        if (width == 1) name##_of(totals, rows, n, step, 1);                                  \
    }

ADD_ROWS(add_float_rows, float)
ADD_ROWS(add_double_rows, double)

/* The sum of each of `n` packed rows of fewer than 8 numbers, in NumPy's order. */
#define SUM_EACH_ROW(name, Real)                                                              \
    static inline void name##_of(Real *restrict totals, const Real *restrict rows, npy_intp n, \
                                 const npy_intp width) {                                      \
        for (npy_intp i = 0; i < n; i++) {                                                    \
            Real total = 0;                                                                   \
            for (int j = 0; j < width; j++) total += rows[i * width + j];                     \
            totals[i] = total;                                                                \
        }                                                                                     \
    }                                                                                         \
    AX_CLONED static void name(char *totals, const char *rows, npy_intp n, npy_intp width) {  \
        if (width == 2) name##_of((Real *)totals, (const Real *)rows, n, 2);                  \
        else if (width == 3) name##_of((Real *)totals, (const Real *)rows, n, 3);             \
        else if (width == 4) name##_of((Real *)totals, (const Real *)rows, n, 4);             \
        else name##_of((Real *)totals, (const Real *)rows, n, width);                         \
    }

SUM_EACH_ROW(sum_each_float_row, float)
SUM_EACH_ROW(sum_each_double_row, double)

#define RUNNING_SUM(name, Number)                                      \
    LOOP(name) {                                                       \
        Number *out = (Number *)args[1], total = *(Number *)args[0];   \
        const npy_intp n = lengths[0], step = steps[0];                \
        const char *in = args[0];                                      \
        out[0] = total;                                                \
        for (npy_intp i = 1; i < n; i++) out[i] = total += *(Number *)(in + i * step); \
    }

RUNNING_SUM(running_float_sum, float)
RUNNING_SUM(running_double_sum, double)
RUNNING_SUM(running_integer_sum, npy_uintp)

/* The cumulative sum of at least one term into a contiguous row, or NULL for other types. */
static strided_loop running_sum_loop(int type) {
    return type == NPY_DOUBLE ? running_double_sum
         : type == NPY_FLOAT  ? running_float_sum
         : type == NPY_INTP   ? running_integer_sum
                              : NULL;
}

#endif
