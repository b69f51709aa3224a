// CUDA's threads on the host. Each runs alone until it has to wait, and each warp until it reaches
// a barrier. The last goes first, so a missing barrier gives a wrong answer every time.
#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

struct dim3 { unsigned x, y, z; };
struct Range { uintptr_t start, end; };
extern "C" { dim3 threadIdx, blockIdx, blockDim, gridDim; }

enum Status { SUCCESS = 0, ILLEGAL_ADDRESS = 700, MISALIGNED_ADDRESS = 716, DIVERGED = 719 };
enum State { NEW, READY, AT_SHUFFLE, AT_BARRIER, DONE };
enum { WARP = 32, MAX_THREADS = 1024, STACK = 1 << 17 };

// `_longjmp` switches stacks without the system call that `swapcontext` makes.
static struct Thread {
    jmp_buf start, place;
    dim3 index;
    State state;
    void *barrier, *value;
    unsigned mask, size, source;
} threads[MAX_THREADS], *current;
static jmp_buf scheduler, launcher;
static void (*kernel)(void**);
static void** arguments;
static const Range* ranges;

[[noreturn]] static void fail(Status status) { _longjmp(launcher, status); }

static void wait_in(State state) {
    current->state = state;
    if (!_setjmp(current->place)) _longjmp(scheduler, 1);
}

static void thread_main() {
    if (_setjmp(current->start)) kernel(arguments);
    current->state = DONE;
    _longjmp(scheduler, 1);
}

static void give_a_stack(Thread* thread) {
    static ucontext_t context;
    getcontext(&context);
    context.uc_stack.ss_sp = malloc(STACK), context.uc_stack.ss_size = STACK;
    makecontext(&context, thread_main, 0);
    current = thread;
    if (!_setjmp(scheduler)) setcontext(&context);
}

static void resume(Thread* thread) {
    current = thread, threadIdx = thread->index;
    if (!_setjmp(scheduler)) _longjmp(thread->state == NEW ? thread->start : thread->place, 1);
}

// Complete the shuffles, if any lane is in one. All that its mask names must be in the same one.
static bool exchange(Thread* warp, unsigned lanes) {
    uint64_t received[WARP];
    unsigned waiting = 0, checked = 0;
    for (unsigned lane = 0; lane < lanes; lane++) waiting |= (warp[lane].state == AT_SHUFFLE) << lane;
    for (unsigned lane = 0; lane < lanes; lane++) {
        const Thread& own = warp[lane];
        if (own.state != AT_SHUFFLE) continue;
        if (own.mask & ~waiting || !(own.mask >> lane & own.mask >> own.source & 1)) fail(DIVERGED);
        for (unsigned other = 0; own.mask != checked && other < lanes; other++)
            if (own.mask >> other & 1 && warp[other].mask != own.mask) fail(DIVERGED);
        checked = own.mask;
        memcpy(&received[lane], warp[own.source].value, own.size);
    }
    for (unsigned lane = 0; lane < lanes; lane++)
        if (waiting >> lane & 1) {
            memcpy(warp[lane].value, &received[lane], warp[lane].size);
            warp[lane].state = READY;
        }
    return waiting;
}

static void run_block(unsigned count) {
    for (unsigned k = 0; k < count; k++) threads[k].state = NEW;
    do {
        for (int first = (count - 1) / WARP * WARP; first >= 0; first -= WARP) {
            const unsigned lanes = count - first < WARP ? count - first : unsigned(WARP);
            do
                for (unsigned k = first + lanes; k-- > unsigned(first);)
                    if (threads[k].state <= READY) resume(&threads[k]);
            while (exchange(threads + first, lanes));
        }
        const bool is_done = threads[0].state == DONE;
        for (unsigned k = 0; k < count; k++) {
            if (is_done != (threads[k].state == DONE)) fail(DIVERGED);
            if (!is_done && threads[k].barrier != threads[0].barrier) fail(DIVERGED);
            if (!is_done) threads[k].state = READY;
        }
    } while (threads[0].state != DONE);
}

extern "C" void __syncthreads() {
    current->barrier = __builtin_return_address(0);
    wait_in(AT_BARRIER);
}

extern "C" void simulated_shuffle(unsigned mask, void* value, unsigned size, unsigned lane) {
    current->mask = mask, current->value = value, current->size = size, current->source = lane;
    wait_in(AT_SHUFFLE);
}

extern "C" void* simulated_access(void* address, unsigned size) {
    const uintptr_t at = (uintptr_t)address;
    if (at & (size - 1)) fail(MISALIGNED_ADDRESS);
    for (const Range* range = ranges; range->end; range++)
        if (range->start <= at && at + size <= range->end) return address;
    fail(ILLEGAL_ADDRESS);
}

extern "C" float from_float16(unsigned short bits) {
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float x = exponent ? ldexpf(1024 + fraction, exponent - 25) : ldexpf(fraction, -24);
    if (exponent == 31) x = fraction ? NAN : INFINITY;
    return bits >> 15 ? -x : x;
}

extern "C" unsigned short to_float16(float x) {
    const int sign = signbit(x) ? 0x8000 : 0;
    if (!(fabsf(x) < 65536)) return isnan(x) ? 0x7fff : sign | 0x7c00;
    const int exponent = fabsf(x) < 0x1p-14f ? -14 : ilogbf(x);
    return sign | (((exponent + 14) << 10) + (int)rintf(ldexpf(fabsf(x), 10 - exponent)));
}

// `shape` is the grid and the block. `memory` has the allocations, and then an empty range.
extern "C" int launch(void (*thread)(void**), const dim3* shape, void** values, Range* memory) {
    static unsigned with_stacks;
    kernel = thread, gridDim = shape[0], blockDim = shape[1], arguments = values, ranges = memory;
    const unsigned count = blockDim.x * blockDim.y * blockDim.z;
    while (with_stacks < count) give_a_stack(&threads[with_stacks++]);
    for (unsigned k = 0; k < count; k++)
        threads[k].index = {k % blockDim.x, k / blockDim.x % blockDim.y, k / blockDim.x / blockDim.y};
    if (const int status = _setjmp(launcher)) return status;
    for (blockIdx.z = gridDim.z; blockIdx.z--;)
        for (blockIdx.y = gridDim.y; blockIdx.y--;)
            for (blockIdx.x = gridDim.x; blockIdx.x--;) run_block(count);
    return SUCCESS;
}
