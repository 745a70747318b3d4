/* layout.h: what the parts of the .tet code agree on. */
#pragma once

#include "base/utf8.h"
#include "formats/tet.h"

#define LAM_TET_MAGIC "TETR"
#define LAM_TET_INDEX_MAGIC "TIDX"
#define LAM_TET_TAIL_MAGIC "THST"

enum { LAM_TET_VERSION = 1, LAM_TET_HAS_FOOTER = 1, LAM_TET_TAGS = 11 };
enum { LAM_TET_RAW, LAM_TET_ZSTD };

typedef struct __attribute__((packed)) {
	char magic[4];
	uint32_t version, datasets, flags;
	uint64_t index, index_size;
} lam_tet_superblock;

/* The name follows, padded to 8 bytes, then the shape and the chunks' shape. */
typedef struct __attribute__((packed)) {
	uint32_t name_size, tag, rank, reserved;
} lam_tet_record;

typedef struct __attribute__((packed)) {
	char magic[4];
	uint32_t version;
	uint64_t rows, hints[2];
} lam_tet_index;

typedef struct __attribute__((packed)) lam_tet_row {
	uint64_t dataset, position[8], offset, raw_size, stored_size;
	uint32_t codec, reserved;
} lam_tet_row;

typedef struct __attribute__((packed)) {
	uint64_t json_size;
	uint32_t version;
	char magic[4];
} lam_tet_tail;

/* Ours: one for all up to the end of the index, then one for each dataset. Each covers the bytes
 * from the end of the one before. The footer gives their place: "lamina": {"version", "digests"}.
 * tetration drops that key whenever it rewrites a file, so they never outlive the bytes. */
typedef struct __attribute__((packed)) {
	uint64_t end, xxh3;
} lam_tet_digest;

enum { LAM_TET_DIGESTS_VERSION = 1 };

extern const lam_type *const lam_tet_types[LAM_TET_TAGS]; /* by tag */

/* Whether a dataset may be called so: in UTF-8, and not empty. */
static inline bool lam_tet_is_name(const char *name)
{
	return *name && lam_utf8_valid(lam_str_of(name)) == strlen(name);
}

/* Returns 0 for a type that .tet lacks. */
uint32_t lam_tet_tag(const lam_type *type);

typedef struct {
	size_t payloads_end; /* before any spills */
	size_t digests;	     /* where ours lie, or 0 */
} lam_tet_footer;

/* Holds the footer's JSON to the types and limits of the format. */
bool lam_tet_footer_check(const lam_tet *tet, lam_tet_footer *out, lam_err *err);
