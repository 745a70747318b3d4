/* image.c: a vocabulary and its index as one run of bytes, for a packed model to carry.
 *
 * A header, and then the tables of tables.h, each padded to 8 bytes. They are used in place, after
 * one pass that checks every index, so that nothing else need distrust them. */
#include "text/vocab/tables.h"

#define MAGIC "LAMVOCAB"
enum { VERSION = 1, ALIGNMENT = 8 };

typedef struct {
	char magic[8];
	uint32_t version;
	uint32_t tokens, buckets, merges, spellings, chat_template; /* counts */
	lam_token_rules rules;
} header;

_Static_assert(sizeof(header) == 6196 && sizeof(lam_token) == 8, "version 1's layout");

static void put(lam_buffer *image, const void *items, size_t count, size_t size)
{
	static const char padding[ALIGNMENT];
	lam_buffer_add(image, (lam_str){ items, count * size });
	lam_buffer_add(image, (lam_str){ padding, -image->size % ALIGNMENT });
}

bool lam_vocab_image(lam_vocab *vocab, lam_str *image, lam_err *err)
{
	if (!lam_vocab_index(vocab, err))
		return false;
	header head = {
		.version = VERSION,
		.tokens = (uint32_t)vocab->count,
		.buckets = (uint32_t)vocab->bucket_count,
		.merges = (uint32_t)vocab->merge_count,
		.spellings = (uint32_t)vocab->spellings.size,
		.chat_template = (uint32_t)vocab->chat_template.size,
		.rules = vocab->rules,
	};
	memcpy(head.magic, MAGIC, sizeof head.magic);
	lam_buffer *out = &vocab->image;
	out->size = 0;
	put(out, &head, 1, sizeof head);
	put(out, vocab->tokens, head.tokens, sizeof *vocab->tokens);
	put(out, vocab->links, head.tokens, sizeof *vocab->links);
	put(out, vocab->buckets, head.buckets, sizeof *vocab->buckets);
	put(out, vocab->merges, head.merges, sizeof *vocab->merges);
	put(out, vocab->neighbours, LAM_NEIGHBOURS, 1);
	put(out, vocab->spellings.data, head.spellings, 1);
	put(out, vocab->chat_template.data, head.chat_template, 1);
	*image = lam_buffer_bytes(out);
	return true;
}

/* Takes a table off the front. Once one does not fit, it and all later ones are NULL. */
static void *take(lam_str *rest, size_t count, size_t size)
{
	size_t bytes = lam_round_up(count * size, ALIGNMENT);
	const char *table = bytes <= rest->size ? rest->data : NULL;
	*rest = table ? lam_str_from(*rest, bytes) : (lam_str){ 0 };
	return (void *)table;
}

static bool rules_are_sound(const lam_vocab *vocab)
{
	const lam_token_rules *rules = &vocab->rules;
	bool sound = rules->split_count <= LAM_MAX_SPLITS;
	for (size_t i = 0; i < LAM_MAX_SPLITS; i++)
		sound &= !rules->splits[i].pattern[sizeof rules->splits[i].pattern - 1];
	const int32_t ids[] = { rules->bos, rules->eos, rules->unknown };
	for (size_t i = 0; i < LAM_COUNT(ids); i++)
		sound &= ids[i] == LAM_NO_TOKEN || lam_vocab_holds(vocab, ids[i]);
	return sound;
}

static bool tokens_are_sound(const lam_vocab *vocab)
{
	bool sound = vocab->count <= LAM_MAX_TOKENS;
	for (const lam_token *t = vocab->tokens; t < vocab->tokens + vocab->count; t++)
		sound &= ((size_t)t->start + t->size <= vocab->spellings.size) &
			 (t->size <= LAM_MAX_SPELLING) & (t->kind <= LAM_TOKEN_CONTROL);
	return sound;
}

bool lam_vocab_from_image(lam_vocab *vocab, lam_str image, lam_err *err)
{
	if ((uintptr_t)image.data % ALIGNMENT)
		image.data = memcpy(lam_arena_alloc(&vocab->arena, image.size, 1), image.data,
				    image.size);
	const header *head = take(&image, 1, sizeof *head);
	if (!head || memcmp(head->magic, MAGIC, sizeof head->magic) != 0)
		return lam_fail(err, "is not a packed vocabulary");
	if (head->version != VERSION)
		return lam_fail(err, "has version %u, and this release reads only %d",
				head->version, VERSION);
	vocab->rules = head->rules;
	vocab->count = head->tokens;
	vocab->bucket_count = head->buckets;
	vocab->merge_count = head->merges;
	vocab->tokens = take(&image, head->tokens, sizeof *vocab->tokens);
	vocab->links = take(&image, head->tokens, sizeof *vocab->links);
	vocab->buckets = take(&image, head->buckets, sizeof *vocab->buckets);
	vocab->merges = take(&image, head->merges, sizeof *vocab->merges);
	vocab->neighbours = take(&image, LAM_NEIGHBOURS, 1);
	vocab->spellings = (lam_str){ take(&image, head->spellings, 1), head->spellings };
	vocab->chat_template =
		(lam_str){ take(&image, head->chat_template, 1), head->chat_template };
	if (!image.data)
		return lam_fail(err, "is cut short");
	return (rules_are_sound(vocab) && tokens_are_sound(vocab)) || lam_fail(err, "is damaged");
}
