#include "text/vocab/pre_tokenizers.h"

#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define SPACES "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define GPT4_WORDS(digits)                                                                         \
	CONTRACTION "|" LEAD "\\p{L}+|\\p{N}" digits "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|" SPACES
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define CASED_WORDS(suffix, digits)                                                                \
	LEAD UPPER "*" LOWER "+" suffix "|" LEAD UPPER "+" LOWER "*" suffix "|\\p{N}" digits       \
		   "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|" SPACES

static const lam_pre_tokenizer pre_tokenizers[] = {
	{ { "gpt-2", "phi-2", "granite-docling" }, 0, { LAM_GPT2_WORDS } },
	{ { "mpt", "olmo" }, LAM_RULE_NFC, { LAM_GPT2_WORDS } },
	{ { "starcoder", "refact", "smollm", "codeshell" }, 0, { "\\p{N}", LAM_GPT2_WORDS } },
	{ { "command-r" }, LAM_RULE_NFC, { "\\p{N}", LAM_GPT2_WORDS } },
	{ { "llama-bpe", "llama3", "llama-v3", "falcon3" },
	  LAM_RULE_WHOLE_WORDS | LAM_RULE_ADD_BOS,
	  { GPT4_WORDS("{1,3}") } },
	{ { "dbrx", "smaug-bpe" }, 0, { GPT4_WORDS("{1,3}") } },
	{ { "qwen2", "deepseek-r1-qwen" }, LAM_RULE_NFC, { GPT4_WORDS("") } },
	{ { "stablelm2" }, 0, { GPT4_WORDS("") } },
	{ { "qwen35" },
	  0,
	  { CONTRACTION "|" LEAD
			"[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" SPACES } },
	{ { "tekken", "pixtral" },
	  LAM_RULE_WHOLE_WORDS | LAM_RULE_ADD_BOS,
	  { CASED_WORDS("", "") } },
	{ { "gpt-4o", "llama4" }, 0, { CASED_WORDS(CONTRACTION "?", "{1,3}") } },
	{ { "falcon" }, 0, { "[\\p{P}$+<=>^~|`]+", LAM_GPT2_WORDS, "[0-9]{3}" } },
	{ { "deepseek-coder" },
	  0,
	  { "[\\r\\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", "[\\x{800}-\\x{9fa5}\\x{ac00}-\\x{d7ff}]+",
	    "\\p{N}" } },
	/* What llama.cpp assumes of a file from before there were names. */
	{ { "default", "" }, 0, { "[\\p{P}$+<=>^~|]+", LAM_GPT2_WORDS, "\\p{N}+", "[0-9]{3}" } },
};

const lam_pre_tokenizer *lam_pre_tokenizer_named(lam_str name)
{
	for (size_t i = 0; i < LAM_COUNT(pre_tokenizers); i++)
		for (const char *const *known = pre_tokenizers[i].names; *known; known++)
			if (lam_str_is(name, *known))
				return &pre_tokenizers[i];
	return NULL;
}

bool lam_pattern_is_known(const char *pattern)
{
	for (size_t i = 0; i < LAM_COUNT(pre_tokenizers); i++)
		for (const char *const *known = pre_tokenizers[i].patterns; *known; known++)
			if (strcmp(pattern, *known) == 0)
				return true;
	return false;
}
