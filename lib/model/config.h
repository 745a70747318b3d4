/* config.h: reading settings from a GGUF's metadata or from config.json.
 *
 * Each call names its key both ways: as a GGUF has it after the architecture's name, and as
 * config.json has it. Either may be NULL, or list alternatives, "new|old". A key that holds an
 * array has an item for each layer. The first failure sticks, and the calls after it return
 * harmless values, so a reader needs no checks of its own. */
#pragma once

#include <math.h>

#include "formats/json.h"
#include "model/settings.h"

#define LAM_REQUIRED NAN /* as a fallback */

typedef struct {
	lam_source *source;
	const char *architecture; /* general.architecture, or model_type */
	json_t *root;		  /* NULL for a GGUF */
	json_t *json;		  /* the root, or its text_config */
	json_t *scope;		  /* if set, an object to look in first */
	size_t layer;
	uint64_t known; /* which of config.c's special settings a reader has asked for */
	bool failed;
	lam_err *err;
} lam_config;

bool lam_config_open(lam_config *c, lam_source *source, lam_arena *arena, lam_err *err);
void lam_config_close(lam_config *c);

double lam_config_number(lam_config *c, const char *gguf, const char *json, double fallback);
float lam_config_positive(lam_config *c, const char *gguf, const char *json, double fallback);
bool lam_config_flag(lam_config *c, const char *gguf, const char *json, bool fallback);
/* A whole number from 1 to `most`; a fallback of 0 allows 0 too. */
size_t lam_config_size(lam_config *c, const char *gguf, const char *json, double fallback,
		       size_t most);
lam_str lam_config_text(lam_config *c, const char *gguf, const char *json, const char *fallback);

/* A list or an object of config.json, if it is short enough to go through for every layer. */
json_t *lam_config_items(lam_config *c, const json_t *within, const char *key);

/* Fails with a line that names the file. */
LAM_PRINTF(2) void lam_config_fail(lam_config *c, const char *format, ...);

/* Fails if a setting that changes the mathematics is in force, and no reader has asked for it. */
void lam_config_refuse_unread(lam_config *c);

/* The readers that architectures share. The first takes what nearly every decoder has. */
void lam_read_decoder(lam_config *c, lam_settings *s);
void lam_read_window(lam_config *c, lam_settings *s);
void lam_read_rope(lam_config *c, lam_settings *s, double default_base);
void lam_read_rope_divisors(lam_config *c, lam_settings *s);

/* lam_read_rope, for a config.json whose parameters for this layer have been found. */
void lam_read_rope_in(lam_config *c, lam_settings *s, json_t *parameters, double default_base);

/* RoPE without scaling. A GGUF says under `extent` how many channels are turned. */
void lam_plain_rope(lam_config *c, lam_settings *s, double base, const char *extent);
