/* quantize.c: floats to blocks, a panel at a time. It is unpack.h backwards: a lane is a row, so
 * the words come out in kernel order. fit.h chooses the scales. */
#include <assert.h>

#include "kernels/cpu/fit.h"
#include "kernels/cpu/unpack.h"

/* A span's blocks, as words. They start as zeros. */
typedef struct {
	vu words[SPAN_RUNS * sizeof(lam_q8_0) / 4 + 1];
	vf poison; /* stays zero while all weights and scales are finite */
} block_span;

INLINE void put(block_span *out, size_t byte, vu bits)
{
	out->words[byte / 4] |= bits << byte % 4 * 8;
	if (byte % 4)
		out->words[byte / 4 + 1] |= bits >> (32 - byte % 4 * 8);
}

/* Returns the value as it was stored. */
INLINE vf put_half(block_span *out, size_t byte, vf value)
{
	put(out, byte, half_bits(value));
	out->poison += nearest_half(value) * 0;
	return nearest_half(value);
}

/* Below the normal f16s this rounds up, so that the largest group is never out of reach. */
INLINE vf put_unit(block_span *out, size_t byte, vf value)
{
	return put_half(out, byte, value + 0x1p-25f);
}

INLINE vu whole(vf x)
{
	return (vu) __builtin_convertvector(x, vi);
}

static void quantize_q8_0(const vf *x, int runs, block_span *out)
{
	for (int r = 0; r < runs; r++) {
		group g = { x + r * RUN, RUN, -127, 127 };
		vu codes[RUN_WORDS];
		vf d = put_half(out, IN_RUN(lam_q8_0, d), vf_abs(peak_of(g)) / g.highest);
		encode(g, (grid){ d }, 0, codes);
		UNROLLED (int i = 0; i < RUN_WORDS; i++)
			put(out, IN_RUN(lam_q8_0, codes) + 4 * i, codes[i]);
	}
}

/* Q4_0 and Q5_0. */
INLINE void quantize_nibbles(bool fifth_bit, const vf *x, int runs, block_span *out)
{
	const int zero = fifth_bit ? 16 : 8;
	for (int r = 0; r < runs; r++) {
		group g = { x + r * RUN, RUN, -zero, zero - 1 };
		size_t d_at = fifth_bit ? IN_RUN(lam_q5_0, d) : IN_RUN(lam_q4_0, d);
		size_t codes_at = fifth_bit ? IN_RUN(lam_q5_0, codes) : IN_RUN(lam_q4_0, codes);
		vu codes[RUN_WORDS];
		encode(g, (grid){ put_half(out, d_at, fit_half_scale(g)) }, zero, codes);
		UNROLLED (int i = 0; i < RUN_WORDS; i++) {
			put(out, codes_at + i % 4 * 4, fields(codes[i], 4, 0, i / 4 * 4));
			if (fifth_bit) /* the product brings one bit of each byte to the top */
				put(out, IN_RUN(lam_q5_0, high),
				    fields(codes[i], 1, 4, 0) * 0x10204080 >> 28 << 4 * i);
		}
	}
}

static void quantize_q4_0(const vf *x, int runs, block_span *out)
{
	quantize_nibbles(false, x, runs, out);
}

static void quantize_q5_0(const vf *x, int runs, block_span *out)
{
	quantize_nibbles(true, x, runs, out);
}

/* Q4_K's scale, or min, of run r. */
INLINE void put_six_bits(block_span *out, bool is_min, int r, vu value)
{
	size_t byte = offsetof(lam_q4_k, scales) + r % 4;
	put(out, byte + 4 * is_min, r < 4 ? value : value >> 4 << 6);
	if (r >= 4)
		put(out, byte + 8, (value & 15) << 4 * is_min);
}

static void quantize_q4_k(const vf *x, int runs, block_span *out)
{
	vf low[SPAN_RUNS], high[SPAN_RUNS], widest = { 0 }, deepest = { 0 };
	for (int r = 0; r < runs; r++) {
		range_of((group){ x + r * RUN, RUN }, &low[r], &high[r]);
		widest = vf_max(widest, high[r] - low[r]);
		deepest = vf_max(deepest, -low[r]);
	}
	grid unit = { put_unit(out, offsetof(lam_q4_k, d), widest / (15 * 63)),
		      put_unit(out, offsetof(lam_q4_k, dmin), deepest / 63) };
	for (int r = 0; r < runs; r++) {
		group g = { x + r * RUN, RUN, 0, 15 };
		grid stored = fit_scale_and_min(g, low[r], high[r], unit);
		vu codes[RUN_WORDS];
		encode(g, (grid){ stored.scale * unit.scale, stored.min * unit.min }, 0, codes);
		put_six_bits(out, false, r, whole(stored.scale));
		put_six_bits(out, true, r, whole(stored.min));
		UNROLLED (int i = 0; i < RUN_WORDS; i++)
			put(out, offsetof(lam_q4_k, codes) + r / 2 * 32 + 4 * i,
			    codes[i] << r % 2 * 4);
	}
}

static void quantize_q6_k(const vf *x, int runs, block_span *out)
{
	enum { GROUP = 16, LARGEST_SCALE = 123 }; /* which leaves the search room above it */
	vf peak = vf_abs(peak_of((group){ x, LAM_SPAN }));
	vf unit = put_unit(out, offsetof(lam_q6_k, d), peak / (32 * LARGEST_SCALE));
	for (int n = 0; n < runs * RUN / GROUP; n++) {
		group g = { x + n * GROUP, GROUP, -32, 31 };
		vf scale = fit_byte_scale(g, unit);
		vu codes[GROUP / 4];
		encode(g, (grid){ scale * unit }, 32, codes);
		put(out, offsetof(lam_q6_k, scales) + n, whole(scale) & 255);
		UNROLLED (int i = 0; i < GROUP / 4; i++) {
			int r = n / 2, byte = n % 2 * GROUP + 4 * i; /* within run r */
			put(out, offsetof(lam_q6_k, codes) + r / 4 * 64 + r % 2 * 32 + byte,
			    fields(codes[i], 4, 0, r / 2 % 2 * 4));
			put(out, offsetof(lam_q6_k, high) + r / 4 * 32 + byte,
			    fields(codes[i], 2, 4, r % 4 * 2));
		}
	}
}

static void (*const quantizers[])(const vf *x, int runs, block_span *out) = {
	[LAM_Q8_0] = quantize_q8_0, [LAM_Q4_0] = quantize_q4_0, [LAM_Q5_0] = quantize_q5_0,
	[LAM_Q4_K] = quantize_q4_k, [LAM_Q6_K] = quantize_q6_k,
};

INLINE void read_floats(lam_type_id type, span s, int v, size_t cols, vf *x, vf *poison)
{
	for (size_t first = 0; first < cols; first += 16) {
		vf sum = { 0 };
		EITHER_LAYOUT(s, unpack_floats(type, s, v, first, x + first));
		UNROLLED (size_t k = 0; k < 16; k++)
			sum += x[first + k];
		*poison += sum * 0;
	}
}

/* Halves are brought into kernel order before they are widened, which is half the work. */
static lam_type_id gathered_type(const lam_matrix *m)
{
	lam_type_id own = lam_type_id_of(m->type);
	return m->layout != LAM_COLUMNS && (own == LAM_F16 || own == LAM_BF16) ? own : LAM_F32;
}

static bool quantize(const lam_matrix *m, size_t row, const lam_type *to, uint8_t *panel)
{
	assert(lam_type_id_of(to) < LAM_COUNT(quantizers) && m->cols % to->block == 0);
	lam_type_id as = gathered_type(m);
	vi faults = { 0 };
	for (size_t col = 0; col < m->cols; col += LAM_SPAN) {
		size_t cols = LAM_MIN(m->cols - col, (size_t)LAM_SPAN);
		size_t words = lam_panel_words(to, cols);
		span_buffer buffer;
		span s = find_span(m, as, lam_type_size(&lam_types[as], LAM_SPAN), row, col,
				   &buffer);

		for (int lane = 0; lane < LAM_PANEL_ROWS; lane += LANES) {
			vf x[LAM_SPAN];
			block_span out = { 0 };
			if (as == LAM_F16)
				read_floats(LAM_F16, s, lane / LANES, cols, x, &out.poison);
			else if (as == LAM_BF16)
				read_floats(LAM_BF16, s, lane / LANES, cols, x, &out.poison);
			else
				read_floats(LAM_F32, s, lane / LANES, cols, x, &out.poison);
			quantizers[lam_type_id_of(to)](x, (int)(cols / RUN), &out);

			vi is_row = vi_lane_numbers() + lane < (int)LAM_MIN(m->rows - row, 16u);
			for (size_t i = 0; i < words; i++) {
				vu word = out.words[i] & (vu)is_row;
				memcpy(panel + i * LAM_PANEL_WORD + 4 * lane, &word, sizeof word);
			}
			faults |= out.poison != 0;
		}
		panel += words * LAM_PANEL_WORD;
	}
	return vi_top(-faults) == 0;
}

const lam_quantize_kernels PER_ISA(lam_quantize_kernels) = { quantize };
