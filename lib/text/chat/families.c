/* families.c: the table of chat families. Where several rows fit a template, the first counts. */
#include "text/chat/family.h"

#define THOUGHTS_END "</think>"

static lam_str after_thoughts(lam_str reply)
{
	for (lam_str rest = reply; lam_str_cut(&rest, THOUGHTS_END), rest.data;)
		reply = rest;
	return reply;
}

static void drop_deepseek_thoughts(lam_str reply, lam_buffer *out)
{
	lam_buffer_add(out, after_thoughts(reply));
}

static void drop_qwen_thoughts(lam_str reply, lam_buffer *out)
{
	lam_str answer = after_thoughts(reply);
	while (answer.size < reply.size && lam_str_begins(answer, "\n"))
		answer = lam_str_from(answer, 1);
	lam_buffer_add(out, answer);
}

static void drop_gemma_thoughts(lam_str reply, lam_buffer *out)
{
	while (reply.data) {
		lam_str part = lam_str_cut(&reply, "<channel|>");
		lam_buffer_add(out, lam_str_cut(&part, "<|channel>"));
	}
}

/* clang-format off */
/* NOLINTBEGIN(bugprone-suspicious-missing-comma) */
#define TURNS(before, after, assistant) \
	{ before "system" after, before "user" after, before assistant after }

#define CHATML		TURNS("<|im_start|>", "\n{}<|im_end|>\n", "assistant")
#define CHATML_REPLY	"<|im_start|>assistant\n"
#define CHATML_SIGN	CHATML_REPLY "'", "!trim", "!think", "!<functions>", "!vision", \
			"!system_message = '"
#define QWEN3_SIGNS	"last_query_index", "split('</think>')", "!trim", "!bos_token", "!endgeneration"

#define LLAMA3		TURNS("<|start_header_id|>", "<|end_header_id|>\n\n{}<|eot_id|>", "assistant")
#define LLAMA3_REPLY	"<|start_header_id|>assistant<|end_header_id|>\n\n"
#define LLAMA3_DATE(date) \
	.default_system = "", .preamble = "Cutting Knowledge Date: December 2023\nToday Date: " date "\n\n"

#define GRANITE		TURNS("<|start_of_role|>", "<|end_of_role|>{}<|end_of_text|>\n", "assistant")
#define GRANITE_REPLY	"<|start_of_role|>assistant<|end_of_role|>"
#define GRANITE_SYSTEM(gap) \
	"Knowledge Cutoff Date: April 2024." gap "Today's Date: {%B %d, %Y}." gap \
	"You are Granite, developed by IBM. You are a helpful AI assistant."
#define GRANITE4_SYSTEM \
	"You are a helpful assistant. Please ensure responses are professional, accurate, and safe."

#define GEMMA_TURNS	"<start_of_turn>user\n{}<end_of_turn>\n", "<start_of_turn>model\n{}<end_of_turn>\n"
#define GEMMA_REPLY	"<start_of_turn>model\n"
#define GEMMA_FLAGS	(LAM_CHAT_TRIMS_USER | LAM_CHAT_TRIMS_ASSISTANT | LAM_CHAT_ALTERNATES)
#define GEMMA4		TURNS("<|turn>", "\n{}<turn|>\n", "model")
#define GEMMA4_RULES	LAM_CHAT_TRIMS | LAM_CHAT_SINGLE_REPLIES, .drop_thoughts = drop_gemma_thoughts

#define TULU		{ "<|system|>\n{}\n", "<|user|>\n{}\n", "<|assistant|>\n{}{eos}\n" }
#define TULU_SIGNS	"'<|system|>\n' + message['content']", "message['content'] + eos_token", \
			"!<|end|>", "!{{ eos_token }}{% for"

#define DEEPSEEK	{ "{}", "<｜User｜>{}", "<｜Assistant｜>{}<｜end▁of▁sentence｜>" }
#define DEEPSEEK_SIGNS	"'<｜User｜>' + message['content']", "split('</think>')", "!thinking", \
			"!'<｜User｜>' + message['content'] + '<｜end"
#define DEEPSEEK_RULES	LAM_CHAT_ALTERNATES, .drop_thoughts = drop_deepseek_thoughts

const lam_chat_family lam_chat_families[] = {
	{ "qwen3", { CHATML_REPLY "'", QWEN3_SIGNS },
	  "", CHATML, CHATML_REPLY, .drop_thoughts = drop_qwen_thoughts },
	{ "qwen3-thinking", { CHATML_REPLY "<think>\n'", QWEN3_SIGNS },
	  "", CHATML, CHATML_REPLY "<think>\n", .drop_thoughts = drop_qwen_thoughts },
	{ "qwen3-nothink", { NULL }, /* what enable_thinking=False gives */
	  "", CHATML, CHATML_REPLY "<think>\n\n</think>\n\n", .drop_thoughts = drop_qwen_thoughts },
	{ "chatml-bos", { CHATML_SIGN, "bos_token" },
	  "{bos}", CHATML, CHATML_REPLY, LAM_CHAT_OWN_DEFAULT },
	{ "chatml", { CHATML_SIGN },
	  "", CHATML, CHATML_REPLY, LAM_CHAT_OWN_DEFAULT },
	{ "qwen3-coder", { CHATML_REPLY "'", "You are Qwen", "<function=", "!think" },
	  "", CHATML, CHATML_REPLY },

	{ "llama3.2", { LLAMA3_REPLY, "Today Date: ", "strftime_now('%d %b %Y')" },
	  "{bos}", LLAMA3, LLAMA3_REPLY, LAM_CHAT_TRIMS, LLAMA3_DATE("{%d %b %Y}") },
	{ "llama3.1", { LLAMA3_REPLY, "Today Date: ", "'26 Jul 2024'" },
	  "{bos}", LLAMA3, LLAMA3_REPLY, LAM_CHAT_TRIMS, LLAMA3_DATE("26 Jul 2024") },
	{ "llama3", { LLAMA3_REPLY, "trim + '<|eot_id|>'", "bos_token", "!system" },
	  "{bos}", LLAMA3, LLAMA3_REPLY, LAM_CHAT_TRIMS },
	{ "llama2", { "<<SYS>>", "bos_token + '[INST] ' + content.strip()", "!true == true" },
	  "", { "<<SYS>>\n{}\n<</SYS>>\n\n", "{bos}[INST] {} [/INST]", " {} {eos}" }, "",
	  LAM_CHAT_TRIMS_USER | LAM_CHAT_TRIMS_ASSISTANT | LAM_CHAT_ALTERNATES |
		  LAM_CHAT_SYSTEM_IN_FIRST | LAM_CHAT_TRIMS_JOINED },

	{ "mistral-v1", { "' [INST] ' + system_message + '\n\n'", "loop.first and system_message" },
	  "{bos}", { "{}\n\n", " [INST] {} [/INST]", " {}{eos}" }, "",
	  LAM_CHAT_ALTERNATES | LAM_CHAT_SYSTEM_IN_FIRST },
	{ "mistral-v3", { "'[INST] ' + system_message + '\n\n'", "loop.last and system_message", "|trim + eos_token" },
	  "{bos}", { "{}\n\n", "[INST] {}[/INST]", " {}{eos}" }, "",
	  LAM_CHAT_TRIMS_ASSISTANT | LAM_CHAT_ALTERNATES | LAM_CHAT_SYSTEM_IN_LAST },
	{ "mistral-nemo", { "'[INST]' + system_message + '\n\n'", "loop.last and system_message" },
	  "{bos}", { "{}\n\n", "[INST]{}[/INST]", "{}{eos}" }, "",
	  LAM_CHAT_ALTERNATES | LAM_CHAT_SYSTEM_IN_LAST },
	{ "mistral-v7", { "'[SYSTEM_PROMPT] ' + message['content']", "' ' + message['content'] + eos_token" },
	  "{bos}", { "[SYSTEM_PROMPT] {}[/SYSTEM_PROMPT]", "[INST] {}[/INST]", " {}{eos}" }, "" },
	{ "mistral-v0.1", { "'[INST] ' + message['content'] + ' [/INST]'", "{{ message['content'] + eos_token + ' '", "!system" },
	  "{bos}", { NULL, "[INST] {} [/INST]", "{}{eos} " }, "", LAM_CHAT_ALTERNATES },
	{ "mistral-v0.2", { "'[INST] ' + message['content'] + ' [/INST]'", "{{ message['content'] + eos_token", "!system" },
	  "{bos}", { NULL, "[INST] {} [/INST]", "{}{eos}" }, "", LAM_CHAT_ALTERNATES },

	{ "zephyr", { "'<|user|>\n' + message['content'] + eos_token", "!bos_token" },
	  "", TURNS("<|", "|>\n{}{eos}\n", "assistant"), "<|assistant|>\n" },
	{ "olmoe", { TULU_SIGNS, "bos_token", "!'<|user|>\n' + message['content'] + eos_token" },
	  "{bos}", TULU, "<|assistant|>\n" },
	{ "tulu", { TULU_SIGNS, "!bos_token" },
	  "", TULU, "<|assistant|>\n" },

	{ "granite3.1", { "<|start_of_role|>", "April 2024.\nToday's Date: " },
	  "", GRANITE, GRANITE_REPLY, .default_system = GRANITE_SYSTEM("\n") },
	{ "granite3.3", { "<|start_of_role|>", "April 2024. Today's Date: " },
	  "", GRANITE, GRANITE_REPLY, .default_system = GRANITE_SYSTEM(" ") },
	{ "granite4", { GRANITE_REPLY, GRANITE4_SYSTEM },
	  "", GRANITE, GRANITE_REPLY, .default_system = GRANITE4_SYSTEM },
	{ "granite", { GRANITE_REPLY, "!Date", "!think" },
	  "", GRANITE, GRANITE_REPLY },

	{ "gemma3", { GEMMA_REPLY, "first_user_prefix" },
	  "{bos}", { "{}\n\n", GEMMA_TURNS }, GEMMA_REPLY, GEMMA_FLAGS | LAM_CHAT_SYSTEM_IN_FIRST },
	{ "gemma2", { GEMMA_REPLY, "System role not supported", "bos_token" },
	  "{bos}", { NULL, GEMMA_TURNS }, GEMMA_REPLY, GEMMA_FLAGS },
	{ "gemma4-large", { "'<|turn>model\n'", "'<|channel>thought\n<channel|>'" },
	  "{bos}", GEMMA4, "<|turn>model\n<|channel>thought\n<channel|>", GEMMA4_RULES },
	{ "gemma4", { "'<|turn>model\n'", "strip_thinking" },
	  "{bos}", GEMMA4, "<|turn>model\n", GEMMA4_RULES },

	{ "deepseek-r1", { DEEPSEEK_SIGNS, "'<｜Assistant｜><think>\n'" },
	  "{bos}", DEEPSEEK, "<｜Assistant｜><think>\n", DEEPSEEK_RULES },
	{ "deepseek", { DEEPSEEK_SIGNS, "!<think>" },
	  "{bos}", DEEPSEEK, "<｜Assistant｜>", DEEPSEEK_RULES },
	{ NULL },
};
/* NOLINTEND(bugprone-suspicious-missing-comma) */
/* clang-format on */
