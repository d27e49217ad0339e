/* How much of a volume is in use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The least that a file, folder or link takes, which also bounds their number. */
enum { BLOCK = 4096 };

/* The number of the volume that holds an open file of the engine, given its link in /proc: -1 for none, and -2 if the
 * file's path is too long to tell. */
int usage_volume_of(const char *link);

/* Adds up a volume's folder, and the deleted files of it that the engine holds open. False if a part cannot be read. */
bool usage_measure(int volume, pid_t engine, uint64_t *bytes);
