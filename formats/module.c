#include <dlfcn.h>

#include "formats/modules/modules.h"

const void *lam_module_load(const char *name, lam_err *err)
{
	static const char here;
	Dl_info library;
	dladdr(&here, &library);
	char *path = lam_format("%.*slamina/%s.so",
				(int)(basename(library.dli_fname) - library.dli_fname),
				library.dli_fname, name);
	void *module = dlopen(path, RTLD_LAZY);
	const void *exported = module ? dlsym(module, "lam_module") : NULL;
	if (!exported)
		lam_err_set(err, "needs Lamina's %s module: %s", name, dlerror());
	free(path);
	return exported;
}
