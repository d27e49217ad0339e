/* A file's attributes: texts that callers attach to it, kept as extended attributes so that they move with it. */
#pragma once

#include "buffer.h"

/* Adds each name and its value. */
void attributes_put(struct buffer *out, const char *path);
/* Replaces them all with these, names and values in turn. Gives 0, or -1 with errno. */
int attributes_replace(int fd, char **pairs);
/* Gives a file all the extended attributes of another, and not only those above. Gives 0, or -1 with errno. */
int attributes_copy(int from, int to);
/* Sets those that a layer lists in hex, as far as the file system takes them. It overwrites the list, which may be NULL. */
void attributes_restore(const char *path, char *list);
