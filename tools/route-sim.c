/* route-sim: replays the experts that a run chose through each cache policy. */
#include "base/cli.h"
#include "experts/trace.h"

typedef struct {
	lam_routing trace;
	const lam_rule *rules[LAM_POLICIES + 1]; /* the last is NULL, for the optimum */
	size_t count;
} contest;

static const char *name_of(const lam_rule *rule)
{
	return rule ? rule->name : "optimal";
}

static void print_json(const contest *c, size_t slots, bool with_slots)
{
	putchar('{');
	if (with_slots)
		printf("\"slots\": %zu, ", slots);
	for (size_t i = 0; i < c->count; i++)
		printf("\"%s\": %.9g%s", name_of(c->rules[i]),
		       lam_routing_hit_rate(&c->trace, c->rules[i], slots),
		       i + 1 < c->count ? ", " : "}\n");
}

static void print_heading(const contest *c)
{
	printf("%7s", "slots");
	for (size_t i = 0; i < c->count; i++)
		printf(" %9s", name_of(c->rules[i]));
	putchar('\n');
}

static void print_row(const contest *c, size_t slots)
{
	printf("%7zu", slots);
	for (size_t i = 0; i < c->count; i++)
		printf(" %8.1f%%", 100 * lam_routing_hit_rate(&c->trace, c->rules[i], slots));
	putchar('\n');
}

int main(int argc, char **argv)
{
	const char *path = NULL;
	int64_t slots = 0;
	int policy = -1;
	bool json = false;
	const lam_opt opts[] = {
		LAM_ARG("TRACE", &path, "routes as layer-run --routes writes them, or -"),
		LAM_OPT_INT('n', "slots", "N", &slots, 1, INT32_MAX,
			    "experts that the cache holds (default: 1/16 to 1/2 of them)"),
		LAM_OPT_CHOICE('p', "policy", LAM_POLICY_NAMES "|optimal", &policy,
			       "only this policy, beside the optimum"),
		LAM_OPT_FLAG('j', "json", &json, "print JSON"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "hit rates of expert-cache policies beside the optimum", opts);

	lam_err err;
	contest c = { 0 };
	if (!lam_routing_read(path, &c.trace, &err))
		lam_cli_die(&err);
	for (int id = 0; id < LAM_POLICIES; id++)
		if (policy < 0 || policy == id)
			c.rules[c.count++] = lam_rules[id];
	c.count++;

	if (!json)
		print_heading(&c);
	for (size_t part = slots ? 2 : 16; part >= 2; part /= 2) {
		size_t n = slots ? (size_t)slots
				 : lam_ceil_div(c.trace.layers * c.trace.experts, part);
		if (json)
			print_json(&c, n, !slots);
		else
			print_row(&c, n);
	}
	lam_routing_free(&c.trace);
	return lam_cli_finish(LAM_EXIT_OK);
}
