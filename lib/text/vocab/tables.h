/* tables.h: the inside of a vocabulary, for its loaders and the encoder.
 *
 * Every process of a pipeline opens the vocabulary, so opening does next to nothing: a token is
 * eight bytes that point at its spelling, which stays as the file has it ("Ġthe", "▁the"). The
 * encoder spells its words the same way, and only the tokens that are printed are ever decoded.
 *
 * All tables are flat and hold indexes, not pointers, so a packed model stores them as they are.
 * A change to any layout or number on this page needs a new version in image.c. */
#pragma once

#include "base/buffer.h"
#include "base/utf8.h"
#include "text/vocab.h"

enum {
	LAM_MAX_TOKENS = 1 << 21,
	LAM_MAX_MERGES = 1 << 22,
	LAM_MAX_SPELLING = 1 << 12, /* bytes */
	LAM_MAX_SPLITS = 6,
	LAM_NEIGHBOURS = 256 * 256,
};

#define LAM_METASPACE "▁" /* how SentencePiece spells a space */

typedef enum {
	LAM_TOKEN_UNUSED,
	LAM_TOKEN_NORMAL,
	LAM_TOKEN_BYTE,	   /* <0x0A>: stands in for a character that has no token */
	LAM_TOKEN_ADDED,   /* found in any text before that is split, and spelled plainly */
	LAM_TOKEN_CONTROL, /* the same, but only in text that is trusted */
} lam_token_kind;

enum {
	LAM_TOKEN_ENDS = 1 << 0,
	LAM_TOKEN_AFTER_NORMALIZING = 1 << 1, /* is looked for only then */
	LAM_TOKEN_EATS_LEFT = 1 << 2,	      /* swallows the white space beside it */
	LAM_TOKEN_EATS_RIGHT = 1 << 3,
};

typedef struct {
	uint32_t start; /* in `spellings` */
	uint16_t size;
	uint8_t kind, flags;
} lam_token;

enum {
	LAM_RULE_BYTE_LEVEL = 1 << 0,  /* bytes are spelled in GPT-2's alphabet */
	LAM_RULE_BY_SCORE = 1 << 1,    /* no list of merges: any two pieces of a token join */
	LAM_RULE_WHOLE_WORDS = 1 << 2, /* a word that is a token needs no merges */
	LAM_RULE_NFC = 1 << 3,
	LAM_RULE_NFKC = 1 << 4,
	LAM_RULE_ADD_SPACE = 1 << 5,	    /* before each stretch of text between markers */
	LAM_RULE_ENSURE_SPACE = 1 << 6,	    /* the same, unless there is one */
	LAM_RULE_SPACE_FIRST_ONLY = 1 << 7, /* either, but only at the very start */
	LAM_RULE_ADD_BOS = 1 << 8,
	LAM_RULE_ADD_EOS = 1 << 9,
	LAM_RULE_FUSE_UNKNOWN = 1 << 10, /* a run of unknown characters is one token */
};

/* One pass of the pre-tokenizer. Each match is a word, and so is each gap between two. */
typedef struct {
	char pattern[1023]; /* in Oniguruma's syntax, as tokenizer.json has it */
	uint8_t drops_gaps;
} lam_split;

typedef struct {
	uint32_t flags;
	int32_t bos, eos, unknown; /* or LAM_NO_TOKEN */
	uint32_t split_count;
	lam_split splits[LAM_MAX_SPLITS];
} lam_token_rules;

/* The index is made of chains, newest first. A link is an index plus one, and 0 ends a chain. */
typedef struct {
	uint32_t same_bucket; /* the next token */
	uint32_t merges;      /* that give this token; with LAM_RULE_BY_SCORE, its rank instead */
} lam_token_links;

typedef struct {
	uint32_t same_result; /* the next merge */
	uint32_t left_size;
} lam_merge; /* its index is its rank */

struct lam_vocab {
	lam_source *source;
	lam_token_rules rules;
	lam_str spellings, chat_template;
	lam_token *tokens;
	size_t count;

	/* The index, which lam_vocab_index builds with the loader's help. */
	uint32_t *buckets;
	lam_token_links *links;
	lam_merge *merges;
	size_t bucket_count, merge_count;
	uint8_t *neighbours; /* [256][256]: whether two bytes meet in a token; not at byte level */
	bool (*read_merges)(lam_vocab *vocab, lam_err *err);
	lam_str merges_json;
	size_t merge_room; /* set by the loader: there are no more merges than this */
	size_t last_result;

	/* Owners. */
	lam_pages token_pages, index_pages, texts;
	lam_buffer copied_spellings, image;
	lam_arena arena;
};

static inline bool lam_vocab_has(const lam_vocab *vocab, uint32_t rule)
{
	return vocab->rules.flags & rule;
}

static inline bool lam_vocab_holds(const lam_vocab *vocab, int32_t id)
{
	return id >= 0 && (size_t)id < vocab->count;
}

static inline lam_str lam_vocab_stored(const lam_vocab *vocab, size_t id)
{
	return (lam_str){ vocab->spellings.data + vocab->tokens[id].start, vocab->tokens[id].size };
}

/* GPT-2's alphabet gives every byte a printable character: its own, or one from U+0100 on. */
static inline unsigned lam_byte_letter(unsigned byte)
{
	return byte <= ' '		    ? byte + 0x100
	       : byte >= 127 && byte <= 160 ? byte + 0xa2
	       : byte == 173		    ? 0x143
					    : byte;
}

/* The loaders. Only the second's messages name the source, since it reads several files. */
bool lam_vocab_from_gguf(lam_vocab *vocab, lam_err *err);
bool lam_vocab_from_json(lam_vocab *vocab, lam_str json, lam_err *err);
bool lam_vocab_from_image(lam_vocab *vocab, lam_str image, lam_err *err);

/* For loaders. lam_vocab_grow adds unused tokens until there are `count`. */
bool lam_vocab_grow(lam_vocab *vocab, size_t count, lam_err *err);
bool lam_vocab_add_split(lam_vocab *vocab, const char *pattern, bool drops_gaps, lam_err *err);
void lam_vocab_mark_end(lam_vocab *vocab, int32_t id); /* takes any id */

/* Builds the index, unless it is there. */
bool lam_vocab_index(lam_vocab *vocab, lam_err *err);

/* For read_merges, in the order of their rank. A line is "left right". */
bool lam_vocab_add_merge(lam_vocab *vocab, lam_str left, lam_str right, lam_err *err);
bool lam_vocab_add_merge_line(lam_vocab *vocab, lam_str line, lam_err *err);

/* The normal or added token with this spelling, or LAM_NO_TOKEN. */
int32_t lam_vocab_find(const lam_vocab *vocab, lam_str spelling);

/* The rank of the merge that makes a token from its first `left_size` bytes and the rest. */
#define LAM_NO_MERGE UINT32_MAX
uint32_t lam_vocab_rank(const lam_vocab *vocab, int32_t id, size_t left_size);

/* GPT-2's pattern, which tokenizer.json implies and does not spell out. */
#define LAM_GPT2_WORDS                                                                             \
	"'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"
