/* match.c: one pass measures the error. Only where that is more than the types explain, a second
 * looks for the mistakes that converters make. */
#include "inspect/match.h"

#include <math.h>

#include "kernels/compute.h"

enum { SLOTS = 16, SAMPLES = 8 };

/* Rows as transformers orders them, padded with zeros to a multiple of SLOTS. */
typedef struct {
	lam_match *match;
	size_t rows, cols;
	double allowed; /* relative error */
	float *got, *want, *spare;
} pass;

static size_t interleave(size_t head_size, size_t channel)
{
	size_t within = channel % head_size, half = head_size / 2;
	return channel - within + within % half * 2 + within / half;
}

static size_t place_of(const lam_operand *o, size_t channel)
{
	return o->interleaved ? interleave(o->head_size, channel) : channel;
}

static void read_row(const pass *p, const lam_operand *o, size_t row, float *out)
{
	if (p->rows > 1) {
		lam_matrix_read(&o->matrix, place_of(o, row), out);
		return;
	}
	lam_matrix_read(&o->matrix, 0, p->spare);
	for (size_t i = 0; i < p->cols; i++)
		out[i] = p->spare[place_of(o, i)];
}

/* The sum of (a - scale * b) squared. Equal infinities are no difference. */
static double distance(const float *a, const float *b, float scale, size_t count)
{
	float slots[SLOTS] = { 0 };
	for (size_t at = 0; at < count; at += SLOTS)
#pragma GCC unroll 16
		for (size_t i = 0; i < SLOTS; i++) {
			float difference = a[at + i] - scale * b[at + i];
			slots[i] += difference * difference;
		}
	double sum = 0;
	for (size_t i = 0; i < SLOTS; i++)
		sum += slots[i];
	return isnan(sum) && scale == 1 && memcmp(a, b, count * sizeof *a) == 0 ? 0 : sum;
}

static double power(const float *x, size_t count)
{
	return distance(x, x, 0, count);
}

/* Blocks of b bits a weight leave about 2 / 2^b of normal weights, and up to 5 / 2^b where one
 * weight dwarfs the rest. */
static double rounding_of(const lam_type *type)
{
	if (type->block > 1)
		return fmin(0.7, 6 * exp2(-8.0 * type->bytes / type->block));
	return type == &lam_types[LAM_F16]	 ? 0x1p-11
	       : type == &lam_types[LAM_BF16]	 ? 0x1p-8
	       : type == &lam_types[LAM_F8_E4M3] ? 0x1p-4
						 : 0;
}

/* An error that is not a number is never within. The last term is for f16's subnormals. */
static bool within(const pass *p, double error, double power, size_t count)
{
	return error == 0 ||
	       sqrt(error) <= p->allowed * (sqrt(power) + 0x1p-14 * sqrt((double)count));
}

static int by_value(const void *a, const void *b)
{
	float x = *(const float *)a, y = *(const float *)b;
	return isnan(x) || isnan(y) ? !isnan(y) - !isnan(x) : (x > y) - (x < y);
}

static bool has_same_values(const pass *p)
{
	read_row(p, &p->match->got, 0, p->got);
	read_row(p, &p->match->want, 0, p->want);
	qsort(p->got, p->cols, sizeof(float), by_value);
	qsort(p->want, p->cols, sizeof(float), by_value);
	return within(p, distance(p->got, p->want, 1, p->cols), p->match->power, p->cols);
}

/* Looks for a few of the reference's rows among all those stored. */
static const char *reordering(const pass *p)
{
	const lam_operand *got = &p->match->got;
	size_t in_place = 0, interleaved = 0;
	for (size_t i = 0; i < SAMPLES; i++) {
		size_t row = (i * p->rows / SAMPLES + i + 1) % p->rows, found = 0;
		read_row(p, &p->match->want, row, p->want);
		for (double want = power(p->want, p->cols); found < p->rows; found++) {
			lam_matrix_read(&got->matrix, found, p->got);
			if (within(p, distance(p->got, p->want, 1, p->cols), want, p->cols))
				break;
		}
		if (found == p->rows)
			return NULL;
		in_place += found == row;
		interleaved += found == interleave(got->head_size, row);
	}
	return in_place == SAMPLES ? "its rows lack the permutation for RoPE that this GGUF needs"
	       : interleaved == SAMPLES
		       ? "its rows are permuted for RoPE, which they must not be here"
		       : "its rows are permuted wrongly: twice, or for another head count";
}

static bool is_transposed(const pass *p)
{
	const lam_matrix *got = &p->match->got.matrix;
	if (p->rows != p->cols || p->rows < 2)
		return false;
	read_row(p, &p->match->want, 1, p->want);
	for (size_t row = 0; row < p->rows; row++) {
		lam_matrix_read(got, row, p->spare);
		p->got[row] = p->spare[1];
	}
	return within(p, distance(p->got, p->want, 1, p->cols), power(p->want, p->cols), p->cols);
}

#define EXPLAIN(why, ...) (m->cause = (why), snprintf(m->detail, sizeof m->detail, __VA_ARGS__))

/* Tries one offset, and one factor, for all values. */
static void explain_by_fit(const pass *p)
{
	lam_match *m = p->match;
	size_t count = p->rows * p->cols;
	double sum = 0, along = 0, error = 0, got_power = 0;
	for (size_t row = 0; row < p->rows; row++) {
		read_row(p, &m->got, row, p->got);
		read_row(p, &m->want, row, p->want);
		for (size_t i = 0; i < p->cols; i++) {
			double difference = (double)p->got[i] - p->want[i];
			sum += difference;
			along += difference * p->want[i];
			error += difference * difference;
			got_power += (double)p->got[i] * p->got[i];
		}
	}
	double offset = sum / (double)count, gain = along / m->power;
	if (error - offset * sum <= 1e-3 * error && p->rows == 1 && fabs(fabs(offset) - 1) < 0.01)
		EXPLAIN("norm", "it is off by one: 1 was %s every value",
			offset > 0 ? "added to" : "taken from");
	else if (error - offset * sum <= 1e-3 * error)
		EXPLAIN("offset", "every value is off by %.4g", offset);
	else if (error - gain * along <=
		 fmin(0.1 * error, got_power * p->allowed * p->allowed) + 1e-6 * error)
		EXPLAIN("scale", "every value is %.4g times the reference's", 1 + gain);
}

static void explain(const pass *p)
{
	lam_match *m = p->match;
	const char *how = m->got.head_size && p->rows > 1 ? reordering(p) : NULL;
	if (how)
		EXPLAIN("permutation", "%s", how);
	else if (p->rows == 1 && has_same_values(p))
		EXPLAIN("permutation", "it has the reference's values, permuted");
	else if (is_transposed(p))
		EXPLAIN("transposed", "it is the reference's, transposed");
	else
		explain_by_fit(p);
}

void lam_match_run(lam_match *m)
{
	const lam_type *a = m->got.tensor->type, *b = m->want.tensor->type;
	pass p = { m, m->got.matrix.rows, m->got.matrix.cols, 1e-6 };
	if (a != b || a->block > 1)
		p.allowed += rounding_of(a) + rounding_of(b);
	size_t room = lam_round_up(p.cols, SLOTS), worst_row = 0;
	p.got = lam_alloc(3 * room, sizeof(float));
	p.want = p.got + room;
	p.spare = p.want + room;

	double worst = 0; /* how far one row's error goes past its own allowance */
	for (size_t row = 0; row < p.rows; row++) {
		read_row(&p, &m->got, row, p.got);
		read_row(&p, &m->want, row, p.want);
		double error = distance(p.got, p.want, 1, p.cols), own = power(p.want, p.cols);
		m->error += error;
		m->power += own;
		if (sqrt(error) - p.allowed * sqrt(own) > worst) {
			worst = sqrt(error) - p.allowed * sqrt(own);
			worst_row = row;
		}
	}
	if (!within(&p, m->error, m->power, p.rows * p.cols)) {
		EXPLAIN("values",
			"its relative error is %.3g, where rounding explains %.2g; row %zu is the "
			"worst",
			sqrt(m->error / m->power), p.allowed, place_of(&m->got, worst_row));
		explain(&p);
	} else if (!within(&p, worst * worst, m->power / (double)p.rows, p.cols)) {
		EXPLAIN("values", "row %zu differs by more than rounding explains",
			place_of(&m->got, worst_row));
	}
	free(p.got);
}
