// What generated kernels share. NVRTC has no headers, so a half is its bits.

#ifdef __CUDA_ARCH__
static __device__ float from_float16(unsigned short bits) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}

static __device__ unsigned short to_float16(float x) {
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
#endif

static __device__ float from_bfloat16(unsigned short bits) {
    return __uint_as_float((unsigned)bits << 16);
}

static __device__ unsigned short to_bfloat16(float x) {
#if __CUDA_ARCH__ >= 800
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
#else
    const unsigned bits = __float_as_uint(x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

// A float that rounds to the same half as `x` does. The nearest one might be a false tie.
static __device__ float round_to_odd(double x) {
    const float nearest = (float)x;
    const unsigned bits = __float_as_uint(nearest);
    if (nearest == x || x != x || bits & 1) return nearest;
    return __uint_as_float(fabsf(nearest) < fabs(x) ? bits + 1 : bits - 1);
}
