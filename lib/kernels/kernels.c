#include "kernels/kernels.h"

#include <stdlib.h>
#include <strings.h>

#define DECLARE(isa)                                                                               \
	extern const lam_row_kernels lam_row_kernels_##isa;                                        \
	extern const lam_product_kernels lam_product_kernels_##isa;                                \
	extern const lam_quantize_kernels lam_quantize_kernels_##isa;                              \
	extern const lam_sum_kernels lam_sum_kernels_##isa;                                        \
	extern const lam_attention_kernels lam_attention_kernels_##isa
#define TABLES(isa) TABLES_WITH(isa, lam_product_kernels_##isa)
#define TABLES_WITH(isa, products)                                                                 \
	&lam_row_kernels_##isa, &(products), &lam_attention_kernels_##isa,                         \
		&lam_quantize_kernels_##isa, &lam_sum_kernels_##isa

static bool always(void)
{
	return true;
}

DECLARE(scalar);

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>

DECLARE(avx2);
DECLARE(avx512);
extern const lam_product_kernels lam_product_kernels_avx512_amx;

/* Every CPU with these two has F16C. */
static bool has_avx2(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void)
{
	return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
	       __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
}

static bool is_zen(void)
{
	return has_avx512() && __builtin_cpu_is("amd");
}

/* Linux lets a process use the tiles only once it has asked. */
static bool has_amx(void)
{
	enum { TILE_AND_INT8 = 3 << 24, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
	unsigned a, b, c, d;
	return has_avx512() && __get_cpuid_count(7, 0, &a, &b, &c, &d) &&
	       (d & TILE_AND_INT8) == TILE_AND_INT8 &&
	       syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
}
#elif defined(__aarch64__)
#include <sys/auxv.h>

DECLARE(neon);
DECLARE(neon_dot);

static bool has_dot_product(void)
{
	return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
}
#endif

const lam_kernels lam_all_kernels[] = {
#if defined(__x86_64__)
	{ "amx", has_amx, TABLES_WITH(avx512, lam_product_kernels_avx512_amx) },
	{ "zen", is_zen, TABLES(avx512), .spare_adders = true },
	{ "avx512", has_avx512, TABLES(avx512) },
	{ "avx2", has_avx2, TABLES(avx2) },
#elif defined(__aarch64__)
	{ "neon-dot", has_dot_product, TABLES(neon_dot) },
	{ "neon", always, TABLES(neon) },
#endif
	{ "scalar", always, TABLES(scalar) },
	{ 0 },
};

const lam_kernels *lam_kernels_pick(lam_err *err)
{
	const char *name = getenv("LAM_ISA");
	for (const lam_kernels *k = lam_all_kernels; k->name; k++)
		if (k->usable() && (!name || !*name || strcasecmp(name, k->name) == 0))
			return k;
	lam_err_set(err, "LAM_ISA=%s: not available on this CPU", name);
	return NULL;
}
