/* Writes an OCI layer, which is a tar, to a stream. Paths are relative to the root. Every failure is death. */
#pragma once

#include <stdio.h>
#include <sys/stat.h>

void layer_begin(FILE *to);
/* Adds the file `name` in the open directory, as `path`. Of a directory it adds the entry alone. */
void layer_add(const char *path, int directory, const char *name, const struct stat *status);
/* Says that `name` was removed from `parent`, which is "" for the root and otherwise ends in a slash. */
void layer_remove(const char *parent, const char *name);
void layer_finish(void);
