#include "formats/dump.h"

/* Takes a prefix, at most nine digits and an underscore, and returns the number; or -1. */
static int take_number(const char **text, const char *prefix)
{
	if (!lam_starts_with(*text, prefix))
		return -1;
	const char *digits = *text + strlen(prefix);
	size_t length = strspn(digits, "0123456789");
	if (length == 0 || length > 9 || digits[length] != '_')
		return -1;
	*text = digits + length + 1;
	return (int)strtol(digits, NULL, 10);
}

bool lam_dump_name_parse(const char *text, lam_dump_name *out)
{
	int step = take_number(&text, "step"), layer = take_number(&text, "layer");
	*out = (lam_dump_name){ (size_t)step, layer, .full = text };
	out->order = take_number(&text, "");
	out->label = text;
	return step >= 0 && layer >= 0 && *text;
}

char *lam_dump_name_format(const lam_dump_name *name)
{
	char order[16] = "";
	if (name->order >= 0)
		snprintf(order, sizeof order, "%02d_", name->order);
	return lam_format("step%04zu_layer%03d_%s%s", name->step, name->layer, order, name->label);
}
