/* messages.c: a conversation as a list, and as JSON. */
#include "formats/json.h"
#include "text/chat.h"

void lam_chat_add(lam_chat *chat, lam_role role, lam_str text)
{
	text.data = memcpy(lam_arena_alloc(&chat->texts, text.size, 1), text.data, text.size);
	chat->messages =
		lam_grow(chat->messages, &chat->capacity, chat->count + 1, sizeof(lam_message));
	chat->messages[chat->count++] = (lam_message){ role, text };
}

void lam_chat_free(lam_chat *chat)
{
	free(chat->messages);
	lam_arena_free(&chat->texts);
}

static bool read_message(const json_t *object, lam_message *message, lam_err *err)
{
	static const char *const roles[LAM_ROLES] = { "system", "user", "assistant" };
	const char *role = json_string_value(json_object_get(object, "role"));
	const json_t *content = json_object_get(object, "content");
	if (json_array_size(json_object_get(object, "tool_calls")))
		return lam_fail(err, "tool_calls are not supported");
	if (!role || !json_is_string(content))
		return lam_fail(err, "needs a \"role\" and a \"content\", both strings");
	for (lam_role known = 0; known < LAM_ROLES; known++)
		if (strcasecmp(role, roles[known]) == 0) {
			*message = (lam_message){ known, lam_json_bytes(content) };
			return true;
		}
	return lam_fail(err, "the role \"%.80s\" is not system, user or assistant", role);
}

static bool read_messages(lam_chat *chat, const json_t *list, lam_err *err)
{
	if (!json_is_array(list))
		return lam_fail(err, "is not a list of messages, such as "
				     "[{\"role\": \"user\", \"content\": \"Hello\"}]");
	for (size_t i = 0; i < json_array_size(list); i++) {
		lam_message message;
		if (!read_message(json_array_get(list, i), &message, err))
			return lam_fail_within(err, "message %zu", i + 1);
		if (i > 0 || message.role != LAM_SYSTEM || !chat->count)
			lam_chat_add(chat, message.role, message.text);
	}
	return true;
}

bool lam_chat_parse(lam_chat *chat, lam_str json, const char *name, lam_err *err)
{
	json_t *root = lam_json_parse(json, name, err);
	if (!root)
		return false;
	bool ok = read_messages(
		chat, json_is_object(root) ? json_object_get(root, "messages") : root, err);
	if (ok && json_array_size(json_object_get(root, "tools")))
		ok = lam_fail(err, "tools are not supported");
	json_decref(root);
	return ok || lam_fail_within(err, "%s", name);
}
