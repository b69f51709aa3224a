/* The body of norms.h, for vectors.h. */

#define EACH_RUN(set) \
    for (Py_ssize_t run = 0, start = (set).origin; run < (set).runs; run++, start += (set).run_step)
#define ALONG_RUN(set) for (Py_ssize_t at = start, left = (set).length; left > 0; at += LANES, left -= LANES)
#define EACH_VECTOR(set) EACH_RUN(set) ALONG_RUN(set)
#define READ(array) OWN(load)((const T *)(array) + at, left)
#define WRITE(array, value) OWN(store)((T *)(array) + at, left, value)
#define ADD(sum, terms) OWN(add)(&(sum), OWN(padded)(terms, left, 0))

/* A sum for each lane. It is taken in short blocks, whose totals are added in double precision. */
typedef double OWN(wide) __attribute__((vector_size(LANES * sizeof(double))));
typedef struct {
    OWN(wide) earlier;
    VECTOR block;
    Py_ssize_t terms;
} OWN(sum);

INLINED void OWN(add)(OWN(sum) *sum, VECTOR terms) {
    sum->block += terms;
    if (__builtin_expect(++sum->terms % 64 == 0, 0))
        sum->earlier += __builtin_convertvector(sum->block, OWN(wide)), sum->block = SPLAT(0);
}

/* The sum or the largest of the lanes, in a tree. */
INLINED T OWN(across)(VECTOR x, int is_sum) {
    typedef T quarter __attribute__((vector_size(16)));
    typedef BITS mask __attribute__((vector_size(16)));
    union { VECTOR whole; quarter parts[VECTOR_BYTES / 16]; } split = {x};
    quarter *const parts = split.parts;
    for (int half = VECTOR_BYTES / 32; half; half /= 2)
        for (int i = 0; i < half; i++) {
            const quarter a = parts[i], b = parts[i + half];
            parts[i] = is_sum ? a + b : (quarter)(((a > b) & (mask)a) | (~(a > b) & (mask)b));
        }
    const int last = 16 / sizeof(T) - 1;
    const T a = parts[0][0], b = parts[0][1], c = parts[0][last - 1], d = parts[0][last];
    if (is_sum) return IS_FLOAT ? (a + b) + (c + d) : a + b;
    return Py_MAX(Py_MAX(a, b), Py_MAX(c, d));
}

INLINED VECTOR OWN(total)(const OWN(sum) *sum, norm_set set) {
    const VECTOR lanes = sum->terms < 64 ? sum->block : sum->block + __builtin_convertvector(sum->earlier, VECTOR);
    return set.is_columns ? lanes : SPLAT(OWN(across)(lanes, 1));
}

INLINED VECTOR OWN(mean)(const OWN(sum) *sum, norm_set set) {
    return OWN(total)(sum, set) / (T)(set.is_columns ? set.runs : set.runs * set.length);
}

/* A scalar function of each set's statistic. */
INLINED VECTOR OWN(apply)(double (*function)(double), VECTOR x, norm_set set) {
    if (!set.is_columns) return SPLAT(function(x[0]));
    for (int i = 0; i < set.length; i++) x[i] = (T)function(x[i]);
    return x;
}

/* Softmax */

INLINED void OWN(softmax)(const norm_job job, norm_set set) {
    VECTOR peak = SPLAT(-INFINITY);
    EACH_VECTOR(set) {
        const VECTOR x = OWN(padded)(READ(job.x), left, -INFINITY);
        peak = OWN(choose)(x > peak, x, peak);
    }
    if (!set.is_columns) peak = SPLAT(OWN(across)(peak, 0));
    const VECTOR shift = OWN(choose)(peak == SPLAT(-INFINITY), SPLAT(0), peak);
    OWN(sum) sum = {0};
    EACH_VECTOR(set) {
        const VECTOR terms = OWN(exp)(OWN(padded)(READ(job.x) - shift, left, 0));
        ADD(sum, terms);
        if (job.kind == NORM_SOFTMAX) WRITE(job.out, terms);
    }
    if (job.kind == NORM_SOFTMAX) {
        const VECTOR inverse = 1 / OWN(total)(&sum, set);
        EACH_VECTOR(set) WRITE(job.out, READ(job.out) * inverse);
    } else {
        const VECTOR log_total = OWN(apply)(log, OWN(total)(&sum, set), set);
        EACH_VECTOR(set) WRITE(job.out, READ(job.x) - shift - log_total);
    }
}

INLINED void OWN(softmax_back)(const norm_job job, norm_set set) {
    OWN(sum) sum = {0};
    EACH_VECTOR(set) ADD(sum, job.kind == NORM_SOFTMAX ? OWN(scale)(READ(job.g), READ(job.x)) : READ(job.g));
    const VECTOR total = OWN(total)(&sum, set);
    if (job.kind == NORM_SOFTMAX) EACH_VECTOR(set) WRITE(job.out, OWN(scale)(READ(job.g) - total, READ(job.x)));
    else EACH_VECTOR(set) WRITE(job.out, READ(job.g) - OWN(scale)(total, OWN(exp)(READ(job.x))));
}

/* Norms */

/* The mean is in two parts, as a small variance would magnify the rounding error of the first. */
typedef struct {
    VECTOR rough, rest, variance, factor;
} OWN(moments);

INLINED OWN(moments) OWN(moments_of)(const norm_job job, norm_set set) {
    OWN(moments) m = {0};
    OWN(sum) values = {0}, errors = {0}, squares = {0};
    if (job.kind == NORM_STANDARD) {
        EACH_VECTOR(set) ADD(values, READ(job.x));
        m.rough = OWN(mean)(&values, set);
        EACH_VECTOR(set) ADD(errors, READ(job.x) - m.rough);
        m.rest = OWN(mean)(&errors, set);
    }
    EACH_VECTOR(set) {
        const VECTOR centred = READ(job.x) - m.rough - m.rest;
        ADD(squares, centred * centred);
    }
    m.variance = OWN(mean)(&squares, set);
    m.factor = 1 / OWN(apply)(sqrt, m.variance + (T)job.eps, set);
    return m;
}

#define STANDARDIZED ((READ(job.x) - m.rough - m.rest) * m.factor)
/* The place of the present weights: one for each element, or else one for the run. */
#define PLACE (set.first_parameter + (job.repeats == 1 ? at - start : job.middle == 1 && job.period > 1 ? run : 0))
#define PARAMETER(array) \
    (job.repeats == 1 ? OWN(load)((const T *)(array) + PLACE, left) : SPLAT(((const T *)(array))[PLACE]))

INLINED void OWN(normalize)(const norm_job job, norm_set set) {
    const OWN(moments) m = OWN(moments_of)(job, set);
    EACH_VECTOR(set) {
        const VECTOR scaled = job.weight ? STANDARDIZED * PARAMETER(job.weight) : STANDARDIZED;
        WRITE(job.out, job.bias ? scaled + PARAMETER(job.bias) : scaled);
    }
    OWN(store)((T *)job.first + set.index, set.is_columns ? set.length : 1, m.rough + m.rest);
    OWN(store)((T *)job.second + set.index, set.is_columns ? set.length : 1, m.variance);
}

INLINED void OWN(normalize_back)(const norm_job job, norm_set set, T *of_weight, T *of_bias) {
    const OWN(moments) m = OWN(moments_of)(job, set);
    OWN(sum) slopes = {0}, products = {0};
    EACH_RUN(set) {
        OWN(sum) run_slopes = {0}, run_products = {0};
        Py_ssize_t place = 0;
        ALONG_RUN(set) {
            const VECTOR g = READ(job.g), product = OWN(scale)(g, STANDARDIZED);
            const VECTOR weight = job.weight ? PARAMETER(job.weight) : SPLAT(1);
            ADD(slopes, OWN(scale)(g, weight));
            ADD(products, OWN(scale)(product, weight));
            place = PLACE;
            if (job.repeats == 1) {
                OWN(store)(of_weight + place, left, OWN(load)(of_weight + place, left) + product);
                OWN(store)(of_bias + place, left, OWN(load)(of_bias + place, left) + g);
            } else {
                ADD(run_products, product), ADD(run_slopes, g);
            }
        }
        if (job.repeats > 1) {
            of_weight[place] += OWN(total)(&run_products, set)[0];
            of_bias[place] += OWN(total)(&run_slopes, set)[0];
        }
    }
    const VECTOR level = job.kind == NORM_STANDARD ? OWN(mean)(&slopes, set) : SPLAT(0);
    const VECTOR tilt = OWN(mean)(&products, set);
    EACH_VECTOR(set) {
        const VECTOR g = job.weight ? OWN(scale)(READ(job.g), PARAMETER(job.weight)) : READ(job.g);
        WRITE(job.out, OWN(scale)(g - level - OWN(scale)(tilt, STANDARDIZED), m.factor));
    }
}

INLINED void OWN(copy_rows)(void *to, Py_ssize_t to_step, const void *from, Py_ssize_t from_step, norm_set strip) {
    for (Py_ssize_t run = 0; run < strip.runs; run++)
        for (Py_ssize_t i = 0, left = strip.length; left > 0; i += LANES, left -= LANES)
            OWN(store)((T *)to + run * to_step + i, left, OWN(load)((const T *)from + run * from_step + i, left));
}

/* One set, or else a strip of neighbouring columns. */
INLINED void OWN(strip)(const norm_job job, norm_set set, T *of_weight, T *of_bias) {
    const Py_ssize_t stop = set.index + (set.is_columns ? set.length : 1);
    for (; set.index < stop; set.index += LANES, set.origin += LANES, set.first_parameter += LANES) {
        if (set.is_columns) set.length = Py_MIN(LANES, stop - set.index);
        if (job.kind >= NORM_SOFTMAX && job.g) OWN(softmax_back)(job, set);
        else if (job.kind >= NORM_SOFTMAX) OWN(softmax)(job, set);
        else if (job.g) OWN(normalize_back)(job, set, of_weight, of_bias);
        else OWN(normalize)(job, set);
    }
}

static TARGET void OWN(run)(void *context, Py_ssize_t task) {
    const norm_job *const whole = context;
    norm_job job = *whole;
    const Py_ssize_t stop = Py_MIN((task + 1) * job.sets_per_task, job.outer * job.middle);
    T *of_weight = NULL, *of_bias = NULL;
    if (job.g && job.first) {
        of_weight = memset((T *)job.first + task * job.period, 0, job.period * sizeof(T));
        of_bias = memset((T *)job.second + task * job.period, 0, job.period * sizeof(T));
    }
    norm_set set = {task * job.sets_per_task, .runs = job.runs, .run_step = job.middle * job.length,
                    .is_columns = job.length == 1};
    /* Rows that are far apart evict each other from the cache, so passes over columns use a copy. */
    const int is_copied = set.is_columns && job.middle > NORM_COLUMNS && job.runs <= NORM_COPIED_RUNS;
    T *const copy = is_copied ? aligned_alloc(64, 2 * job.runs * NORM_COLUMNS * sizeof(T)) : NULL;
    if (copy) job.x = job.out = (char *)copy, job.g = job.g ? (char *)(copy + job.runs * NORM_COLUMNS) : NULL;
    for (; set.index < stop; set.index += set.is_columns ? set.length : 1) {
        const Py_ssize_t outer = set.index / job.middle, middle = set.index % job.middle;
        set.origin = outer * job.runs * set.run_step + middle * job.length;
        set.length = set.is_columns ? Py_MIN(NORM_COLUMNS, Py_MIN(job.middle - middle, stop - set.index)) : job.length;
        set.first_parameter = job.period > 1 ? set.origin / job.repeats % job.period : 0;
        set.origin -= job.skipped;
        norm_set seen = set;
        if (copy) {
            seen.origin = 0, seen.run_step = NORM_COLUMNS;
            OWN(copy_rows)(copy, NORM_COLUMNS, (const T *)whole->x + set.origin, set.run_step, set);
            if (job.g) OWN(copy_rows)((char *)job.g, NORM_COLUMNS, (const T *)whole->g + set.origin, set.run_step, set);
        }
        OWN(strip)(job, seen, of_weight, of_bias);
        if (copy) OWN(copy_rows)((T *)whole->out + set.origin, set.run_step, copy, NORM_COLUMNS, set);
    }
    free(copy);
}

#undef EACH_RUN
#undef ALONG_RUN
#undef EACH_VECTOR
#undef READ
#undef WRITE
#undef ADD
#undef STANDARDIZED
#undef PLACE
#undef PARAMETER
