// For the few small functions that every op passes through. At -O2 compilers leave them as calls, though
// their opcode is a constant in each caller.
#pragma once

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define SHLOWER_INLINE __attribute__((always_inline))
#else
#define SHLOWER_INLINE
#endif
