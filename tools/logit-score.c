/* logit-score: the perplexity of a stream of logits, and how far it lies from a reference. */
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/cli.h"
#include "formats/json.h"
#include "text/score.h"

/* Each figure goes into the object, or if there is none onto standard output. */
static void put(json_t *json, const char *key, const char *title, lam_estimate figure)
{
	if (json) {
		char error_key[64];
		snprintf(error_key, sizeof error_key, "%s_error", key);
		json_object_set_new(json, key, lam_json_real(figure.mean));
		json_object_set_new(json, error_key, lam_json_real(figure.error));
	} else if (isnan(figure.error)) {
		printf("%-22s%.6g\n", title, figure.mean);
	} else {
		printf("%-22s%.6g +/- %.3g\n", title, figure.mean, figure.error);
	}
}

static void put_percentiles(json_t *json, const lam_score *score)
{
	json_t *table = json_object();
	for (int i = 0; i < LAM_PERCENTILES; i++) {
		char key[16];
		snprintf(key, sizeof key, "%g", lam_percentiles[i]);
		json_object_set_new(table, key, lam_json_real(score->percentiles[i]));
		if (!json)
			printf("  percentile %-9s%.6g\n", key, score->percentiles[i]);
	}
	json_object_set_new(json, "kl_percentiles", table);
}

static void report(json_t *json, const lam_scored *streams, int count, const lam_score *score)
{
	put(json, "perplexity", "perplexity", streams[count - 1].perplexity);
	if (count == 2) {
		put(json, "reference_perplexity", "reference perplexity", streams[0].perplexity);
		put(json, "ratio", "ratio", score->ratio);
		put(json, "kl_divergence", "KL divergence", score->divergence);
		put_percentiles(json, score);
		put(json, "top1_agreement", "top-1 agreement", score->agreement);
	}
	if (json) {
		json_object_set_new(json, "tokens", json_integer((json_int_t)score->tokens));
		lam_json_print(stdout, json);
	} else {
		printf("%-22s%zu\n", "tokens", score->tokens);
	}
}

static bool open_stream(lam_scored *stream, lam_err *err)
{
	if (strcmp(stream->name, "-") == 0)
		*stream = (lam_scored){ "standard input", STDIN_FILENO };
	else
		stream->fd = open(stream->name, O_RDONLY | O_CLOEXEC);
	return stream->fd >= 0 || lam_fail_errno(err, stream->name);
}

int main(int argc, char **argv)
{
	lam_scored streams[2] = { 0 };
	bool as_json = false;
	int64_t expected = 0;
	const lam_opt opts[] = {
		LAM_ARG("STREAM", &streams[0].name,
			"from layer-run --logits all; - is standard input"),
		LAM_ARG_OPTIONAL(
			"STREAM", &streams[1].name,
			"the same tokens through another model, to hold against the first"),
		LAM_OPT_FLAG(0, "json", &as_json, "print the figures as JSON"),
		LAM_OPT_INT(0, "expect", "N", &expected, 0, INT64_MAX,
			    "show progress towards N tokens on a terminal"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "measure perplexity, and how far two models' logits differ",
		      opts);
	int count = streams[1].name ? 2 : 1;
	if (count == 2 && strcmp(streams[0].name, "-") == 0 && strcmp(streams[1].name, "-") == 0)
		lam_cli_usage("only one stream can be standard input");

	lam_err err;
	lam_score score;
	if (!open_stream(&streams[0], &err) || (count == 2 && !open_stream(&streams[1], &err)) ||
	    !lam_score_streams(streams, count, (size_t)expected, &score, &err))
		lam_cli_die(&err);
	json_t *json = as_json ? json_object() : NULL;
	report(json, streams, count, &score);
	json_decref(json);
	return lam_cli_finish(LAM_EXIT_OK);
}
