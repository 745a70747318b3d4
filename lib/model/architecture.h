/* architecture.h: how an architecture is written down. Each is one file in architectures/. */
#pragma once

#include "model/config.h"
#include "model/ops.h"

/* One op. A table of them ends with an empty row. */
typedef struct lam_row {
	/* Of rows with the same label, only a layer's last is dumped. None is whose label starts
	 * with a dot. */
	const char *label;
	const lam_op *op;
	/* Each names the latest result with that label, in this layer or before; "a|b", the latest
	 * with either. */
	const char *inputs[LAM_MAX_INPUTS];
	/* Its weights' name within the layer, less ".weight" and ".bias". In a folder, "a|b" is
	 * whichever is there. A norm without a name has no weight. */
	const char *gguf, *folder;

	size_t width;  /* LAM_SETTING of a size: a product's result, or a norm's run */
	size_t factor; /* LAM_SETTING of a float */
	size_t when;   /* LAM_SETTING of a bool, without which a layer lacks this row */
	int number;    /* a product is this many times `width` wide; a slice is this part, from 0 */
	const struct lam_row *tied; /* where its weight may be found instead */
	size_t entries; /* LAM_SETTING of a table's rows, if not the vocabulary's size */
	size_t back;  /* LAM_SETTING of how many layers back its inputs lie, apart from the first */
	bool outside; /* its weights are named as the whole model's, and not as its layer's */
	bool lingers; /* files may hold its weight for the layers that lack the row */
} lam_row;

enum { LAM_MAX_TABLES = 6 };
enum { LAM_OWN_LAYER = -1 }; /* as a slice's number */

typedef struct lam_architecture {
	const char *name;	    /* a GGUF's general.architecture */
	const char *model_types[4]; /* in config.json */
	const char *layer_name;	    /* what precedes a layer's number in a folder's names */
	bool transposed;	    /* a folder's layers have a row for each input */
	void (*read)(lam_config *c, lam_settings *s); /* called for each layer */

	/* The embedding's last row, and each layer's, is labelled "output". */
	const lam_row *embedding;
	const lam_row *layer[LAM_MAX_TABLES]; /* tables to be joined */
	const lam_row *head;
} lam_architecture;

/* The linker gathers these into a list, so that nothing else need know of a new architecture. */
#define LAM_ARCHITECTURE(architecture)                                                             \
	static const lam_architecture *const listed_##architecture                                 \
		__attribute__((used, section("lam_architectures"))) = &(architecture)

/* What an op's `bind` is given, to work out its node's width and to ask for its weights. */
typedef struct lam_binder {
	lam_model *model;
	const lam_row *row;
	const char *prefix; /* of a folder's names: "model.", "transformer.", none, ... */
	int layer;	    /* -1 outside the layers */
	size_t capacity;    /* of the node's list of weights */
} lam_binder;

/* The value of the row's `width`, or `otherwise` if it has none. */
size_t lam_bind_width(const lam_binder *b, const lam_node *node, size_t otherwise);

/* The same for its `entries`. */
size_t lam_bind_entries(const lam_binder *b, const lam_node *node);

/* Adds the tensor named by the row and a suffix to the node's weights. `weight` has the shape. */
void lam_bind_weight(lam_binder *b, lam_node *node, const char *suffix, lam_weight weight);

/* Whether there is a tensor of that name. */
bool lam_bind_has(const lam_binder *b, const char *suffix);

/* Lays out the nodes of a model whose architecture and settings are known. */
void lam_bind(lam_model *model);
