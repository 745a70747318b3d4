/* SiLU on a matrix, for gradcheck --exec. A first argument of "wrong" leaves a term out. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { HEADER = 22, CELLS = 35 };

static char header[HEADER];

static bool get(float *values)
{
	return fread(header, HEADER, 1, stdin) && fread(values, sizeof *values * CELLS, 1, stdin);
}

int main(int argc, char **argv)
{
	bool backward = strcmp(argv[argc - 1], "backward") == 0,
	     wrong = strcmp(argv[1], "wrong") == 0;
	float x[CELLS], dy[CELLS];
	while (get(x) && (!backward || get(dy))) {
		for (int i = 0; i < CELLS; i++) {
			float s = 1 / (1 + expf(-x[i]));
			x[i] = backward ? dy[i] * (s + (wrong ? 0 : x[i] * s * (1 - s))) : x[i] * s;
		}
		fwrite(header, HEADER, 1, stdout);
		fwrite(x, sizeof x, 1, stdout);
		fflush(stdout);
	}
}
