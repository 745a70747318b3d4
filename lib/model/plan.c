#include "model/plan.h"

typedef struct {
	lam_plan *plan;
	const lam_model *model;
	size_t *busy_until; /* for each slot, the last node that reads what it holds */
} planner;

static lam_placement *place_of(const planner *p, const lam_node *node)
{
	return &p->plan->places[lam_node_index(p->model, node)];
}

static bool stops_between(const planner *p, const lam_node *earlier, const lam_node *later)
{
	return p->plan->by_layer && earlier->layer != later->layer &&
	       later->layer < p->model->layers;
}

/* Keys and values are needed for every token, and so is all that leads to them. Whatever follows
 * the last of them is computed only for the tokens that get logits. */
static void trace_needs(const planner *p)
{
	for (size_t n = p->model->count; n--;) {
		const lam_node *node = &p->model->nodes[n];
		lam_placement *own = place_of(p, node);
		own->whole |= own->watched || n >= p->plan->end || n < p->plan->first;
		own->last_use = n + 1 == p->model->count ? n + 1 : LAM_MAX(own->last_use, n);
		for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++) {
			lam_placement *input = place_of(p, node->inputs[i]);
			input->whole |= own->whole || (node->op == &lam_op_attention && i > 0) ||
					stops_between(p, node->inputs[i], node);
			input->last_use = LAM_MAX(input->last_use, n);
		}
	}
}

static bool is_gated_product(const planner *p, size_t n)
{
	const lam_node *gate = &p->model->nodes[n], *up = gate + 1, *both = gate + 2;
	if (n + 2 >= p->plan->end || both->op != &lam_op_activation || both->inputs[0] != gate ||
	    both->inputs[1] != up || gate->op != &lam_op_linear || gate->weights[1].tensor)
		return false;
	const lam_placement *places = place_of(p, gate);
	return up->op == &lam_op_linear && up->inputs[0] == gate->inputs[0] && !places[0].watched &&
	       !places[1].watched && places[0].last_use == n + 2 && places[1].last_use == n + 2;
}

static lam_phase phase_at(const planner *p, size_t first)
{
	const lam_node *nodes = p->model->nodes, *node = &nodes[first];
	if (is_gated_product(p, first))
		return (lam_phase){ LAM_GATED_PRODUCT, first, first + 3 };
	lam_phase phase = { node->op->row		 ? LAM_ROW_OPS
			    : node->op == &lam_op_linear ? LAM_PRODUCTS
							 : LAM_ONE_OP,
			    first, first + 1 };
	for (; phase.end < LAM_MIN(p->plan->end, first + LAM_MAX_PHASE); phase.end++) {
		const lam_node *next = &nodes[phase.end];
		bool joins = phase.kind == LAM_ROW_OPS
				     ? next->op->row && !place_of(p, next - 1)->watched
				     : phase.kind == LAM_PRODUCTS && next->op == node->op &&
					       next->inputs[0] == node->inputs[0];
		if (!joins || stops_between(p, node, next))
			break;
	}
	return phase;
}

static bool fits(const planner *p, size_t slot, const lam_node *node)
{
	const lam_node *holder = p->plan->slots[slot];
	return holder && holder->width == node->width &&
	       place_of(p, holder)->whole == place_of(p, node)->whole;
}

/* Gives a node a buffer that no node from `from` on reads; or its own input's, if it may. The
 * activation of a gated product may not: its input has no buffer. */
static void give_slot(planner *p, size_t n, size_t from)
{
	const lam_node *node = &p->model->nodes[n];
	lam_plan *plan = p->plan;
	bool in_place = node->op->in_place && n >= plan->first && from == n;
	const lam_placement *input = place_of(p, in_place ? node->inputs[0] : node);
	size_t slot = 0;
	if (in_place && input->last_use == n && fits(p, input->slot, node))
		slot = input->slot;
	else
		while (slot < plan->slot_count &&
		       (p->busy_until[slot] >= from || !fits(p, slot, node)))
			slot++;
	if (slot == plan->slot_count)
		plan->slots[plan->slot_count++] = node;
	p->busy_until[slot] = plan->places[n].last_use;
	plan->places[n].slot = slot;
}

/* Layers that attend to the same keys share one store. */
static void give_store(const planner *p, size_t n)
{
	const lam_node *nodes = p->model->nodes;
	lam_placement *places = p->plan->places;
	for (size_t i = LAM_MAX(p->plan->first, lam_node_index(p->model, nodes[n].inputs[1]));
	     i < n; i++)
		if (places[i].stores && nodes[i].inputs[1] == nodes[n].inputs[1]) {
			places[n].store = places[i].store;
			return;
		}
	places[n].stores = true;
	places[n].store = p->plan->store_count++;
}

void lam_plan_make(lam_plan *plan, const lam_model *model, lam_arena *arena)
{
	planner p = { plan, model, lam_arena_alloc(arena, model->count, sizeof *p.busy_until) };
	plan->phases = lam_arena_alloc(arena, model->count, sizeof *plan->phases);
	plan->slots = lam_arena_alloc(arena, model->count, sizeof(const lam_node *));
	trace_needs(&p);
	for (size_t n = 0; n < plan->first; n++)
		if (lam_plan_crosses(plan, n, plan->first))
			give_slot(&p, n, 0);

	for (size_t n = plan->first; n < plan->end;) {
		lam_phase phase = plan->phases[plan->phase_count++] = phase_at(&p, n);
		for (n = phase.kind == LAM_GATED_PRODUCT ? phase.end - 1 : n; n < phase.end; n++) {
			give_slot(&p, n, phase.kind == LAM_ROW_OPS ? n : phase.first);
			if (model->nodes[n].op == &lam_op_attention)
				give_store(&p, n);
		}
	}
}

bool lam_plan_passes(const lam_plan *plan, const lam_model *model, size_t node)
{
	int next = model->nodes[node].layer + 1;
	if (node < plan->first)
		return lam_plan_crosses(plan, node, plan->first);
	return (plan->by_layer || plan->end < model->count) && next < model->layers &&
	       lam_plan_crosses(plan, node,
				plan->by_layer ? lam_model_layer_start(model, next) : plan->end);
}
