/* The tasks of windows.h, which includes this once for each type T. */

#define EACH_RUN(run, found) \
    for (const window_run *run = (found).runs; run < (found).runs + (found).count; run++)

/* Inline, in pieces of 32 bytes that may overlap: a call to memcpy costs more than a short run. */
static inline void TYPED(copy_run)(T *restrict to, const T *restrict from, Py_ssize_t length, Py_ssize_t step) {
    const Py_ssize_t piece = 32 / sizeof(T);
    if (step != 1 || length < piece) {
        for (Py_ssize_t i = 0; i < length; i++) to[i] = from[i * step];
        return;
    }
    for (Py_ssize_t i = 0; i < length; i += piece) {
        const Py_ssize_t at = Py_MIN(i, length - piece);
        memcpy(to + at, from + at, 32);
    }
}

static inline void TYPED(add_run)(T *restrict to, const T *restrict from, Py_ssize_t length, Py_ssize_t step) {
    if (step == 1) for (Py_ssize_t i = 0; i < length; i++) to[i] += from[i];
    else for (Py_ssize_t i = 0; i < length; i++) to[i * step] += from[i];
}

/* A row of `width` for each channel and tap. */
static void TYPED(unfold)(const window_job *job, const T *image, Py_ssize_t channels, Py_ssize_t first,
                          Py_ssize_t width, T *patches) {
    window_runs found;
    const Py_ssize_t step = job->stride[2];
    for (Py_ssize_t tap = 0; tap < job->taps; tap++) {
        find_runs(job, tap, first, width, &found);
        for (Py_ssize_t channel = 0; channel < channels; channel++) {
            T *const row = patches + (channel * job->taps + tap) * width;
            const T *const plane = image + channel * job->area;
            if (found.covered < width) memset(row, 0, width * sizeof(T));
            EACH_RUN(run, found) TYPED(copy_run)(row + run->window, plane + run->element, run->length, step);
        }
    }
}

/* Adds such rows to the image. They lie `channel_step` and `tap_step` apart. */
static void TYPED(fold)(const window_job *job, T *image, Py_ssize_t channels, Py_ssize_t first,
                        Py_ssize_t width, const T *patches, Py_ssize_t channel_step, Py_ssize_t tap_step) {
    window_runs found;
    const Py_ssize_t step = job->stride[2];
    for (Py_ssize_t tap = 0; tap < job->taps; tap++) {
        find_runs(job, tap, first, width, &found);
        for (Py_ssize_t channel = 0; channel < channels; channel++) {
            const T *const row = patches + channel * channel_step + tap * tap_step;
            T *const plane = image + channel * job->area;
            EACH_RUN(run, found) TYPED(add_run)(plane + run->element, row + run->window, run->length, step);
        }
    }
}

/* One band of one group of one image. */
static void TYPED(correlate)(void *context, Py_ssize_t task) {
    window_job *job = context;
    const Py_ssize_t bands = window_pieces(job->windows, WINDOW_BAND), slab = task / bands;
    const Py_ssize_t first = task % bands * WINDOW_BAND, width = Py_MIN(WINDOW_BAND, job->windows - first);
    const Py_ssize_t depth = job->channels * job->taps;
    const T *const weight = (T *)job->weight + slab % job->groups * job->filters * depth;
    const window_shifts shifts = find_shifts(job, first, width, sizeof(T));
    T *const patches = new_patches(job, sizeof(T));
    for (Py_ssize_t channel = 0; patches && channel < job->channels; channel += job->block) {
        const Py_ssize_t channels = Py_MIN(job->block, job->channels - channel);
        const T *const image = (T *)job->image + (slab * job->channels + channel) * job->area;
        const int is_shifted = can_shift(job, shifts, slab * job->channels + channel, channels, width);
        if (!is_shifted) TYPED(unfold)(job, image, channels, first, width, patches);
        job->gemm(&(gemm_problem){
            .a = (char *)(weight + channel * job->taps), .a_row_step = depth, .a_depth_step = 1,
            .b = (char *)(is_shifted ? image : patches), .b_rows = is_shifted ? shifts.rows : NULL,
            .b_depth_step = is_shifted ? 0 : width, .b_column_step = 1,
            .c = (char *)((T *)job->result + slab * job->filters * job->windows + first),
            .c_row_step = job->windows, .accumulates = channel > 0,
            .rows = job->filters, .columns = width, .depth = channels * job->taps});
    }
    PyMem_RawFree(patches);
    PyMem_RawFree(shifts.rows);
}

/* One block of the channels of one group of one image. */
static void TYPED(correlate_back)(void *context, Py_ssize_t task) {
    window_job *job = context;
    const Py_ssize_t blocks = window_pieces(job->channels, job->block), slab = task / blocks;
    const Py_ssize_t channel = task % blocks * job->block, channels = Py_MIN(job->block, job->channels - channel);
    const Py_ssize_t depth = job->channels * job->taps;
    const T *const weight = (T *)job->weight + slab % job->groups * job->filters * depth;
    T *const image = (T *)job->image + (slab * job->channels + channel) * job->area;
    T *const patches = new_patches(job, sizeof(T));
    memset(image, 0, channels * job->area * sizeof(T));
    for (Py_ssize_t first = 0; patches && first < job->windows; first += WINDOW_BAND) {
        const Py_ssize_t width = Py_MIN(WINDOW_BAND, job->windows - first);
        job->gemm(&(gemm_problem){
            .a = (char *)(weight + channel * job->taps), .a_row_step = 1, .a_depth_step = depth,
            .b = (char *)((T *)job->result + slab * job->filters * job->windows + first),
            .b_depth_step = job->windows, .b_column_step = 1,
            .c = (char *)patches, .c_row_step = width,
            .rows = channels * job->taps, .columns = width, .depth = job->filters});
        TYPED(fold)(job, image, channels, first, width, patches, job->taps * width, width);
    }
    PyMem_RawFree(patches);
}

AX_CLONED static void TYPED(copy_rows)(BITS *restrict to, const BITS *image, const gemm_row *rows, Py_ssize_t count,
                                       Py_ssize_t width) {
    for (const gemm_row *row = rows; row < rows + count; row++, to += width) {
        const BITS *const from = image + row->offset, *const mask = (const BITS *)row->mask;
        for (Py_ssize_t i = 0; i < width; i++) to[i] = from[i] & mask[i];
    }
}

/* One block of the channels of one group, over one part of all the images' bands.
 * It writes (part, group, channel, tap, filter), so that the operand to transpose is the smaller. */
static void TYPED(correlate_weight)(void *context, Py_ssize_t task) {
    window_job *job = context;
    const Py_ssize_t blocks = window_pieces(job->channels, job->block);
    const Py_ssize_t channel = task % blocks * job->block, channels = Py_MIN(job->block, job->channels - channel);
    const Py_ssize_t group = task / blocks % job->groups, part = task / blocks / job->groups;
    const Py_ssize_t bands = window_pieces(job->windows, WINDOW_BAND), all = job->images * bands;
    const Py_ssize_t start = all * part / job->parts, stop = all * (part + 1) / job->parts;
    T *const sums = (T *)job->weight + (task / blocks * job->channels + channel) * job->taps * job->filters;
    T *const patches = new_patches(job, sizeof(T));
    window_shifts shifts = {0};
    for (Py_ssize_t band = start; patches && band < stop; band++) {
        const Py_ssize_t slab = band / bands * job->groups + group, first = band % bands * WINDOW_BAND;
        const Py_ssize_t width = Py_MIN(WINDOW_BAND, job->windows - first);
        const T *const image = (T *)job->image + (slab * job->channels + channel) * job->area;
        if (band == start || bands > 1) {
            PyMem_RawFree(shifts.rows);
            shifts = find_shifts(job, first, width, sizeof(T));
        }
        if (can_shift(job, shifts, slab * job->channels + channel, channels, width))
            TYPED(copy_rows)((BITS *)patches, (const BITS *)image, shifts.rows, channels * job->taps, width);
        else TYPED(unfold)(job, image, channels, first, width, patches);
        job->gemm(&(gemm_problem){
            .a = (char *)patches, .a_row_step = width, .a_depth_step = 1,
            .b = (char *)((T *)job->result + slab * job->filters * job->windows + first),
            .b_depth_step = 1, .b_column_step = job->windows,
            .c = (char *)sums, .c_row_step = job->filters, .accumulates = band > start,
            .rows = channels * job->taps, .columns = job->filters, .depth = width});
    }
    PyMem_RawFree(patches);
    PyMem_RawFree(shifts.rows);
}

/* A task of a pool is one block of planes. */
#define POOLED_PLANES                                                                \
    const window_job *job = context;                                                 \
    const Py_ssize_t planes = Py_MIN(job->block, job->channels - task * job->block); \
    T *const image = (T *)job->image + task * job->block * job->area;                \
    T *const result = (T *)job->result + task * job->block * job->windows

/* One tap of a band, whose elements are at `places`, or in the padding where that is negative.
 * The first of equal elements wins, and the last NaN. It blends bits, as branches would be random. */
AX_CLONED static void TYPED(max_tap)(T *restrict best, int64_t *restrict indices, const T *restrict plane,
                                     const int64_t *restrict places, Py_ssize_t width) {
    T values[WINDOW_BAND];
    for (Py_ssize_t i = 0; i < width; i++) values[i] = plane[Py_MAX(places[i], 0)];
    for (Py_ssize_t i = 0; i < width; i++) {
        union { T value; BITS bits; } next = {values[i]}, held = {best[i]};
        const int is_better = (next.value > held.value) | (next.value != next.value) | (indices[i] < 0);
        const int64_t wins = -(int64_t)(is_better & (places[i] >= 0));
        held.bits ^= (held.bits ^ next.bits) & (BITS)wins;
        best[i] = held.value;
        indices[i] ^= (indices[i] ^ places[i]) & wins;
    }
}

static void TYPED(window_max)(void *context, Py_ssize_t task) {
    POOLED_PLANES;
    int64_t *const indices = job->indices + task * job->block * job->windows;
    int64_t places[WINDOW_BAND];
    window_runs found;
    for (Py_ssize_t i = 0; i < planes * job->windows; i++) result[i] = -INFINITY, indices[i] = -1;
    for (Py_ssize_t first = 0; first < job->windows; first += WINDOW_BAND)
        for (Py_ssize_t tap = 0; tap < job->taps; tap++) {
            const Py_ssize_t width = Py_MIN(WINDOW_BAND, job->windows - first);
            find_runs(job, tap, first, width, &found);
            memset(places, -1, width * sizeof(int64_t));
            EACH_RUN(run, found)
                for (Py_ssize_t i = 0; i < run->length; i++) places[run->window + i] = run->element + i * job->stride[2];
            for (Py_ssize_t plane = 0, at = first; plane < planes; plane++, at += job->windows)
                TYPED(max_tap)(result + at, indices + at, image + plane * job->area, places, width);
        }
}

static void TYPED(window_max_back)(void *context, Py_ssize_t task) {
    POOLED_PLANES;
    const int64_t *const indices = job->indices + task * job->block * job->windows;
    memset(image, 0, planes * job->area * sizeof(T));
    for (Py_ssize_t plane = 0; plane < planes; plane++)
        for (Py_ssize_t i = plane * job->windows; i < (plane + 1) * job->windows; i++)
            if ((uint64_t)indices[i] < (uint64_t)job->area) image[plane * job->area + indices[i]] += result[i];
}

static void TYPED(window_sum)(void *context, Py_ssize_t task) {
    POOLED_PLANES;
    const Py_ssize_t step = job->stride[2];
    window_runs found;
    memset(result, 0, planes * job->windows * sizeof(T));
    for (Py_ssize_t first = 0; first < job->windows; first += WINDOW_BAND)
        for (Py_ssize_t tap = 0; tap < job->taps; tap++) {
            find_runs(job, tap, first, Py_MIN(WINDOW_BAND, job->windows - first), &found);
            for (Py_ssize_t plane = 0; plane < planes; plane++)
                EACH_RUN(run, found) {
                    T *restrict const sums = result + plane * job->windows + first + run->window;
                    const T *restrict const terms = image + plane * job->area + run->element;
                    for (Py_ssize_t i = 0; i < run->length; i++) sums[i] += terms[i * step];
                }
        }
}

static void TYPED(window_sum_back)(void *context, Py_ssize_t task) {
    POOLED_PLANES;
    memset(image, 0, planes * job->area * sizeof(T));
    for (Py_ssize_t first = 0; first < job->windows; first += WINDOW_BAND)
        TYPED(fold)(job, image, planes, first, Py_MIN(WINDOW_BAND, job->windows - first), result + first,
                    job->windows, 0);
}

static const pool_task TYPED(tasks)[] = {
    [CORRELATE] = TYPED(correlate),
    [CORRELATE_BACK] = TYPED(correlate_back),
    [CORRELATE_WEIGHT] = TYPED(correlate_weight),
    [WINDOW_MAX] = TYPED(window_max),
    [WINDOW_MAX_BACK] = TYPED(window_max_back),
    [WINDOW_SUM] = TYPED(window_sum),
    [WINDOW_SUM_BACK] = TYPED(window_sum_back),
};

#undef EACH_RUN
#undef POOLED_PLANES
#undef T
#undef BITS
#undef TYPED
