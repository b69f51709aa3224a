// What NVRTC declares without a header, for a kernel that is compiled for the host.
// `threads.cpp` runs its threads.

#define __global__
#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __shared__ static

struct dim3 { unsigned x, y, z; };
struct __align__(8) uint2 { unsigned x, y; };
struct __align__(16) uint4 { unsigned x, y, z, w; };

#define UNARY(name) double name(double); float name##f(float);
extern "C" {
UNARY(fabs) UNARY(sqrt) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(rint) UNARY(exp) UNARY(expm1)
UNARY(log) UNARY(log1p) UNARY(sin) UNARY(cos) UNARY(tanh) UNARY(erf)
double copysign(double, double);
float copysignf(float, float);

extern dim3 threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();
void simulated_shuffle(unsigned mask, void* value, unsigned size, unsigned lane);
void* simulated_access(const void* address, unsigned size);

// The generator's prelude has these two in PTX.
float from_float16(unsigned short bits);
unsigned short to_float16(float x);
}

static __forceinline__ float __int_as_float(int bits) { return *(float*)&bits; }
static __forceinline__ float __uint_as_float(unsigned bits) { return *(float*)&bits; }
static __forceinline__ unsigned __float_as_uint(float x) { return *(unsigned*)&x; }
static __forceinline__ unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
}

// Only accesses through these are checked for their bounds and alignment.
template <class T> static __forceinline__ T __ldg(const T* at) {
    return *(T*)simulated_access(at, sizeof(T));
}
template <class T> static __forceinline__ T __ldca(const T* at) { return __ldg(at); }
template <class T> static __forceinline__ void __stwb(T* at, T value) {
    *(T*)simulated_access(at, sizeof(T)) = value;
}

template <class T> static T __shfl_xor_sync(unsigned mask, T value, int bits) {
    const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    simulated_shuffle(mask, &value, sizeof(T), (thread ^ bits) % 32);
    return value;
}

template <class... Types> static void call(void (*kernel)(Types...), void** next) {
    struct Call {
        __forceinline__ Call(void (*kernel)(Types...), Types... values) { kernel(values...); }
    };
    Call{kernel, *(Types*)*next++...};  // braces evaluate from left to right
}

template <class... Types> static const int* sizes_of(void (*)(Types...)) {
    static const int sizes[] = {sizeof(Types)..., 0};
    return sizes;
}

#define LAUNCHER(kernel)                                                       \
    extern "C" void run_thread(void** arguments) { call(kernel, arguments); } \
    extern "C" const int* parameter_sizes() { return sizes_of(kernel); }
