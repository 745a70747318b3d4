/* read.c: a packed model's manifest, and the source that it describes. */
#include <inttypes.h>
#include <xxhash.h>

#include "formats/cbor.h"
#include "formats/gguf.h"
#include "formats/packed.h"

/* What the manifest says of one dataset. Without a type it is a companion. */
typedef struct {
	lam_tensor as;
	lam_str digest, bytes;
} entry;

typedef struct {
	uint64_t id;
	entry *entries;
	size_t count;
} manifest;

static const lam_tensor *manifest_of(const lam_tet *tet)
{
	for (size_t i = tet->count; i--;)
		if (strcmp(tet->datasets[i].as.name, LAM_PACKED_MANIFEST) == 0)
			return &tet->datasets[i].as;
	return NULL;
}

bool lam_packed_recognizes(const lam_tet *tet)
{
	return manifest_of(tet) != NULL;
}

static lam_str bytes_of(const lam_tensor *dataset)
{
	return (lam_str){ (const char *)dataset->data,
			  dataset->data ? lam_tensor_size(dataset) : 0 };
}

static const lam_type *take_type(lam_cursor *c)
{
	lam_str name = lam_cbor_take_string(c, LAM_CBOR_TEXT);
	for (const lam_type *type = lam_types; type < lam_types + LAM_TYPES; type++)
		if (type->name && lam_str_is(name, type->name))
			return type;
	lam_cursor_fail(c);
	return NULL;
}

static void take_shape(lam_cursor *c, lam_tensor *t)
{
	uint64_t rank = lam_cbor_take(c, LAM_CBOR_ARRAY);
	if (rank > LAM_MAX_RANK)
		lam_cursor_fail(c);
	for (t->rank = 0; !c->overrun && t->rank < (int)rank; t->rank++)
		t->shape[t->rank] = lam_cbor_take(c, LAM_CBOR_UINT);
}

static bool take_entry(lam_cursor *c, const lam_tensor *dataset, entry *e, lam_err *err)
{
	*e = (entry){ { dataset->name, .file = dataset->file, .offset = dataset->offset },
		      .bytes = bytes_of(dataset) };
	lam_str name = { 0 };
	for (uint64_t pairs = lam_cbor_take(c, LAM_CBOR_MAP); pairs && !c->overrun; pairs--) {
		lam_str key = lam_cbor_take_string(c, LAM_CBOR_TEXT);
		if (lam_str_is(key, "name"))
			name = lam_cbor_take_string(c, LAM_CBOR_TEXT);
		else if (lam_str_is(key, "digest"))
			e->digest = lam_cbor_take_string(c, LAM_CBOR_BYTES);
		else if (lam_str_is(key, "type"))
			e->as.type = take_type(c);
		else if (lam_str_is(key, "shape"))
			take_shape(c, &e->as);
		else if (lam_str_is(key, "panels"))
			e->as.panels = lam_cbor_take(c, LAM_CBOR_BOOL);
		else
			lam_cbor_skip(c);
	}
	if (c->overrun || !lam_str_is(name, dataset->name) ||
	    e->digest.size != sizeof(XXH64_canonical_t) ||
	    !e->as.type != lam_starts_with(dataset->name, LAM_PACKED_PREFIX))
		return lam_fail(err, "the manifest's entry for %s is damaged", dataset->name);
	if (!dataset->data)
		return lam_fail(err, "%s is compressed or in chunks; pack the model again",
				dataset->name);
	if (!e->as.type)
		return true;
	if (!lam_tensor_measure(&e->as, err))
		return lam_fail_within(err, "tensor %s", dataset->name);
	return lam_tensor_size(&e->as) == e->bytes.size ||
	       lam_fail(err, "tensor %s has %zu bytes, but its shape takes %zu", dataset->name,
			e->bytes.size, lam_tensor_size(&e->as));
}

static bool take_contents(lam_cursor *c, const lam_tet *tet, manifest *m, lam_arena *arena,
			  lam_err *err)
{
	m->count = lam_cbor_take(c, LAM_CBOR_ARRAY);
	if (m->entries || m->count >= tet->count)
		return lam_fail(err, "the manifest lists more datasets than there are");
	m->entries = lam_arena_alloc(arena, m->count, sizeof *m->entries);
	for (size_t i = 0; i < m->count; i++)
		if (!take_entry(c, &tet->datasets[i].as, &m->entries[i], err))
			return false;
	return true;
}

static bool parse(const lam_tet *tet, manifest *m, lam_arena *arena, lam_err *err)
{
	*m = (manifest){ 0 };
	uint64_t version = 0;
	lam_cursor c = lam_cursor_on(bytes_of(manifest_of(tet)));
	for (uint64_t pairs = lam_cbor_take(&c, LAM_CBOR_MAP); pairs && !c.overrun; pairs--) {
		lam_str key = lam_cbor_take_string(&c, LAM_CBOR_TEXT);
		if (lam_str_is(key, "version"))
			version = lam_cbor_take(&c, LAM_CBOR_UINT);
		else if (lam_str_is(key, "id"))
			m->id = lam_cbor_take(&c, LAM_CBOR_UINT);
		else if (!lam_str_is(key, "contents") || version != LAM_PACKED_VERSION)
			lam_cbor_skip(&c);
		else if (!take_contents(&c, tet, m, arena, err))
			return false;
	}
	if (version && version != LAM_PACKED_VERSION)
		return lam_fail(err, "is a packed model of version %" PRIu64 "; Lamina reads %d",
				version, LAM_PACKED_VERSION);
	return (m->entries && !c.overrun) || lam_fail(err, "the manifest is damaged");
}

void lam_packed_verify(const lam_tet *tet, bool digests, lam_lines *faults)
{
	lam_err err;
	lam_arena arena = { 0 };
	manifest m;
	bool parsed = parse(tet, &m, &arena, &err);
	if (!parsed)
		lam_lines_add(faults, "%s", err.text);
	for (const entry *e = m.entries; parsed && digests && e < m.entries + m.count; e++)
		if (XXH3_64bits(e->bytes.data, e->bytes.size) !=
		    XXH64_hashFromCanonical((const void *)e->digest.data))
			lam_lines_add(faults,
				      "dataset %s: damaged: its digest in the manifest differs",
				      e->as.name);
	lam_arena_free(&arena);
}

static bool companion(lam_source *source, const char *name, lam_str *out, lam_err *err)
{
	(void)err;
	const manifest *m = source->private;
	for (const entry *e = m->entries; e < m->entries + m->count; e++)
		if (!e->as.type && strcmp(e->as.name + strlen(LAM_PACKED_PREFIX), name) == 0)
			*out = e->bytes;
	return true;
}

bool lam_packed_open(lam_source *source, const lam_tet *tet, lam_err *err)
{
	static const lam_format_row packed = { "packed", .companion = companion };
	manifest *m = source->private = lam_arena_alloc(&source->arena, 1, sizeof *m);
	if (!parse(tet, m, &source->arena, err))
		return lam_fail_within(err, "%s", source->path);
	source->format = &packed;
	source->id = m->id;
	for (const entry *e = m->entries; e < m->entries + m->count; e++)
		if (e->as.type && !lam_source_add(source, e->as, e->as.offset, err))
			return false;

	lam_str metadata = { 0 };
	companion(source, LAM_PACKED_METADATA, &metadata, err);
	return !metadata.data || (source->gguf = lam_gguf_read(metadata, &source->arena, err)) ||
	       lam_fail_within(err, "%s: " LAM_PACKED_METADATA, source->path);
}
