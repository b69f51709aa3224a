/* A pool of native threads that runs numbered tasks.
 *
 * Each thread owns a run of consecutive tasks, so that it keeps meeting the same memory,
 * and takes from the others when it is done. The caller works too, and never waits for a
 * worker that has not started a task: a sleeping or descheduled worker costs nothing.
 */
#ifndef ARRAYX_POOL_H
#define ARRAYX_POOL_H

#include <Python.h>
#include <fenv.h>
#include <stdatomic.h>
#include <time.h>

#ifdef _WIN32
#include <windows.h>
#define pool_yield() SwitchToThread()
#else
#include <sched.h>
#define pool_yield() sched_yield()
#endif

#define POOL_MAX_THREADS 256
#define POOL_SPIN_NS 200000 /* bridges the Python code between two large operations */
#define POOL_LINGER_NS 2000000 /* and this, the recording of a trace */
#define FLOAT_ERRORS (FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID)

typedef void (*pool_task)(void *context, Py_ssize_t index);

typedef struct {
    _Alignas(64) _Atomic(Py_ssize_t) next;
    Py_ssize_t stop;
    atomic_int asleep;
    PyThread_type_lock alarm;
} pool_slot;

static struct {
    atomic_int limit, busy, open, inside, float_errors, lingers;
    atomic_uint job;
    int workers, slots_in_use;
    pool_task task;
    void *context;
    fenv_t environment;
    pool_slot slots[POOL_MAX_THREADS];
} pool = {.limit = 1};

/* The floating-point errors raised in this thread since the last call. */
static inline int take_float_errors(void) {
    int raised = fetestexcept(FLOAT_ERRORS);
    if (raised) feclearexcept(FLOAT_ERRORS);
    return raised;
}

static long long pool_clock(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void pool_drain(int own_slot) {
    for (int offset = 0; offset < pool.slots_in_use; offset++) {
        pool_slot *slot = &pool.slots[(own_slot + offset) % pool.slots_in_use];
        for (Py_ssize_t index; (index = atomic_fetch_add(&slot->next, 1)) < slot->stop;) {
            pool.task(pool.context, index);
            /* After every task, because some of NumPy's loops clear the flags. */
            int raised = take_float_errors();
            if (raised) atomic_fetch_or(&pool.float_errors, raised);
        }
    }
}

static void pool_await_job(pool_slot *slot, unsigned finished) {
    long long start = pool_clock();
    while (atomic_load(&pool.job) == finished) {
        long long waited = pool_clock() - start;
        if (0 <= waited && waited < (atomic_load(&pool.lingers) ? POOL_LINGER_NS : POOL_SPIN_NS)) {
            pool_yield();
            continue;
        }
        atomic_store(&slot->asleep, 1);
        /* Whoever resets `asleep` settles it: if the caller did, it also rings the alarm. */
        if (atomic_load(&pool.job) == finished || !atomic_exchange(&slot->asleep, 0))
            PyThread_acquire_lock(slot->alarm, WAIT_LOCK);
        start = pool_clock();
    }
}

static void pool_work(void *argument) {
    int index = (int)(intptr_t)argument;
    for (unsigned job = 0;;) {
        pool_await_job(&pool.slots[index], job);
        job = atomic_load(&pool.job);
        atomic_fetch_add(&pool.inside, 1);
        if (atomic_load(&pool.open) && index < pool.slots_in_use) {
            fesetenv(&pool.environment);
            pool_drain(index);
        }
        atomic_fetch_sub(&pool.inside, 1);
    }
}

/* Start workers, if the system allows, until there are `threads` with the caller. */
static void pool_add_workers(int threads) {
    while (pool.workers + 1 < threads) {
        pool_slot *slot = &pool.slots[pool.workers + 1];
        if (slot->alarm == NULL) {
            if ((slot->alarm = PyThread_allocate_lock()) == NULL) return;
            PyThread_acquire_lock(slot->alarm, WAIT_LOCK);
        }
        void *index = (void *)(intptr_t)(pool.workers + 1);
        if (PyThread_start_new_thread(pool_work, index) == PYTHREAD_INVALID_THREAD_ID) return;
        pool.workers++;
    }
}

static int pool_share(pool_task task, void *context, Py_ssize_t tasks, int threads) {
    pool.task = task;
    pool.context = context;
    pool.slots_in_use = threads;
    fegetenv(&pool.environment);
    for (int index = 0; index < threads; index++) {
        atomic_store(&pool.slots[index].next, tasks * index / threads);
        pool.slots[index].stop = tasks * (index + 1) / threads;
    }
    atomic_store(&pool.open, 1);
    atomic_fetch_add(&pool.job, 1);
    for (int index = 1; index < threads; index++)
        if (atomic_exchange(&pool.slots[index].asleep, 0))
            PyThread_release_lock(pool.slots[index].alarm);
    pool_drain(0);
    atomic_store(&pool.open, 0);
    while (atomic_load(&pool.inside)) pool_yield();
    return atomic_exchange(&pool.float_errors, 0);
}

/* Run tasks 0 to `tasks` - 1 and return their floating-point errors. Call it with the GIL,
 * which it releases. While another thread has the pool, the caller runs them all itself. */
static int pool_run(pool_task task, void *context, Py_ssize_t tasks) {
    int raised = 0, threads = (int)Py_MIN(atomic_load(&pool.limit), tasks);
    int shared = threads > 1 && !atomic_exchange(&pool.busy, 1);
    if (shared) pool_add_workers(threads);
    if (tasks == 1) atomic_store(&pool.lingers, 0); /* BLAS is about to want the cores */
    take_float_errors();
    Py_BEGIN_ALLOW_THREADS
    if (shared) {
        raised = pool_share(task, context, tasks, Py_MIN(threads, pool.workers + 1));
        atomic_store(&pool.busy, 0);
    } else {
        for (Py_ssize_t index = 0; index < tasks; index++) {
            task(context, index);
            raised |= take_float_errors();
        }
    }
    Py_END_ALLOW_THREADS
    return raised;
}

/* Keep idle workers awake for longer, until a product goes to BLAS. */
static void pool_linger(void) { atomic_store(&pool.lingers, 1); }

static int pool_limit(void) { return atomic_load(&pool.limit); }

static void pool_set_limit(int threads) {
    atomic_store(&pool.limit, Py_MAX(1, Py_MIN(threads, POOL_MAX_THREADS)));
}

/* The child of a fork has none of the workers, and perhaps half of another thread's job. */
static void pool_forget_workers(void) {
    int limit = pool_limit();
    memset(&pool, 0, sizeof pool);
    pool_set_limit(limit);
}

#endif
