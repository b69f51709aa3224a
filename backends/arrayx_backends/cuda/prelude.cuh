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

// Memory. The generator has defined Index, Count, WIDTH, IS_WIDE and THREADS.
//
// A thread takes a pack of WIDTH elements at a time. If IS_WIDE, they are neighbours and move as
// words of up to 16 bytes. Otherwise they are `gap` apart, and other threads take those between.

template <int bytes> struct WordOf { typedef uint4 Type; };
template <> struct WordOf<8> { typedef uint2 Type; };
template <> struct WordOf<4> { typedef unsigned Type; };
template <> struct WordOf<2> { typedef unsigned short Type; };
template <> struct WordOf<1> { typedef unsigned char Type; };

template <class T> union Pack {
    typedef typename WordOf<WIDTH * sizeof(T)>::Type Word;
    enum { WORDS = WIDTH * sizeof(T) / sizeof(Word) };
    T at[WIDTH];
    Word words[WORDS];
};

// Memory that the kernel never writes is const, and goes through the read-only cache.
template <class T> static __device__ __forceinline__ T read(const T* at) { return __ldg(at); }
template <class T> static __device__ __forceinline__ T read(T* at) { return __ldca(at); }
template <class Word, class T> static __device__ __forceinline__ Word read(const T* at, int k) {
    return __ldg((const Word*)at + k);
}
template <class Word, class T> static __device__ __forceinline__ Word read(T* at, int k) {
    return __ldca((Word*)at + k);
}

template <class T, class Pointer>
static __device__ Pack<T> load(Pointer row, Index step, Index i, Index gap, Index length) {
    Pack<T> pack;
    if (IS_WIDE && i + WIDTH <= length) {
#pragma unroll
        for (int k = 0; k < Pack<T>::WORDS; k++)
            pack.words[k] = read<typename Pack<T>::Word>(row + i, k);
    } else {
#pragma unroll
        for (int j = 0; j < WIDTH; j++, i += gap) pack.at[j] = i < length ? read(row + i * step) : 0;
    }
    return pack;
}

template <class T>
static __device__ void store(Pack<T> pack, T* row, Index step, Index i, Index gap, Index length) {
    if (IS_WIDE && i + WIDTH <= length) {
#pragma unroll
        for (int k = 0; k < Pack<T>::WORDS; k++)
            __stwb((typename Pack<T>::Word*)(row + i) + k, pack.words[k]);
    } else {
#pragma unroll
        for (int j = 0; j < WIDTH; j++, i += gap)
            if (i < length) __stwb(row + i * step, pack.at[j]);
    }
}

// Take the last digit off a number, in base `length`.
static __device__ __forceinline__ Index next_index(Count& rest, Count length) {
    const Count index = rest % length;
    rest /= length;
    return index;
}

// Combine the values of threads `from` apart, in each group of `to`. The whole block calls this.
// Every thread of a group applies `op` in the same order, and so gets the same bits.
__shared__ long long exchange[THREADS];

template <class T, class Op> static __device__ T combine(T x, unsigned from, unsigned to, Op op) {
    for (; from < to && from < 32; from *= 2) {
        const T other = __shfl_xor_sync(0xffffffff, +x, from);
        x = threadIdx.x & from ? op(other, x) : op(x, other);
    }
    if (from < to) {
        T* const all = (T*)exchange;
        const unsigned first = threadIdx.x & ~(to - from);
        all[threadIdx.x] = x;
        __syncthreads();
        x = all[first];
        for (unsigned k = from; k < to; k += from) x = op(x, all[first + k]);
        __syncthreads();
    }
    return x;
}
