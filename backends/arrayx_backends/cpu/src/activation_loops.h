/* The body of activations.h, for vectors.h. */

#define WHERE OWN(choose)

typedef struct {
    VECTOR value, slope;
} OWN(tangent);

INLINED VECTOR OWN(abs)(VECTOR x) { return (VECTOR)((INTEGERS)x & ~(INTEGERS)SPLAT(-0.0)); }

/* For x up to zero. */
INLINED VECTOR OWN(expm1)(VECTOR x) {
    const OWN(exp_parts) e = OWN(split_exp)(WHERE(x < -40, SPLAT(-40), x));
    const VECTOR power = e.power * (T)0x1p-64;
    return FMA(e.r * e.series, power, power - 1);
}

/* For x from zero to one, by the series of 2 atanh(x / (2 + x)). */
INLINED VECTOR OWN(log1p)(VECTOR x) {
    static const double series[] = {
        1.0, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13, 1.0 / 15, 1.0 / 17,
        1.0 / 19, 1.0 / 21, 1.0 / 23, 1.0 / 25, 1.0 / 27, 1.0 / 29, 1.0 / 31};
    const VECTOR twice = (x + x) / (2 + x);
    return twice * OWN(polynomial)(twice * twice * (T)0.25, series, IS_FLOAT ? 7 : 16);
}

INLINED OWN(tangent) OWN(sigmoid)(VECTOR x) {
    const VECTOR odds = OWN(exp)(-OWN(abs)(x)), high = 1 / (1 + odds), low = odds * high;
    return (OWN(tangent)){WHERE(x < 0, low, high), low * high};
}

/* The normal distribution function. Its tail beyond a is exp(-a*a/2) * P((a-4) / (a+4)) / (a+4),
 * where P is a Chebyshev fit up to the `far` at which the exponential vanishes. */
INLINED OWN(tangent) OWN(normal)(VECTOR x) {
    static const double for_float[] = {
        0.7552851386, -0.6078965941, 0.3871366831, -0.1865233068, 0.06040618551, -0.007525402418,
        -0.003520972824, 0.001566881688, 0.0001889965194, -0.0001255583856};
    static const double for_double[] = {
        0.7552851304157515, -0.6078966419718917, 0.38713740074221886, -0.18652185795969417,
        0.06039657489069947, -0.007540188965593059, -0.0034796923622425332, 0.0016308184418903596,
        0.00013334425401904912, -0.0002310948183193762, -1.9078665316613576e-06,
        3.5144181157760973e-05, 7.150055959216099e-07, -5.918892731763236e-06,
        -6.25132104047868e-07, 1.0198048518135172e-06, 2.6368248576407624e-07,
        -1.5426320536771075e-07, -7.63808205349045e-08, 1.457859334703646e-08,
        1.392402399350171e-08, 7.26954547902669e-11, -9.653425420228504e-10};
    const VECTOR far = SPLAT(IS_FLOAT ? 15 : 39), a = WHERE(OWN(abs)(x) > far, far, OWN(abs)(x));
    const VECTOR bell = OWN(exp)(a * a * (T)-0.5), inverse = 1 / (a + 4), t = (a - 4) * inverse;
    const VECTOR fit = IS_FLOAT ? OWN(polynomial)(t, for_float, 10) : OWN(polynomial)(t, for_double, 23);
    const VECTOR tail = fit * inverse * bell;
    return (OWN(tangent)){WHERE(x < 0, tail, 1 - tail), bell * (T)0.3989422804014327};
}

/* tanh(softplus(x)), which is rational in exp(x). */
INLINED OWN(tangent) OWN(mish_gate)(VECTOR x) {
    const VECTOR e = OWN(exp)(-OWN(abs)(x));
    const VECTOR part = WHERE(x < 0, e * (e + 2), 1 + 2 * e), rest = WHERE(x < 0, SPLAT(2), 2 * e * e);
    const VECTOR inverse = 1 / (part + rest), value = part * inverse;
    return (OWN(tangent)){value, rest * inverse * (1 + value) * WHERE(x < 0, e, SPLAT(1)) / (1 + e)};
}

INLINED OWN(tangent) OWN(clamp)(VECTOR x, VECTOR low, VECTOR high) {
    return (OWN(tangent)){WHERE(x <= low, low, WHERE(x >= high, high, x)),
                          WHERE(x <= low, SPLAT(0), WHERE(x >= high, SPLAT(0), SPLAT(1)))};
}

INLINED OWN(tangent) OWN(ramp)(VECTOR x) {
    const OWN(tangent) clamped = OWN(clamp)(x, SPLAT(-3), SPLAT(3));
    return (OWN(tangent)){(clamped.value + 3) / 6, clamped.slope * (T)(1.0 / 6)};
}

/* x times a function of it. */
INLINED OWN(tangent) OWN(gated)(VECTOR x, OWN(tangent) gate) {
    return (OWN(tangent)){x * gate.value, gate.value + WHERE(gate.slope == 0, SPLAT(0), x * gate.slope)};
}

/* Each caller uses one half of the result, and the compiler drops the work for the other. */
INLINED OWN(tangent) OWN(evaluate)(int kind, VECTOR x, VECTOR a, VECTOR b, VECTOR c) {
    const VECTOR zero = SPLAT(0), one = SPLAT(1);
    switch (kind) {
    case ACT_RELU: return (OWN(tangent)){WHERE(x <= 0, zero, x), WHERE(x <= 0, zero, one)};
    case ACT_LEAKY_RELU: return (OWN(tangent)){WHERE(x > 0, x, x * a), WHERE(x > 0, one, a)};
    case ACT_HARDTANH: return OWN(clamp)(x, a, b);
    case ACT_HARDSIGMOID: return OWN(ramp)(x);
    case ACT_HARDSWISH: return OWN(gated)(x, OWN(ramp)(x));
    case ACT_ELU: {
        const VECTOR exponent = WHERE(x > 0, zero, x) * b;
        return (OWN(tangent)){c * WHERE(x > 0, x, a * OWN(expm1)(exponent)),
                              c * WHERE(x > 0, one, a * b * OWN(exp)(exponent))};
    }
    case ACT_GELU: return OWN(gated)(x, OWN(normal)(x));
    case ACT_TANH_GELU: {
        const T linear = 1.5957691216057308, cubic = 1.5957691216057308 * 0.044715;
        OWN(tangent) gate = OWN(sigmoid)(x * FMA(x * x, SPLAT(cubic), SPLAT(linear)));
        gate.slope = OWN(scale)(gate.slope, FMA(x * x, SPLAT(3 * cubic), SPLAT(linear)));
        return OWN(gated)(x, gate);
    }
    case ACT_SIGMOID: return OWN(sigmoid)(x);
    case ACT_SILU: return OWN(gated)(x, OWN(sigmoid)(x));
    case ACT_MISH: return OWN(gated)(x, OWN(mish_gate)(x));
    default: {
        const VECTOR z = x * a, soft = WHERE(z > 0, z, zero) + OWN(log1p)(OWN(exp)(-OWN(abs)(z)));
        return (OWN(tangent)){WHERE(z > b, x, soft / a), WHERE(z > b, one, OWN(sigmoid)(z).value)};
    }
    }
}

/* One vector's worth of at most `count` elements, which lie `step` bytes apart. */
INLINED VECTOR OWN(gather)(const char *from, npy_intp step, npy_intp count) {
    if (step == sizeof(T)) return OWN(load)((const T *)from, count);
    if (step == 0) return SPLAT(*(const T *)from);
    T lanes[LANES] = {0};
    for (int i = 0; i < Py_MIN(count, LANES); i++) lanes[i] = *(const T *)(from + i * step);
    return LANES_AT(lanes, 0);
}

/* The result must be dense. */
static TARGET void OWN(run)(char **args, const npy_intp *lengths, const npy_intp *steps, void *data) {
    const activation f = *(const activation *)data;
    const VECTOR a = SPLAT(f.constants[0]), b = SPLAT(f.constants[1]), c = SPLAT(f.constants[2]);
    const npy_intp n = lengths[0], g_step = steps[0], x_step = steps[f.is_backward];
    const char *const g = args[0], *const xs = args[f.is_backward];
    T *const out = (T *)args[f.is_backward + 1];
    for (npy_intp i = 0; i < n; i += LANES) {
        const VECTOR x = OWN(gather)(xs + i * x_step, x_step, n - i);
        if (f.is_backward) {
            const VECTOR slope = OWN(evaluate)(f.kind, x, a, b, c).slope;
            OWN(store)(out + i, n - i, OWN(scale)(OWN(gather)(g + i * g_step, g_step, n - i), slope));
        } else {
            OWN(store)(out + i, n - i, OWN(evaluate)(f.kind, x, a, b, c).value);
        }
    }
}

#undef WHERE
