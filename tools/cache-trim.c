/* cache-trim: shows, trims or clears the layer cache. */
#include <inttypes.h>
#include <unistd.h>

#include "base/cli.h"
#include "cache/shelf.h"

int main(int argc, char **argv)
{
	const char *folder;
	uint64_t most = UINT64_MAX;
	bool json = false;
	const lam_opt opts[] = {
		LAM_OPT_SIZE(0, "max", &most,
			     "remove the least recently used entries down to SIZE; 0 clears"),
		LAM_OPT_FLAG('j', "json", &json, "print JSON"),
		LAM_ARG("DIR", &folder, "the folder that layer-run --cache was given"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "show, trim or clear the layer cache", opts);

	lam_err err;
	lam_shelf shelf;
	lam_shelf_usage left;
	if (access(folder, F_OK)) {
		lam_err_set_errno(&err, folder);
		lam_cli_die(&err);
	}
	if (!lam_shelf_start(&shelf, folder, &err) || !lam_shelf_open(&shelf, false, &err) ||
	    !lam_shelf_trim(&shelf, most, &left, &err))
		lam_cli_die(&err);
	uint64_t cap = lam_shelf_cap(&shelf, left.bytes);
	if (json) {
		printf("{\"entries\": %zu, \"bytes\": %" PRIu64 ", \"cap\": %" PRIu64 "}\n",
		       left.entries, left.bytes, cap);
	} else {
		lam_str_print(stdout, lam_str_of(shelf.path));
		printf(": %zu entries, %.1f MiB of at most %.1f MiB\n", left.entries,
		       (double)left.bytes / 0x1p20, (double)cap / 0x1p20);
	}
	lam_shelf_stop(&shelf);
	return lam_cli_finish(LAM_EXIT_OK);
}
