/* bare.h: primitives that models use only inside other ops, as ops, to be checked alone. */
#pragma once

#include "model/ops.h"

extern const lam_op lam_op_softmax, lam_op_causal_softmax, lam_op_hadamard;
