/* Loads a contract, and records each of its cases again. */
#include "contract/contract.h"
#include "../input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_contract contract;
	lam_fingerprint print;
	if (lam_contract_load(&contract, fuzz_path(data, size), &err)) {
		const char *name;
		json_t *entry;
		json_object_foreach (json_object_get(contract.root, "cases"), name, entry) {
			if (!lam_contract_get(&contract, name, &print))
				abort();
			lam_contract_set(&contract, name, &print);
		}
		json_decref(lam_contract_summary(&contract));
	}
	json_decref(contract.root);
	return 0;
}
