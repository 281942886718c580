// How the library's functions are compiled.
#pragma once

// For the few small functions that every op passes through, and that compilers would leave as calls.
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define SHLOWER_INLINE __attribute__((always_inline))
#define SHLOWER_NOINLINE __attribute__((noinline))
#define SHLOWER_UNROLL _Pragma("GCC unroll 3")
#define SHLOWER_PREFETCH(address) __builtin_prefetch(reinterpret_cast<void*>(address), 1)
#else
#define SHLOWER_UNROLL
#define SHLOWER_PREFETCH(address) void(address)
#define SHLOWER_INLINE
#define SHLOWER_NOINLINE
#endif

// With SHLOWER_SEPARATE_COMPILATION, the recorder and the rules are only declared, and the one file that
// also defines SHLOWER_IMPLEMENTATION compiles them.
#ifdef SHLOWER_SEPARATE_COMPILATION
#define SHLOWER_FUNCTION
#else
#define SHLOWER_FUNCTION inline
#endif
#if !defined(SHLOWER_SEPARATE_COMPILATION) || defined(SHLOWER_IMPLEMENTATION)
#define SHLOWER_DEFINES_FUNCTIONS
#endif
