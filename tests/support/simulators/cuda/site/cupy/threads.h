// CUDA's threads on the host. Each runs alone until it reaches a barrier, last thread and last
// block first, so a missing barrier gives a wrong answer every time.
#include <stdlib.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static

// NVRTC declares these without a header.
#define UNARY(name) extern "C" double name(double); extern "C" float name##f(float);
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(exp) UNARY(expm1)
UNARY(log) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tanh) UNARY(erf)
extern "C" double copysign(double, double);
extern "C" float copysignf(float, float);
typedef unsigned long long word;
static word __umul64hi(word a, word b) { return (unsigned __int128)a * b >> 64; }
static float __int_as_float(int bits) { return *(float*)&bits; }

static float __uint_as_float(unsigned bits) { return *(float*)&bits; }
static unsigned __float_as_uint(float x) { return *(unsigned*)&x; }

// The prelude has these in PTX.
static float from_float16(unsigned short bits) { return *(_Float16*)&bits; }
static unsigned short to_float16(float x) { _Float16 half = x; return *(unsigned short*)&half; }

static struct { unsigned x; } threadIdx, blockIdx, blockDim;
static ucontext_t scheduler, contexts[1024];
static void** parameters;
static unsigned finished;

static void __syncthreads() { swapcontext(&contexts[threadIdx.x], &scheduler); }

template <class... Types> static void call(void (*kernel)(Types...)) {
    struct Call { Call(void (*kernel)(Types...), Types... values) { kernel(values...); } };
    void** next = parameters;
    Call{kernel, *(Types*)*next++...};  // braces evaluate from left to right
    finished++;
}

// Nonzero if the arguments do not fit the parameters, or only some threads reach a barrier.
template <class... Types>
static int run(void (*)(Types...), void (*thread)(), unsigned blocks, const long long* sizes) {
    if (((*sizes++ != sizeof(Types)) || ...) || *sizes) return 1;
    const size_t stack = 1 << 16;
    char* stacks = (char*)malloc(stack * blockDim.x);
    finished = blockDim.x;
    for (blockIdx.x = blocks; finished == blockDim.x && blockIdx.x--;) {
        for (unsigned k = 0; k < blockDim.x; k++) {
            getcontext(&contexts[k]);
            contexts[k].uc_stack = {stacks + k * stack, 0, stack};
            contexts[k].uc_link = &scheduler;
            makecontext(&contexts[k], thread, 0);
        }
        for (finished = 0; !finished;)
            for (threadIdx.x = blockDim.x; threadIdx.x--;)
                swapcontext(&scheduler, &contexts[threadIdx.x]);
    }
    free(stacks);
    return finished != blockDim.x;
}

#define LAUNCHER(kernel)                                                                 \
    extern "C" int launch(unsigned blocks, unsigned threads, void** values, long long* sizes) { \
        blockDim.x = threads, parameters = values;                                       \
        return run(kernel, [] { call(kernel); }, blocks, sizes);                         \
    }
