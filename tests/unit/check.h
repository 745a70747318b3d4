/* check.h: a unit test is a main that ends at its first false claim. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

/* CHECK(claim), or CHECK(claim, "format", ...) to say more when it fails. */
#define CHECK(claim, ...)                                                                          \
	do {                                                                                       \
		if (!(claim)) {                                                                    \
			fprintf(stderr, "%s:%d: not so: %s", __FILE__, __LINE__, #claim);          \
			fprintf(stderr, "\n" __VA_ARGS__);                                         \
			exit(EXIT_FAILURE);                                                        \
		}                                                                                  \
	} while (0)
