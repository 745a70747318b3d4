/* buffer.h: bytes that grow at the end. A zeroed buffer is empty; free `data` when done. */
#pragma once

#include "base/mem.h"
#include "base/str.h"

typedef struct {
	char *data;
	size_t size, capacity;
} lam_buffer;

/* Returns room for `more` bytes at the end. The caller adds what it wrote there to `size`. */
static inline char *lam_buffer_room(lam_buffer *buffer, size_t more)
{
	if (!buffer->data || more > buffer->capacity - buffer->size)
		buffer->data = lam_grow(buffer->data, &buffer->capacity, buffer->size + more, 1);
	return buffer->data + buffer->size;
}

static inline void lam_buffer_add(lam_buffer *buffer, lam_str bytes)
{
	if (bytes.size)
		memcpy(lam_buffer_room(buffer, bytes.size), bytes.data, bytes.size);
	buffer->size += bytes.size;
}

static inline lam_str lam_buffer_bytes(const lam_buffer *buffer)
{
	return (lam_str){ buffer->data ? buffer->data : "", buffer->size };
}
