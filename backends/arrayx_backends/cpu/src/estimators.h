/* The vector functions behind estimates.h, for x86-64 with AVX2 and FMA. None raises a flag. */
#include <immintrin.h>

#define AVX2 static inline __attribute__((target("avx2,fma")))
#define ALL(x) _mm256_set1_pd(x)
#define FMA _mm256_fmadd_pd
#define SHIFT _mm256_slli_epi64
#define ROUNDER 0x1.8p52 /* adding it leaves a whole number, in the lowest bits */

/* Below, `a_` is what rounding took from `a`. A function's steps run one after another over a
 * block, since together they make a longer chain than the processor can overlap with the next. */

/* It compares integers, as a NaN would raise a flag. */
AVX2 __m256i is_outside(__m256d x, double least, double most) {
    const __m256i size = (__m256i)x & INT64_MAX;
    return (size < (__m256i)ALL(least)) | (size > (__m256i)ALL(most));
}

/* A bit for each sum that is already in doubt, or more than `ulps` from the nearest double. */
AVX2 uint64_t doubts_of(__m256d sum, __m256d sum_, double ulps, __m256i doubtful) {
    const __m256d y = sum + sum_, y_ = (sum - y) + sum_;
    return _mm256_movemask_pd((__m256d)(doubtful | (FMA(y_, ALL(0.5 / ulps), y) != y)));
}

/* sin and cos */

typedef struct { __m256d r, r_, z, z_, t, t_; __m256i quadrant, extreme; } angles;

#define PICK(if_odd, if_even) _mm256_blendv_pd(if_even, if_odd, (__m256d)SHIFT(a->quadrant, 63))
#define COS_OR_SIN(for_cos, for_sin) PICK(ALL(for_cos), ALL(for_sin))
#define TWO_TERMS(a, b, c, d) FMA(COS_OR_SIN(-1 / c, -1 / d), z, COS_OR_SIN(1 / a, 1 / b))

/* x = k * pi / 2 + r, and z = r^2. */
AVX2 void reduce_angles(angles *a, __m256d x, int quarter_turns) {
    x = _mm256_andnot_pd((__m256d)is_outside(x, 0x1p-26, 0x1p20), x);
    const __m256d shifted = FMA(x, ALL(0x1.45f306dc9c883p-1), ALL(ROUNDER)), k = shifted - ROUNDER;
    const __m256d rough = FMA(k, ALL(-0x1.921fb54442d18p0), x), rest = ALL(-0x1.1a62633145c07p-54);
    const __m256d r = a->r = FMA(k, rest, rough), r_ = a->r_ = FMA(k, rest, rough - r);
    a->z = r * r, a->z_ = FMA(r + r, r_, FMA(r, r, -a->z));
    a->quadrant = (__m256i)shifted + quarter_turns, a->extreme = is_outside(r, 0x1p-26, 1);
}

/* The Taylor series of cos r and of sin r / r are both 1 + z * t. */
AVX2 void sum_series(angles *a) {
    const __m256d z = a->z, zz = z * z;
    __m256d p = TWO_TERMS(20922789888e3, 355687428096e3, 6402373705728e3, 121645100408832e3);
    p = FMA(p, zz, TWO_TERMS(479001600., 6227020800., 87178291200., 1307674368000.));
    p = FMA(p, zz, TWO_TERMS(40320., 362880., 3628800., 39916800.));
    p = FMA(p, zz, FMA(COS_OR_SIN(-1 / 720., -1 / 5040.), z, COS_OR_SIN(0x1.5555555555555p-59, 0)));
    p += COS_OR_SIN(1 / 24., 1 / 120.);
    const __m256d first = COS_OR_SIN(-0.5, -1 / 6.), first_ = COS_OR_SIN(0, -0x1.5555555555555p-57);
    a->t = FMA(z, p, first), a->t_ = FMA(z, p, first - a->t) + FMA(a->z_, p, first_);
}

AVX2 uint64_t finish_sines(const angles *a, double *y) {
    const __m256d u = a->z * a->t, u_ = FMA(a->z, a->t_, FMA(a->z_, a->t, FMA(a->z, a->t, -u)));
    const __m256d m = PICK(ALL(1), a->r), m_ = PICK(ALL(0), a->r_);
    const __m256d sum = FMA(m, u, m), sum_ = FMA(m, u, m - sum) + FMA(m, u_, FMA(m_, u, m_));
    _mm256_storeu_pd(y, (__m256d)((__m256i)(sum + sum_) ^ SHIFT(a->quadrant & 2, 62)));
    return doubts_of(sum, sum_, 0.43, a->extreme);
}

AVX2 uint64_t estimate_sines(const double *x, double *y, int n, int quarter_turns) {
    angles work[ESTIMATE_BLOCK / 4];
    uint64_t doubts = 0;
    for (int i = 0; i < n; i += 4) reduce_angles(work + i / 4, _mm256_loadu_pd(x + i), quarter_turns);
    for (int i = 0; i < n; i += 4) sum_series(work + i / 4);
    for (int i = 0; i < n; i += 4) doubts |= finish_sines(work + i / 4, y + i) << i;
    return doubts;
}

AVX2 uint64_t estimate_sin(const void *x, void *y, int n) { return estimate_sines(x, y, n, 0); }
AVX2 uint64_t estimate_cos(const void *x, void *y, int n) { return estimate_sines(x, y, n, 1); }

/* exp, of which glibc's is within 0.511 ulp */

typedef struct { __m256d r, r_, tail; __m256i scale, extreme; } powers;

/* x = k * log 2 + r, and `tail` is the series of exp r from its cubic term on. */
AVX2 void reduce_powers(powers *p, __m256d x) {
    p->extreme = is_outside(x, 0x1p-60, 700);
    x = _mm256_andnot_pd((__m256d)p->extreme, x);
    const __m256d shifted = FMA(x, ALL(0x1.71547652b82fep0), ALL(ROUNDER)), k = shifted - ROUNDER;
    const __m256d rough = FMA(k, ALL(-0x1.62e42fefa39efp-1), x), rest = ALL(-0x1.abc9e3b39803fp-56);
    const __m256d r = p->r = FMA(k, rest, rough), z = r * r;
    p->r_ = FMA(k, rest, rough - r), p->scale = SHIFT((__m256i)shifted, 52);
    __m256d sum = FMA(ALL(1 / 87178291200.), r, ALL(1 / 6227020800.));
    sum = FMA(sum, z, FMA(ALL(1 / 479001600.), r, ALL(1 / 39916800.)));
    sum = FMA(sum, z, FMA(ALL(1 / 3628800.), r, ALL(1 / 362880.)));
    sum = FMA(sum, z, FMA(ALL(1 / 40320.), r, ALL(1 / 5040.)));
    sum = FMA(sum, z, FMA(ALL(1 / 720.), r, ALL(1 / 120.)));
    p->tail = (r * z) * FMA(FMA(sum, r, ALL(1 / 24.)), r, ALL(1 / 6.));
}

AVX2 uint64_t finish_powers(const powers *p, double *y) {
    const __m256d r = p->r, line = 1 + r, sum = FMA(0.5 * r, r, line);
    const __m256d sum_ = p->tail + (FMA(0.5 * r, r, line - sum) + FMA(p->r_, sum, (1 - line) + r));
    _mm256_storeu_pd(y, (__m256d)((__m256i)(sum + sum_) + p->scale));
    return doubts_of(sum, sum_, 0.46, p->extreme);
}

AVX2 uint64_t estimate_exp(const void *from, void *to, int n) {
    const double *x = from;
    double *y = to;
    powers work[ESTIMATE_BLOCK / 4];
    uint64_t doubts = 0;
    for (int i = 0; i < n; i += 4) reduce_powers(work + i / 4, _mm256_loadu_pd(x + i));
    for (int i = 0; i < n; i += 4) doubts |= finish_powers(work + i / 4, y + i) << i;
    return doubts;
}

/* float32 erf and expit, which SciPy makes from a more precise erf or exp, rounded to float32 */

/* A bit for each value that is in doubt, or within about `ulps` of a tie between two floats. */
AVX2 uint64_t float_doubts_of(__m256d y, double ulps, __m128i doubtful) {
    const __m128 below = _mm256_cvtpd_ps(y * (1 - ulps * 0x1p-23));
    const __m128 above = _mm256_cvtpd_ps(y * (1 + ulps * 0x1p-23));
    return _mm_movemask_ps(_mm_or_ps((__m128)doubtful, _mm_cmpneq_ps(below, above)));
}

/* Four floats as doubles. Those that are tiny, beyond `most` or NaN become zero, and `extreme`. */
AVX2 __m256d widened(const float *from, float most, __m128i *extreme) {
    const __m128i bits = _mm_loadu_si128((const __m128i *)from);
    const __m128i size = bits & _mm_set1_epi32(INT32_MAX);
    *extreme = _mm_cmplt_epi32(size, (__m128i)_mm_set1_ps(0x1p-40f))
             | _mm_cmpgt_epi32(size, (__m128i)_mm_set1_ps(most));
    return _mm256_cvtps_pd((__m128)(bits & ~*extreme));
}

AVX2 __m256d polynomial(__m256d x, const double *coefficients, int count) {
    __m256d sum = ALL(coefficients[count - 1]);
    for (int k = count - 2; k >= 0; k--) sum = FMA(sum, x, ALL(coefficients[k]));
    return sum;
}

AVX2 uint64_t estimate_erf(const void *from, void *to, int n) {
    /* A least-squares fit of erf(x) / x in x^2, within 1e-11 up to 4, where erf has rounded to 1. */
    static const double over[] = {
        1.1283791670928314,    0.19935121117697543,    0.05795822237798913,   0.004914476379281399,
        0.0005097362779455975, 2.1444748538192462e-05, 7.484506102739425e-07, 3.0189737826901277e-09};
    static const double under[] = {
        1.0,                   0.5100037440582574,     0.12136538769436021,   0.01761961083660517,
        0.0017017407474079081, 0.00011037046629732949, 4.460935700940306e-06, 7.331617544697788e-08};
    uint64_t doubts = 0;
    for (int i = 0; i < n; i += 4) {
        __m128i extreme;
        __m256d x = widened((const float *)from + i, FLT_MAX, &extreme);
        x = _mm256_max_pd(_mm256_min_pd(x, ALL(4)), ALL(-4));
        const __m256d y = x * polynomial(x * x, over, 8) / polynomial(x * x, under, 8);
        _mm_storeu_ps((float *)to + i, _mm256_cvtpd_ps(y));
        doubts |= float_doubts_of(y, 0.0003, extreme) << i;
    }
    return doubts;
}

/* 1 / (1 + exp(-x)). glibc's expf is within 0.502 ulp. */
AVX2 uint64_t estimate_expit(const void *from, void *to, int n) {
    static const double series[] = {1,        1,        1 / 2.,    1 / 6.,     1 / 24.,
                                    1 / 120., 1 / 720., 1 / 5040., 1 / 40320., 1 / 362880.};
    uint64_t doubts = 0;
    for (int i = 0; i < n; i += 4) {
        __m128i extreme;
        const __m256d x = -widened((const float *)from + i, 80, &extreme);
        const __m256d shifted = FMA(x, ALL(0x1.71547652b82fep0), ALL(ROUNDER));
        const __m256d r = FMA(shifted - ROUNDER, ALL(-0x1.62e42fefa39efp-1), x);
        const __m256d y = (__m256d)((__m256i)polynomial(r, series, 10) + SHIFT((__m256i)shifted, 52));
        _mm_storeu_ps((float *)to + i, 1 / (1 + _mm256_cvtpd_ps(y)));
        doubts |= float_doubts_of(y, 0.003, extreme) << i;
    }
    return doubts;
}

#undef AVX2
#undef ALL
#undef FMA
#undef SHIFT
#undef ROUNDER
#undef PICK
#undef COS_OR_SIN
#undef TWO_TERMS
