/* index.c: from spellings to tokens, and from tokens to the merges that make them.
 *
 * The usual table, from a pair of ids to a rank, takes three lookups a merge to build, which is
 * most of the time that a short prompt takes. Here a merge hangs on its result. Files list merges
 * nearly in the order of their results, so that most need no lookup at all. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "text/vocab/tables.h"

/* Most lookups find nothing. So above its link a bucket has a tag: a bit for each token in its
 * chain, chosen by the hash. That spares most of them the walk, where each step misses the CPU's
 * cache. */
enum { LINK_BITS = 24, LINK_MASK = (1 << LINK_BITS) - 1 };

/* By chance a chain has ten tokens at most. A file made to collide gains only wrong ids. */
enum { LONGEST_CHAIN = 64 };

static uint32_t *bucket_of(const lam_vocab *vocab, lam_str spelling, uint32_t *tag)
{
	uint64_t hash = XXH3_64bits(spelling.data, spelling.size);
	*tag = 1u << LINK_BITS << (hash >> 61);
	return &vocab->buckets[hash & (vocab->bucket_count - 1)];
}

int32_t lam_vocab_find(const lam_vocab *vocab, lam_str spelling)
{
	uint32_t tag, bucket = *bucket_of(vocab, spelling, &tag);
	uint32_t link = bucket & tag ? bucket & LINK_MASK : 0;
	for (size_t step = 0; link && step < LONGEST_CHAIN; step++) {
		if (lam_str_equal(lam_vocab_stored(vocab, link - 1), spelling))
			return (int32_t)link - 1;
		link = vocab->links[link - 1].same_bucket;
	}
	return LAM_NO_TOKEN;
}

uint32_t lam_vocab_rank(const lam_vocab *vocab, int32_t id, size_t left_size)
{
	uint32_t link = vocab->links[id].merges;
	if (lam_vocab_has(vocab, LAM_RULE_BY_SCORE))
		return link;
	for (size_t step = 0; link && step < LAM_MAX_SPELLING; step++) {
		if (vocab->merges[link - 1].left_size == left_size)
			return link - 1;
		link = vocab->merges[link - 1].same_result;
	}
	return LAM_NO_MERGE;
}

static bool is_result(const lam_vocab *vocab, size_t id, lam_str left, lam_str right)
{
	if (id >= vocab->count || vocab->tokens[id].size != left.size + right.size)
		return false;
	lam_str spelling = lam_vocab_stored(vocab, id);
	return lam_str_equal(lam_str_part(spelling, 0, left.size), left) &&
	       lam_str_equal(lam_str_from(spelling, left.size), right);
}

static int32_t result_of(const lam_vocab *vocab, lam_str left, lam_str right)
{
	for (size_t id = vocab->last_result; id < vocab->last_result + 2; id++)
		if (is_result(vocab, id, left, right))
			return (int32_t)id;
	char joined[LAM_MAX_SPELLING];
	if (left.size + right.size > sizeof joined)
		return LAM_NO_TOKEN;
	memcpy(mempcpy(joined, left.data, left.size), right.data, right.size);
	return lam_vocab_find(vocab, (lam_str){ joined, left.size + right.size });
}

bool lam_vocab_add_merge(lam_vocab *vocab, lam_str left, lam_str right, lam_err *err)
{
	if (vocab->merge_count == vocab->merge_room)
		return lam_fail(err, "more than %d merges", LAM_MAX_MERGES);
	lam_merge *merge = &vocab->merges[vocab->merge_count++];
	int32_t id = result_of(vocab, left, right);
	if (id != LAM_NO_TOKEN) {
		*merge = (lam_merge){ vocab->links[id].merges, (uint32_t)left.size };
		vocab->links[id].merges = (uint32_t)vocab->merge_count;
		vocab->last_result = (size_t)id;
	}
	return true;
}

bool lam_vocab_add_merge_line(lam_vocab *vocab, lam_str line, lam_err *err)
{
	const char *space = line.size ? memchr(line.data + 1, ' ', line.size - 1) : NULL;
	if (!space)
		return lam_fail(err, "merge %zu is not two tokens", vocab->merge_count);
	size_t at = (size_t)(space - line.data);
	return lam_vocab_add_merge(vocab, lam_str_part(line, 0, at), lam_str_from(line, at + 1),
				   err);
}

static void note_neighbours(lam_vocab *vocab, lam_str spelling)
{
	size_t row = 0;
	for (size_t at = 0; at < spelling.size;) {
		bool space = lam_str_begins(lam_str_from(spelling, at), LAM_METASPACE);
		uint8_t byte = space ? ' ' : (uint8_t)spelling.data[at];
		if (at)
			vocab->neighbours[row + byte] = true;
		row = 256 * byte;
		at += space ? strlen(LAM_METASPACE) : 1;
	}
}

/* A token takes the place of its double, so that a run of placeholders makes no long chain. */
static void insert(lam_vocab *vocab, size_t id)
{
	lam_str spelling = lam_vocab_stored(vocab, id);
	uint32_t tag, *bucket = bucket_of(vocab, spelling, &tag), link = *bucket & LINK_MASK;
	if (*bucket & tag && lam_str_equal(lam_vocab_stored(vocab, link - 1), spelling))
		link = vocab->links[link - 1].same_bucket;
	vocab->links[id].same_bucket = link;
	*bucket = (*bucket & ~(uint32_t)LINK_MASK) | tag | ((uint32_t)id + 1);
}

/* One mapping holds all the tables, so that huge pages save thousands of faults. */
static void allocate(lam_vocab *vocab)
{
	for (vocab->bucket_count = 2; vocab->bucket_count < vocab->count;)
		vocab->bucket_count *= 2;
	vocab->merge_room = LAM_MIN(vocab->merge_room, LAM_MAX_MERGES);
	size_t size = LAM_NEIGHBOURS + vocab->bucket_count * sizeof *vocab->buckets +
		      vocab->count * sizeof *vocab->links +
		      vocab->merge_room * sizeof *vocab->merges;
	vocab->neighbours = lam_pages_reserve(&vocab->index_pages, size);
	vocab->buckets = (uint32_t *)(vocab->neighbours + LAM_NEIGHBOURS);
	vocab->links = (lam_token_links *)(vocab->buckets + vocab->bucket_count);
	vocab->merges = (lam_merge *)(vocab->links + vocab->count);
}

/* For an index that came in an image. Links lead to earlier items only, so every chain ends. */
static bool is_sound(const lam_vocab *vocab)
{
	size_t most = lam_vocab_has(vocab, LAM_RULE_BY_SCORE) ? UINT32_MAX : vocab->merge_count;
	bool sound = __builtin_popcountll(vocab->bucket_count) == 1;
	for (size_t i = 0; i < vocab->bucket_count; i++)
		sound &= (vocab->buckets[i] & LINK_MASK) <= vocab->count;
	for (size_t i = 0; i < vocab->count; i++)
		sound &= (vocab->links[i].same_bucket <= i) & (vocab->links[i].merges <= most);
	for (size_t i = 0; i < vocab->merge_count; i++)
		sound &= vocab->merges[i].same_result <= i;
	return sound;
}

bool lam_vocab_index(lam_vocab *vocab, lam_err *err)
{
	if (vocab->buckets)
		return is_sound(vocab) || lam_fail(err, "%s: " LAM_VOCAB_COMPANION ": is damaged",
						   vocab->source->path);
	allocate(vocab);
	for (size_t id = 0; id < vocab->count; id++) {
		/* Leaving control tokens out means that no text can be merged into one. */
		if (vocab->tokens[id].kind != LAM_TOKEN_NORMAL &&
		    vocab->tokens[id].kind != LAM_TOKEN_ADDED)
			continue;
		insert(vocab, id);
		if (!lam_vocab_has(vocab, LAM_RULE_BYTE_LEVEL))
			note_neighbours(vocab, lam_vocab_stored(vocab, id));
	}
	return vocab->read_merges(vocab, err) || lam_fail_within(err, "%s", vocab->source->path);
}
