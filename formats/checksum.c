/* checksum.c: the two sums that Zarr and HDF5 put behind a chunk, and that zlib does not have. */
#include <pthread.h>

#include "base/mem.h"
#include "formats/decoders.h"

static uint32_t crc_table[256];

static void make_crc_table(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0); /* Castagnoli's, reflected */
		crc_table[byte] = crc;
	}
}

static uint32_t crc32c(const uint8_t *bytes, size_t size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, make_crc_table);
	uint32_t crc = UINT32_MAX;
	for (size_t i = 0; i < size; i++)
		crc = crc >> 8 ^ crc_table[(crc ^ bytes[i]) & 0xff];
	return ~crc;
}

/* HDF5's sums are of big-endian words, in ones' complement: only zeros add up to 0. */
static uint32_t fletcher32(const uint8_t *bytes, size_t size)
{
	uint64_t low = 0, high = 0;
	for (size_t i = 0; i < size;) {
		for (size_t end = LAM_MIN(size, i + 65536); i < end; i += 2) {
			low += (uint64_t)bytes[i] << 8 | (i + 1 < size ? bytes[i + 1] : 0);
			high += low;
		}
		low = low ? (low - 1) % 65535 + 1 : 0;
		high = high ? (high - 1) % 65535 + 1 : 0;
	}
	return (uint32_t)(high << 16 | low);
}

bool lam_checksum_strip(lam_codec codec, lam_str *bytes, lam_err *err)
{
	uint32_t sum;
	if (bytes->size < sizeof sum)
		return lam_fail(err, "is cut short");
	bytes->size -= sizeof sum;
	memcpy(&sum, bytes->data + bytes->size, sizeof sum);
	const uint8_t *data = (const uint8_t *)bytes->data;
	return sum == (codec.kind == LAM_CRC32C ? crc32c : fletcher32)(data, bytes->size) ||
	       lam_fail(err, "is damaged: its checksum does not match");
}
