/* The different ids of a sequence that grows and is rewound at random, against a plain search. */
#include "text/distinct.h"

#include "check.h"

enum { WIDTH = 40, LONGEST = 200 };

static void compare(const lam_distinct *d, const int32_t *sequence, size_t length)
{
	bool seen[WIDTH] = { 0 };
	size_t count = 0;
	for (const int32_t *id = sequence; id < sequence + length; id++)
		if (*id < WIDTH && !seen[*id]) {
			CHECK(count < d->count && d->ids[count] == *id);
			seen[*id] = true;
			count++;
		}
	CHECK(count == d->count);
}

int main(void)
{
	lam_distinct d = { 0 };
	int32_t sequence[LONGEST] = { 0 };
	unsigned seed = 1;
	for (size_t turn = 0, length = 0; turn < 2000; turn++) {
		length = (size_t)rand_r(&seed) % (length + 1);
		lam_distinct_rewind(&d, length);
		for (size_t end = length + (size_t)rand_r(&seed) % (LONGEST - length);
		     length < end;)
			sequence[length++] = rand_r(&seed) % (WIDTH + 5);
		lam_distinct_read(&d, sequence, length, WIDTH);
		compare(&d, sequence, length);
	}
	lam_distinct_free(&d);
	return 0;
}
