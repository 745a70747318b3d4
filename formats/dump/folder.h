/* folder.h: the folder that a dump is written into, and what earlier runs left there. */
#pragma once

#include "formats/dump.h"

/* Makes the folder and its parents if need be. Returns a descriptor for it, or -1. */
int lam_dump_folder_open(const char *path, lam_err *err);

/* Removes the dump files of layers from `first_layer` on, and no other file. */
bool lam_dump_folder_clear(const char *path, int fd, int first_layer, lam_err *err);

/* A stage leaves a mark for the next, and the next takes it away if it is the one expected. */
bool lam_dump_mark_leave(const char *path, int fd, int layer, uint64_t digest, lam_err *err);
bool lam_dump_mark_take(int fd, int layer, uint64_t digest);
