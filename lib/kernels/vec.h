/* vec.h: the vector operations that everything in cpu/ is written in.
 *
 * Vectors have the CPU's own width and take C's operators. The width never shows in a result,
 * because a lane is a result of its own: a row of the matrix, a position, a channel. The few float
 * sums across lanes go through vf_sum, which has 16 slots everywhere. The other way, 16 lanes on
 * every CPU, would cost the narrow ones their registers.
 *
 * A header in vec/ supplies what operators cannot say; vec/scalar.h defines what each one means. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* For code whose parameters are constants where it is called, and whose arrays are registers. */
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)

/* Hides a value from the optimizer, which would otherwise plan ahead and run out of registers. */
#define OPAQUE(integer) __asm__("" : "+r"(integer))

#define PASTE(name, isa) name##_##isa
#define SUFFIXED(name, isa) PASTE(name, isa)
#define PER_ISA(name) SUFFIXED(name, LAM_ISA)

#define VEC_TYPES                                                                                  \
	typedef float vf __attribute__((vector_size(4 * LANES)));                                  \
	typedef int32_t vi __attribute__((vector_size(4 * LANES)));                                \
	typedef uint32_t vu __attribute__((vector_size(4 * LANES)))

/* Adding this rounds a small float to an integer, which the low bits of the sum then hold. */
#define ROUNDER 0x1.8p23f

#include LAM_VEC

INLINE vu vu_splat(uint32_t x)
{
	return (vu){ 0 } + x;
}

INLINE vi vi_splat(int32_t x)
{
	return (vi){ 0 } + x;
}

INLINE vf vf_splat(float x)
{
	return x - (vf){ 0 };
}

INLINE vu vu_load(const void *from)
{
	vu x;
	memcpy(&x, from, sizeof x);
	return x;
}

INLINE vf vf_load(const float *from)
{
	vf x;
	memcpy(&x, from, sizeof x);
	return x;
}

INLINE void vf_store(float *to, vf x)
{
	memcpy(to, &x, sizeof x);
}

/* These two touch at most `count` floats. Lanes beyond them load as zero. */
INLINE vf vf_load_some(const float *from, size_t count)
{
	if (__builtin_expect(count >= LANES, true))
		return vf_load(from);
	float some[LANES] = { 0 };
	memcpy(some, from, count * sizeof *from);
	return vf_load(some);
}

INLINE void vf_store_some(float *to, vf x, size_t count)
{
	if (__builtin_expect(count >= LANES, true)) {
		vf_store(to, x);
	} else {
		float some[LANES];
		vf_store(some, x);
		memcpy(to, some, count * sizeof *to);
	}
}

/* Four bytes, in every lane. */
INLINE vu vu_broadcast(const void *from)
{
	uint32_t word;
	memcpy(&word, from, sizeof word);
	return vu_splat(word);
}

/* On x86 compilers gather the builtin's prefetches into bursts. */
INLINE void prefetch_now(const void *at)
{
#ifdef __x86_64__
	__asm__ volatile("prefetcht0 %0" ::"m"(*(const char *)at));
#else
	__builtin_prefetch(at);
#endif
}

INLINE vf vf_from_int(vi x)
{
	return __builtin_convertvector(x, vf);
}

/* `which` is the result of a comparison. */
INLINE vf vf_select(vi which, vf yes, vf no)
{
	return (vf)((which & (vi)yes) | (~which & (vi)no));
}

INLINE vi vi_lane_numbers(void)
{
	static const int32_t numbers[] = { 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15 };
	return (vi)vu_load(numbers);
}

INLINE vf vf_power_of_two(vu n)
{
	return (vf)((n + 127) << 23);
}

#ifndef OWN_FUSED_OPS
/* The two f16s in each lane. */
INLINE void vf_from_halves(vu x, vf out[2])
{
	out[0] = vf_from_half(x);
	out[1] = vf_from_half(x >> 16);
}

INLINE vi vi_dot_bytes_at(vi sum, vu weights, const int8_t *four, int bits)
{
	return vi_dot_bytes(sum, weights, vu_broadcast(four), bits);
}

/* x times 2 to the power `rounded` - ROUNDER, a normal float; but 0 where `test`
 * is below `least`. */
INLINE vf vf_scale_above(vf x, vf rounded, vf test, float least)
{
	return vf_select(test < least, vf_splat(0), x * vf_power_of_two((vu)rounded));
}
#endif

/* A float sum in one order on every CPU: term i goes to slot i % 16. */
enum { SUM_SLOTS = 16, SUM_VECS = SUM_SLOTS / LANES };

INLINE float vf_sum(const vf slots[SUM_VECS])
{
	vf slot[SUM_VECS];
	UNROLLED (int i = 0; i < SUM_VECS; i++)
		slot[i] = slots[i];
	UNROLLED (int half = SUM_VECS / 2; half; half /= 2)
		UNROLLED (int i = 0; i < half; i++)
			slot[i] += slot[i + half];
	return vf_total(slot[0]);
}
