/* The guest's mounts. A device number does not tell them apart, since a bind mount shares its source's. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* Gives the path without links of a directory, or of its nearest parent that exists. Gives 0, or -1 with errno. */
int nearest_directory(const char *path, char real[static PATH_MAX]);
/* Shortens a path without links to the top of the mount that it is on. The root's top is the empty text. */
void mount_top(char *real);
/* Whether something is mounted at or below a path without links. */
bool holds_mount(const char *real);
