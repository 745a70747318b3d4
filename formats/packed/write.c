/* write.c: a packed model's datasets, and the manifest that follows them. */
#include <xxhash.h>

#include "base/cli.h"
#include "formats/cbor.h"
#include "formats/packed.h"

enum { PAGE = 4096 };

struct lam_packed_writer {
	const lam_packed_model *model;
	lam_arena arena;
	lam_tet_writer *tet;
	lam_tet_dataset *sets;
	XXH64_canonical_t *digests;
	size_t count;	    /* of datasets before the manifest */
	size_t set, filled; /* the one being written, and its bytes so far */
	XXH3_state_t *hash;
};

static lam_tet_dataset opaque(const char *name, size_t size)
{
	return (lam_tet_dataset){ { name, &lam_types[LAM_U8], 1, { size }, size },
				  .alignment = PAGE };
}

/* Other readers of .tet see a tensor as what it is, wherever the format can say so. */
static lam_tet_dataset dataset_of(const lam_tensor *t)
{
	bool plain = !t->panels && t->type->block == 1 && lam_tet_widen(t->type) == t->type;
	return plain ? (lam_tet_dataset){ *t, .alignment = PAGE }
		     : opaque(t->name, lam_tensor_size(t));
}

static void put_description(lam_buffer *out, const lam_tensor *t)
{
	lam_cbor_put_text(out, "type");
	lam_cbor_put_text(out, t->type->name);
	lam_cbor_put_pair(out, "shape", LAM_CBOR_ARRAY, (uint64_t)t->rank);
	for (int axis = 0; axis < t->rank; axis++)
		lam_cbor_put(out, LAM_CBOR_UINT, t->shape[axis]);
	lam_cbor_put_pair(out, "panels", LAM_CBOR_BOOL, t->panels);
}

/* Its size does not depend on the digests, so it can be declared before they are known. */
static lam_buffer make_manifest(const lam_packed_writer *w)
{
	lam_buffer out = { 0 };
	lam_cbor_put(&out, LAM_CBOR_MAP, 3);
	lam_cbor_put_pair(&out, "version", LAM_CBOR_UINT, LAM_PACKED_VERSION);
	lam_cbor_put_pair(&out, "id", LAM_CBOR_UINT, w->model->id);
	lam_cbor_put_pair(&out, "contents", LAM_CBOR_ARRAY, w->count);
	for (size_t i = 0; i < w->count; i++) {
		lam_cbor_put(&out, LAM_CBOR_MAP, i < w->model->count ? 5 : 2);
		lam_cbor_put_text(&out, "name");
		lam_cbor_put_text(&out, w->sets[i].as.name);
		lam_cbor_put_text(&out, "digest");
		lam_cbor_put_string(&out, LAM_CBOR_BYTES,
				    (lam_str){ (const char *)&w->digests[i], sizeof *w->digests });
		if (i < w->model->count)
			put_description(&out, &w->model->tensors[i]);
	}
	return out;
}

static bool declare(lam_packed_writer *w, lam_err *err)
{
	lam_tet_dataset *set = w->sets;
	for (const lam_tensor *t = w->model->tensors; t < w->model->tensors + w->model->count;
	     t++) {
		if (lam_starts_with(t->name, LAM_PACKED_PREFIX))
			return lam_fail(err, "tensor %s: packed models reserve such names",
					t->name);
		*set++ = dataset_of(t);
	}
	for (size_t i = 0; i < w->model->companion_count; i++) {
		const lam_companion *file = &w->model->companions[i];
		*set++ = opaque(lam_arena_format(&w->arena, LAM_PACKED_PREFIX "%s", file->name),
				file->bytes.size);
	}
	lam_buffer manifest = make_manifest(w);
	*set = opaque(LAM_PACKED_MANIFEST, manifest.size);
	free(manifest.data);
	return true;
}

lam_packed_writer *lam_packed_writer_open(const char *path, const lam_packed_model *model,
					  lam_err *err)
{
	lam_packed_writer *w = lam_alloc(1, sizeof *w);
	w->model = model;
	w->count = model->count + model->companion_count;
	w->sets = lam_arena_alloc(&w->arena, w->count + 1, sizeof *w->sets);
	w->digests = lam_arena_alloc(&w->arena, w->count, sizeof *w->digests);
	if (XXH3_64bits_reset(w->hash = XXH3_createState()) != XXH_OK)
		lam_cli_out_of_memory();
	if (declare(w, err) && (w->tet = lam_tet_writer_open(path, w->sets, w->count + 1, err)))
		return w;
	lam_packed_writer_close(w);
	return NULL;
}

bool lam_packed_write(lam_packed_writer *w, const void *bytes, size_t size, lam_err *err)
{
	XXH3_64bits_update(w->hash, bytes, size);
	if ((w->filled += size) == lam_tensor_size(&w->sets[w->set].as)) {
		XXH64_canonicalFromHash(&w->digests[w->set++], XXH3_64bits_digest(w->hash));
		XXH3_64bits_reset(w->hash);
		w->filled = 0;
	}
	return lam_tet_write(w->tet, bytes, size, err);
}

bool lam_packed_commit(lam_packed_writer *w, lam_err *err)
{
	for (size_t i = 0; i < w->model->companion_count; i++) {
		lam_str bytes = w->model->companions[i].bytes;
		if (!lam_packed_write(w, bytes.data, bytes.size, err))
			return false;
	}
	lam_buffer manifest = make_manifest(w);
	bool ok = lam_tet_write(w->tet, manifest.data, manifest.size, err);
	free(manifest.data);
	return ok && lam_tet_commit(w->tet, err);
}

void lam_packed_writer_close(lam_packed_writer *w)
{
	if (!w)
		return;
	lam_tet_writer_close(w->tet);
	XXH3_freeState(w->hash);
	lam_arena_free(&w->arena);
	free(w);
}
