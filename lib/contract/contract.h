/* contract.h: a benchmark's workloads, held to tetration's spec.json; see bench-verify(1).
 *
 *	{"schema_version": 1, "generator": {"chunk_elems": 16777216},
 *	 "cases": {"h5/small": {"element_count": 134217728, "mean": 0.5, "mean_tolerance": 0.001}}}
 *
 * Here a case may also have a "sha256", or that alone. */
#pragma once

#include "formats/json.h"

typedef struct {
	char hex[65];
} lam_sha256;

typedef struct {
	bool has_array, has_digest; /* which of the following count */
	size_t count;
	double mean, tolerance;
	lam_sha256 digest;
} lam_fingerprint;

/* Fills in what the two flags ask for. Without a name it takes `data`, or else the only array. */
bool lam_fingerprint_take(lam_fingerprint *print, const char *path, const char *name, lam_err *err);

/* Adds a line for each way in which `got` breaks the contract. */
void lam_fingerprint_compare(const lam_fingerprint *got, const lam_fingerprint *want,
			     lam_lines *faults);

/* Returns a new object, with the keys of a case. */
json_t *lam_fingerprint_json(const lam_fingerprint *print, bool with_tolerance);

lam_sha256 lam_sha256_of(lam_str bytes);

typedef struct {
	const char *path;
	json_t *root; /* the caller releases it */
	lam_sha256 digest;
} lam_contract;

/* Checks every case. */
bool lam_contract_load(lam_contract *contract, const char *path, lam_err *err);

/* Loads it, or starts an empty one where there is no such file. */
bool lam_contract_edit(lam_contract *contract, const char *path, lam_err *err);
bool lam_contract_save(const lam_contract *contract, lam_err *err);

/* False if it has no such case. */
bool lam_contract_get(const lam_contract *contract, const char *name, lam_fingerprint *out);
void lam_contract_set(lam_contract *contract, const char *name, const lam_fingerprint *print);

/* Returns a new object with schema_version, spec_sha256 and chunk_elems. */
json_t *lam_contract_summary(const lam_contract *contract);
