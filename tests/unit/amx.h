/* amx.h: a model of Intel's tile instructions, for CPUs that lack them. It serves the SIGILL of
 * each one, so what it tests is the very code that ships. It follows the Intel SDM's descriptions
 * of the instructions, and fails where they fault. */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

#include "check.h"

static _Thread_local struct {
	struct {
		uint8_t palette, start_row, reserved[14];
		uint16_t bytes[16];
		uint8_t rows[16];
	} shape;
	uint8_t data[8][16][64];
} tiles;

static volatile sig_atomic_t tile_products; /* that the model has made */

enum { NO_PREFIX, PREFIX_66, PREFIX_F3, PREFIX_F2 };

static greg_t general_register(const greg_t *saved, int number)
{
	static const int order[] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
				     REG_RSI, REG_RDI, REG_R8,	REG_R9,	 REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15 };
	return saved[order[number]];
}

/* Decodes the memory operand of a VEX instruction. Returns the instruction's length. */
static int decode_address(const uint8_t *code, const greg_t *saved, greg_t *base, greg_t *index)
{
	int mod = code[4] >> 6, low = code[4] & 7, length = 5;
	*index = 0;
	if (low == 4) {
		int number = (code[5] >> 3 & 7) | (code[1] & 0x40 ? 0 : 8);
		*index = number == 4 ? 0 : general_register(saved, number) << (code[5] >> 6);
		low = code[length++] & 7;
	}
	int32_t far = 0;
	if (mod == 2 || (mod == 0 && low == 5)) {
		memcpy(&far, code + length, 4);
		length += 4;
	} else if (mod == 1) {
		far = (code[length++] ^ 128) - 128;
	}
	*base = far + (mod == 0 && low == 5
			       ? (greg_t)(code + length)
			       : general_register(saved, low | (code[1] & 0x20 ? 0 : 8)));
	return length;
}

static void configure(const void *from)
{
	static const uint8_t zeros[14];
	memset(&tiles, 0, sizeof tiles);
	memcpy(&tiles.shape, from, sizeof tiles.shape);
	CHECK(tiles.shape.palette == 1 && !tiles.shape.start_row);
	CHECK(memcmp(tiles.shape.reserved, zeros, sizeof zeros) == 0);
	for (int t = 0; t < 16; t++)
		CHECK(tiles.shape.bytes[t] <= (t < 8 ? 64 : 0) && tiles.shape.rows[t] <= 16 &&
		      !tiles.shape.bytes[t] == !tiles.shape.rows[t]);
}

static void move_tile(int t, uint8_t *memory, greg_t stride, bool store)
{
	CHECK(tiles.shape.rows[t] && tiles.shape.bytes[t] % 4 == 0);
	for (int row = 0; row < tiles.shape.rows[t]; row++, memory += stride)
		memcpy(store ? memory : tiles.data[t][row], store ? tiles.data[t][row] : memory,
		       tiles.shape.bytes[t]);
}

static int byte_value(uint8_t byte, bool is_signed)
{
	return is_signed ? (byte ^ 128) - 128 : byte;
}

static void multiply_tiles(int c, int a, int b, bool a_signed, bool b_signed)
{
	tile_products++;
	CHECK(c != a && c != b && a != b && tiles.shape.rows[c]);
	CHECK(tiles.shape.rows[c] == tiles.shape.rows[a] &&
	      tiles.shape.bytes[c] == tiles.shape.bytes[b]);
	CHECK(tiles.shape.bytes[a] == 4 * tiles.shape.rows[b]);
	for (int m = 0; m < tiles.shape.rows[c]; m++)
		for (int n = 0; n < tiles.shape.bytes[c]; n += 4) {
			int32_t sum;
			memcpy(&sum, &tiles.data[c][m][n], 4);
			for (int k = 0; k < tiles.shape.bytes[a]; k++)
				sum += byte_value(tiles.data[a][m][k], a_signed) *
				       byte_value(tiles.data[b][k / 4][n + k % 4], b_signed);
			memcpy(&tiles.data[c][m][n], &sum, 4);
		}
}

static void serve_instruction(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs, base = 0, index = 0;
	const uint8_t *code = info->si_addr;
	CHECK(code[0] == 0xc4 && (code[1] & 0x1f) == 2, "not a tile instruction");
	int prefix = code[2] & 3, tile = code[4] >> 3 & 7;
	bool has_memory = code[4] >> 6 != 3;
	saved[REG_RIP] += has_memory ? decode_address(code, saved, &base, &index) : 5;

	/* NOLINTBEGIN(performance-no-int-to-ptr): addresses come from registers */
	if (code[3] == 0x49 && prefix == NO_PREFIX && has_memory) {
		configure((const void *)(base + index));
	} else if (code[3] == 0x49 && prefix == NO_PREFIX) {
		memset(&tiles, 0, sizeof tiles);
	} else if (code[3] == 0x49 && prefix == PREFIX_F2) {
		CHECK(tiles.shape.rows[tile]);
		memset(tiles.data[tile], 0, sizeof tiles.data[tile]);
	} else if (code[3] == 0x4b && prefix >= PREFIX_F3) {
		move_tile(tile, (uint8_t *)base, index, prefix == PREFIX_F3);
	} else {
		CHECK(code[3] == 0x5e, "an instruction that is not modelled");
		multiply_tiles(tile, code[4] & 7, ~code[2] >> 3 & 15, prefix >= PREFIX_F3,
			       prefix == PREFIX_F2 || prefix == PREFIX_66);
	}
	/* NOLINTEND(performance-no-int-to-ptr) */
}

static void model_amx(void)
{
	sigaction(SIGILL,
		  &(struct sigaction){ .sa_sigaction = serve_instruction, .sa_flags = SA_SIGINFO },
		  NULL);
}
