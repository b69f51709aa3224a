/* Casts and arithmetic on bfloat16 and float16, with the bits and errors of ml_dtypes and NumPy,
 * whose own loops take one element at a time. Both compute in float and round to nearest even.
 */
#ifndef ARRAYX_HALVES_H
#define ARRAYX_HALVES_H

#include "loops.h"

/* Our type code for bfloat16. NumPy numbers it only once ml_dtypes is imported. */
#define BFLOAT16 24

static inline float float_of_bits(uint32_t bits) { float x; memcpy(&x, &bits, 4); return x; }
static inline uint32_t bits_of_float(float x) { uint32_t bits; memcpy(&bits, &x, 4); return bits; }

/* bfloat16 */

static inline float widen_bfloat16(uint16_t x) { return float_of_bits((uint32_t)x << 16); }

/* A word whose upper half is the nearest bfloat16. A NaN keeps only its sign. */
static inline uint32_t round_to_upper_half(float x) {
    const uint32_t bits = bits_of_float(x);
    return x != x ? (bits & 0x80000000) | 0x7FC00000 : bits + 0x7FFF + (bits >> 16 & 1);
}

AX_WIDELY_CLONED MAP_LOOP(bfloat16_to_float, uint16_t, float, widen_bfloat16(x))
AX_WIDELY_CLONED MAP_LOOP(float_to_bfloat16, float, uint16_t, round_to_upper_half(x) >> 16)
AX_CLONED MAP_LOOP(truth_to_bfloat16, npy_bool, uint16_t, x ? 0x3F80 : 0)
AX_CLONED MAP_LOOP(negative_bfloat16, uint16_t, uint16_t, x ^ 0x8000)

/* An output is either apart from an input or the same, which compilers cannot know. */
#if defined(__clang__)
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__GNUC__)
#define INDEPENDENT _Pragma("GCC ivdep")
#else
#define INDEPENDENT
#endif

static inline uint32_t two_at(const char *from) { uint32_t two; memcpy(&two, from, 4); return two; }

/* A word holds two neighbours, which a shift and a mask widen, so that vectors need no shuffles. */
#define BY_TWOS(name, first, second)                                                             \
    INDEPENDENT for (npy_intp i = 0; i < (n & -2) * 2; i += 4) {                                 \
        const uint32_t x = first, y = second;                                                    \
        const uint32_t two = name##_upper(x << 16, y << 16) >> 16                                \
                           | (name##_upper(x & 0xFFFF0000, y & 0xFFFF0000) & 0xFFFF0000);        \
        memcpy(out + i, &two, 4);                                                                \
    }

/* Of two NaNs, ml_dtypes gives the sign of `leader`. C leaves that to the compiler. */
#define BFLOAT16_OPERATOR(name, operator, leader)                                                \
    static inline uint32_t name##_upper(uint32_t first, uint32_t second) {                       \
        const float x = float_of_bits(first), y = float_of_bits(second), result = x operator y;  \
        const uint32_t bits = bits_of_float(result);                                             \
        const uint32_t sign = (leader != leader ? bits_of_float(leader) : bits) & 0x80000000;    \
        return result != result ? sign | 0x7FC00000 : bits + 0x7FFF + (bits >> 16 & 1);          \
    }                                                                                            \
    BFLOAT16_LOOP(name)

#define BFLOAT16_LOOP(name)                                                                      \
    AX_WIDELY_CLONED LOOP(name##_bfloat16) {                                                     \
        const npy_intp n = lengths[0], a_step = steps[0], b_step = steps[1], step = steps[2];    \
        const char *a = args[0], *b = args[1];                                                   \
        char *out = args[2];                                                                     \
        npy_intp done = n & -2;                                                                  \
        if (step == 2 && a_step == 2 && b_step == 2) {                                           \
            BY_TWOS(name, two_at(a + i), two_at(b + i))                                          \
        } else if (step == 2 && a_step == 2 && b_step == 0) {                                    \
            const uint32_t twice = *(uint16_t *)b * 0x10001u;                                    \
            BY_TWOS(name, two_at(a + i), twice)                                                  \
        } else if (step == 2 && a_step == 0 && b_step == 2) {                                    \
            const uint32_t twice = *(uint16_t *)a * 0x10001u;                                    \
            BY_TWOS(name, twice, two_at(b + i))                                                  \
        } else {                                                                                 \
            done = 0;                                                                            \
        }                                                                                        \
        for (npy_intp i = done; i < n; i++) {                                                    \
            const uint32_t x = *(uint16_t *)(a + i * a_step), y = *(uint16_t *)(b + i * b_step); \
            *(uint16_t *)(out + i * step) = name##_upper(x << 16, y << 16) >> 16;                \
        }                                                                                        \
    }

BFLOAT16_OPERATOR(add, +, y)
BFLOAT16_OPERATOR(subtract, -, x)
BFLOAT16_OPERATOR(multiply, *, y)
BFLOAT16_OPERATOR(divide, /, x)

/* factors.h's `scale`, rounded. */
static inline uint32_t scale_upper(uint32_t first, uint32_t second) {
    return multiply_upper(first, second) & -(uint32_t)((first << 1 != 0) & (second << 1 != 0));
}
BFLOAT16_LOOP(scale)

/* The loop of the ufunc of this name whose operands are all bfloat16, or NULL. */
static strided_loop bfloat16_loop(const char *name) {
    return !strcmp(name, "add") ? add_bfloat16
         : !strcmp(name, "subtract") ? subtract_bfloat16
         : !strcmp(name, "multiply") ? multiply_bfloat16
         : !strcmp(name, "divide") ? divide_bfloat16
         : !strcmp(name, "negative") ? negative_bfloat16 : NULL;
}

/* float16, where the processor converts it */

#if defined(__GNUC__) && defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>
#define F16C __attribute__((target("avx2,fma,f16c")))

static int has_f16c(void) {
    static int found = -1; /* asking is slow in a virtual machine */
    unsigned a, b, c, d;
    if (found < 0) found = __get_cpuid(1, &a, &b, &c, &d) && c & bit_F16C;
    return found && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

/* The processor would quieten a signalling NaN and report it. NumPy only moves its bits. */
static inline F16C float widen_float16(uint16_t x) {
    if ((x & 0x7FFF) <= 0x7C00) return _cvtsh_ss(x);
    return float_of_bits((x & 0x8000u) << 16 | 0x7F800000 | (x & 0x3FFu) << 13);
}

static inline F16C uint16_t round_to_float16(float x) {
    const uint32_t bits = bits_of_float(x), payload = bits >> 13 & 0x3FF;
    if ((bits & 0x7FFFFFFF) <= 0x7F800000) return _cvtss_sh(x, _MM_FROUND_TO_NEAREST_INT);
    return (bits >> 16 & 0x8000) | 0x7C00 | (payload ? payload : 1);
}

static inline F16C int has_float16_nan(__m128i x) {
    return _mm_movemask_epi8(_mm_cmpgt_epi16(x & _mm_set1_epi16(0x7FFF), _mm_set1_epi16(0x7C00)));
}

/* These take vectors up to the first NaN. */
F16C LOOP(float16_to_float) {
    const npy_intp n = lengths[0], in_step = steps[0], out_step = steps[1];
    char *in = args[0], *out = args[1];
    npy_intp i = 0;
    for (; in_step == 2 && out_step == 4 && i + 8 <= n; i += 8) {
        const __m128i x = _mm_loadu_si128((__m128i *)(in + 2 * i));
        if (has_float16_nan(x)) break;
        _mm256_storeu_ps((float *)out + i, _mm256_cvtph_ps(x));
    }
    for (; i < n; i++) *(float *)(out + i * out_step) = widen_float16(*(uint16_t *)(in + i * in_step));
}

F16C LOOP(float_to_float16) {
    const npy_intp n = lengths[0], in_step = steps[0], out_step = steps[1];
    char *in = args[0], *out = args[1];
    npy_intp i = 0;
    for (; in_step == 4 && out_step == 2 && i + 8 <= n; i += 8) {
        const __m256 x = _mm256_loadu_ps((float *)in + i);
        const __m256i size = (__m256i)x & _mm256_set1_epi32(0x7FFFFFFF);
        if (_mm256_movemask_epi8(_mm256_cmpgt_epi32(size, _mm256_set1_epi32(0x7F800000)))) break;
        _mm_storeu_si128((__m128i *)(out + 2 * i), _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
    }
    for (; i < n; i++) *(uint16_t *)(out + i * out_step) = round_to_float16(*(float *)(in + i * in_step));
}

static inline F16C __m128i eight_float16(const char *from, npy_intp step) {
    return step ? _mm_loadu_si128((const __m128i *)from) : _mm_set1_epi16(*(const short *)from);
}

/* Its data is NumPy's loop, which takes over at a NaN, and for strides and the last few. */
#define FLOAT16_LOOP(name, operator)                                                             \
    static F16C void name##_float16(char **args, const npy_intp *lengths, const npy_intp *steps, \
                                    void *numpys) {                                              \
        const npy_intp a_step = steps[0], b_step = steps[1], step = steps[2];                    \
        char *a = args[0], *b = args[1], *out = args[2];                                         \
        npy_intp n = lengths[0];                                                                 \
        for (; step == 2 && (a_step | b_step) == 2 && n >= 8; n -= 8) {                          \
            const __m128i x = eight_float16(a, a_step), y = eight_float16(b, b_step);            \
            if (has_float16_nan(x) | has_float16_nan(y)) break;                                  \
            const __m256 result = _mm256_cvtph_ps(x) operator _mm256_cvtph_ps(y);                \
            _mm_storeu_si128((__m128i *)out, _mm256_cvtps_ph(result, _MM_FROUND_TO_NEAREST_INT));\
            a += 8 * a_step, b += 8 * b_step, out += 16;                                         \
        }                                                                                        \
        if (n) ((strided_loop)numpys)((char *[]){a, b, out}, &n, steps, NULL);                   \
    }

FLOAT16_LOOP(add, +)
FLOAT16_LOOP(subtract, -)
FLOAT16_LOOP(multiply, *)
FLOAT16_LOOP(divide, /)
#define WITH_F16C(loop) (has_f16c() ? (loop) : NULL)
#else
#define WITH_F16C(loop) NULL
#endif

static strided_loop float16_loop(const char *name) {
    return WITH_F16C(!strcmp(name, "add") ? add_float16
                   : !strcmp(name, "subtract") ? subtract_float16
                   : !strcmp(name, "multiply") ? multiply_float16
                   : !strcmp(name, "divide") ? divide_float16 : NULL);
}

/* The loop that casts between two type codes, or NULL if there is none here. */
static strided_loop cast_loop(int from, int to) {
    if (from < NPY_HALF && to < NPY_HALF) return plain_cast_loop(from, to);
    if (from == BFLOAT16 && to == NPY_FLOAT) return bfloat16_to_float;
    if (from == NPY_FLOAT && to == BFLOAT16) return float_to_bfloat16;
    if (from == NPY_BOOL && to == BFLOAT16) return truth_to_bfloat16;
    if (from == NPY_HALF && to == NPY_FLOAT) return WITH_F16C(float16_to_float);
    if (from == NPY_FLOAT && to == NPY_HALF) return WITH_F16C(float_to_float16);
    return NULL;
}

static inline void cast_run(strided_loop cast, void *to, npy_intp to_size, const void *from,
                            npy_intp from_size, npy_intp n) {
    cast((char *[]){(char *)from, to}, &n, (npy_intp[]){from_size, to_size}, NULL);
}

#endif
