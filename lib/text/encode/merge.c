/* merge.c: a word starts as a piece for each byte or character, and the two neighbours with the
 * lowest rank are joined, leftmost first, until no two can be.
 *
 * A tournament tree over the pieces holds the next merge at its root, so a word of n pieces takes
 * n log n steps, and for the usual five or six the tree is as cheap as a scan. */
#include "text/encode/merge.h"

#include <utf8proc.h>

#include "text/vocab/tables.h"

#define NOTHING UINT64_MAX
enum { PAIR_BITS = 16 };

typedef struct {
	uint32_t start;		 /* in `spelled` */
	uint32_t previous, next; /* indexes of pieces; `next` of the last is an empty piece */
	int32_t id;		 /* LAM_NO_TOKEN for a character that has none */
	int32_t joined;		 /* the token that it would make with the next */
} piece;

/* What two tokens make, remembered because finding out takes several misses of the CPU's cache. */
typedef struct {
	uint64_t key;
	uint32_t rank;
	int32_t id;
} pair;

/* What stands for one byte of a word. */
typedef struct {
	char spelling[4];
	uint32_t size;
	int32_t id, fallback; /* the token so spelled, and the token <0xNN> */
} letter;

struct lam_merger {
	const lam_vocab *vocab;
	letter letters[256];
	lam_pages pairs;

	lam_buffer spelled; /* the word, as the vocabulary spells it */
	piece *pieces;
	uint64_t *tree; /* rank << 32 | piece; leaf i is at count + i, and the root at 1 */
	size_t count, piece_capacity, tree_capacity;
};

static letter letter_of(const lam_vocab *vocab, uint8_t byte)
{
	letter l = byte == ' ' ? (letter){ LAM_METASPACE, 3 } : (letter){ { (char)byte }, 1 };
	if (lam_vocab_has(vocab, LAM_RULE_BYTE_LEVEL))
		l.size = (uint32_t)utf8proc_encode_char((int32_t)lam_byte_letter(byte),
							(uint8_t *)l.spelling);
	l.id = lam_vocab_find(vocab, (lam_str){ l.spelling, l.size });
	l.fallback = LAM_NO_TOKEN;
	return l;
}

lam_merger *lam_merger_open(const lam_vocab *vocab)
{
	lam_merger *m = lam_alloc(1, sizeof *m);
	m->vocab = vocab;
	for (unsigned byte = 0; byte < 256; byte++)
		m->letters[byte] = letter_of(vocab, (uint8_t)byte);
	for (int32_t id = 0; (size_t)id < vocab->count; id++)
		if (vocab->tokens[id].kind == LAM_TOKEN_BYTE && lam_vocab_text(vocab, id).size == 1)
			m->letters[(uint8_t)*lam_vocab_text(vocab, id).data].fallback = id;
	lam_pages_reserve(&m->pairs, sizeof(pair) << PAIR_BITS);
	return m;
}

void lam_merger_close(lam_merger *m)
{
	if (!m)
		return;
	lam_pages_free(&m->pairs);
	free(m->spelled.data);
	free(m->pieces);
	free(m->tree);
	free(m);
}

static lam_str spelling_of(const lam_merger *m, uint32_t first, uint32_t end)
{
	return lam_str_part(lam_buffer_bytes(&m->spelled), m->pieces[first].start,
			    m->pieces[end].start);
}

/* Makes the first pieces. At byte level, `tokenizers` drops a byte that nothing can stand for. */
static void cut_up(lam_merger *m, lam_str word)
{
	const lam_vocab *vocab = m->vocab;
	bool byte_level = lam_vocab_has(vocab, LAM_RULE_BYTE_LEVEL);
	m->pieces = lam_grow(m->pieces, &m->piece_capacity, word.size + 1, sizeof *m->pieces);
	m->spelled.size = 0;
	char *spelled = lam_buffer_room(&m->spelled, 3 * word.size + 1);
	uint32_t count = 0, end = 0;
	for (size_t at = 0, size; at < word.size; at += size) {
		uint8_t byte = (uint8_t)word.data[at];
		int32_t code, id = m->letters[byte].id;
		size = byte_level || byte < 0x80 ? 1 : lam_utf8_next(lam_str_from(word, at), &code);
		if (size > 1)
			id = lam_vocab_find(vocab, lam_str_part(word, at, at + size));
		size = LAM_MAX(size, 1);
		if (id == LAM_NO_TOKEN && byte_level && vocab->rules.unknown == LAM_NO_TOKEN)
			continue;
		m->pieces[count] = (piece){ end, count - 1, count + 1, id };
		count++;
		for (size_t i = 0; i < size; i++) {
			const letter *l = &m->letters[(uint8_t)word.data[at + i]];
			memcpy(spelled + end, l->spelling, sizeof l->spelling);
			end += l->size;
		}
	}
	m->pieces[count] = (piece){ end };
	m->spelled.size = end;
	m->count = count;
}

static pair look_up(const lam_merger *m, uint32_t left, uint32_t right, uint64_t key)
{
	int32_t id = lam_vocab_find(m->vocab, spelling_of(m, left, m->pieces[right].next));
	if (id == LAM_NO_TOKEN)
		return (pair){ key, LAM_NO_MERGE, id };
	return (pair){ key, lam_vocab_rank(m->vocab, id, spelling_of(m, left, right).size), id };
}

/* Works out what a piece makes with the next, and returns its leaf. */
static uint64_t pair_up(lam_merger *m, uint32_t left)
{
	uint32_t right = m->pieces[left].next;
	if (right == m->count)
		return NOTHING;
	int32_t a = m->pieces[left].id, b = m->pieces[right].id;
	uint64_t key = (uint64_t)(a + 1) << 32 | (uint32_t)(b + 1);
	pair *known = (pair *)m->pairs.data + (key * 0x9e3779b97f4a7c15 >> (64 - PAIR_BITS));
	if (known->key != key || a == LAM_NO_TOKEN || b == LAM_NO_TOKEN)
		*known = look_up(m, left, right, key);
	m->pieces[left].joined = known->id;
	return known->rank == LAM_NO_MERGE ? NOTHING : (uint64_t)known->rank << 32 | left;
}

static void set_leaf(lam_merger *m, uint32_t index, uint64_t value)
{
	uint64_t *tree = m->tree;
	for (size_t node = m->count + index; node && tree[node] != value; node /= 2) {
		tree[node] = value;
		value = LAM_MIN(value, tree[node ^ 1]);
	}
}

static void merge_all(lam_merger *m)
{
	uint64_t *tree = m->tree = lam_grow(m->tree, &m->tree_capacity, 2 * m->count, sizeof *tree);
	for (uint32_t i = 0; i < m->count; i++)
		tree[m->count + i] = pair_up(m, i);
	for (size_t node = m->count - 1; node; node--)
		tree[node] = LAM_MIN(tree[2 * node], tree[2 * node + 1]);
	tree[0] = NOTHING;
	while (tree[1] != NOTHING) {
		uint32_t index = (uint32_t)tree[1];
		piece *left = &m->pieces[index];
		set_leaf(m, left->next, NOTHING);
		left->id = left->joined;
		left->next = m->pieces[left->next].next;
		m->pieces[left->next].previous = index;
		if (index)
			set_leaf(m, left->previous, pair_up(m, left->previous));
		set_leaf(m, index, pair_up(m, index));
	}
}

/* A character without a token becomes its bytes' tokens, or else the unknown token. */
static void stand_in(const lam_merger *m, lam_str character, lam_tokens *out)
{
	bool has_bytes = true;
	for (size_t i = 0; i < character.size; i++)
		has_bytes &= m->letters[(uint8_t)character.data[i]].fallback != LAM_NO_TOKEN;
	for (size_t i = 0; has_bytes && i < character.size; i++)
		lam_tokens_add(out, m->letters[(uint8_t)character.data[i]].fallback);
	if (!has_bytes && m->vocab->rules.unknown != LAM_NO_TOKEN)
		lam_tokens_add(out, m->vocab->rules.unknown);
}

void lam_merge_word(lam_merger *m, lam_str word, lam_tokens *out)
{
	cut_up(m, word);
	if (!m->count)
		return;
	int32_t whole = lam_vocab_has(m->vocab, LAM_RULE_WHOLE_WORDS)
				? lam_vocab_find(m->vocab, lam_buffer_bytes(&m->spelled))
				: LAM_NO_TOKEN;
	if (whole != LAM_NO_TOKEN) {
		lam_tokens_add(out, whole);
		return;
	}
	merge_all(m);
	for (uint32_t i = 0; i < m->count; i = m->pieces[i].next)
		if (m->pieces[i].id != LAM_NO_TOKEN)
			lam_tokens_add(out, m->pieces[i].id);
		else
			stand_in(m, spelling_of(m, i, m->pieces[i].next), out);
}
