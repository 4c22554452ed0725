#pragma once

// Include before Highway: it picks the targets that the kernels are compiled for.
#define HWY_DISABLE_PCLMUL_AES
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_EMU128 | HWY_SCALAR))
#define SPOTTER_FOR_ISA(isa, name) \
  ((isa) >= Isa::avx512 ? N_AVX3::name : (isa) >= Isa::avx2 ? N_AVX2::name : N_SSE4::name)
#else
#define HWY_COMPILE_ONLY_STATIC
#define SPOTTER_FOR_ISA(isa, name) ((void)(isa), HWY_STATIC_DISPATCH(name))
#endif

// Highway always adds a target without vectors, which Spotter has no use for.
#define SPOTTER_VECTOR_TARGET (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)
#ifndef SPOTTER_UNROLL
#define SPOTTER_UNROLL _Pragma("GCC unroll 16")
#endif
#define SPOTTER_EACH(index, count) SPOTTER_UNROLL for (int index = 0; index < (count); ++index)  // NOLINT
