/* AX_CLONED compiles a function for AVX2 too, and lets the loader pick. Wheels assume no more
 * than SSE2, in which comparisons and blends vectorise badly. AX_WIDELY_CLONED adds AVX-512. */
#ifndef AX_CLONED
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
#define AX_CLONED __attribute__((target_clones("avx2", "default")))
#define AX_WIDELY_CLONED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define AX_CLONED
#define AX_WIDELY_CLONED
#endif
#endif
