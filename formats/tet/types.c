#include "formats/tet/layout.h"

const lam_type *const lam_tet_types[LAM_TET_TAGS] = {
	[1] = &lam_types[LAM_F32], &lam_types[LAM_F64], &lam_types[LAM_I32], &lam_types[LAM_I64],
	&lam_types[LAM_U8],	   &lam_types[LAM_U16], &lam_types[LAM_I16], &lam_types[LAM_U32],
	&lam_types[LAM_F16],	   &lam_types[LAM_U64],
};

uint32_t lam_tet_tag(const lam_type *type)
{
	uint32_t tag = LAM_TET_TAGS - 1;
	while (tag && lam_tet_types[tag] != type)
		tag--;
	return tag;
}

const lam_type *lam_tet_widen(const lam_type *type)
{
	if (lam_tet_tag(type))
		return type;
	return &lam_types[type->kind == LAM_SIGNED     ? LAM_I16
			  : type->kind == LAM_UNSIGNED ? LAM_U8
						       : LAM_F32];
}
