/* Requests about files. Each is answered by a worker. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "stream.h"

void files_start(struct stream *stream, enum tag tag, struct cursor *request);

/* These run in the worker, and end it if they fail. */
void remove_tree(char path[static PATH_MAX], const struct stat *status);
void move_tree(char source[static PATH_MAX], const char *to);
_Noreturn void archive_tree(char path[static PATH_MAX]);
_Noreturn void extract_tree(const char *directory);
_Noreturn void watch_directory(const char *path, bool recursive);
