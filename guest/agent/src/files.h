/* Requests about files. Each is answered by a worker. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "stream.h"

void files_start(struct stream *stream, enum tag tag, struct cursor *request);

/* These run in the worker, and end it if they fail. */
void join_path(char path[static PATH_MAX], const char *directory, const char *name);
void write_file(const char *path, char **attributes);
void remove_tree(char path[static PATH_MAX], const struct stat *status);
void move_tree(char source[static PATH_MAX], const char *to);
_Noreturn void archive_tree(char path[static PATH_MAX]);
_Noreturn void extract_tree(const char *directory);
_Noreturn void watch_directory(const char *path, bool recursive);

/* Whether the path ends in "." or "..". */
bool is_nameless(const char *path);
/* Lets a draft's directory pass on the group and the ACL that this directory passes on to new files. */
void inherit_group(const char *path, const char *directory, const struct stat *status);

/* These give 0, or -1 with errno. */
int copy_range(int from, int to, off_t start, off_t end);
int overwrite_in_place(int from, int to);
/* Copies a file or a tree to a draft on the mount of `directory`, and renames that to `to`. */
int copy_over(char source[static PATH_MAX], const char *to, const char *directory);
