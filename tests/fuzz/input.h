/* input.h: a fuzzer's bytes, as the files that our readers take. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "formats/source.h"

/* libFuzzer calls this, and each file in targets/ defines it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Writes the bytes under the working folder, in place of the last call's, and returns their path.
 * Bytes that start with "\n==> NAME\n" become a folder, with a file for each such heading.
 * "<gap>" stands for 512 zeros, so that few mutations are spent on a file's empty tables. */
const char *fuzz_path(const uint8_t *data, size_t size);

/* The same, opened. NULL if it is refused. */
lam_source *fuzz_source(const uint8_t *data, size_t size);

/* Opens it, reads both ends of its tensors, and closes it. */
void fuzz_read_tensors(const uint8_t *data, size_t size);

/* A descriptor to read the bytes from, which the caller closes. */
int fuzz_descriptor(const uint8_t *data, size_t size);
