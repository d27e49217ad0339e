/* What happens to processes when memory runs out, and how their commands learn of it. */
#pragma once

#include <stdint.h>

#include "command.h"

void memory_set_limit(uint64_t bytes);

/* For a kernel that has an out-of-memory killer: acts on what it has killed in this command. */
void memory_count_kills(struct command *command);

/* For a kernel that has none: kills the largest processes until the rest fit. It takes a way to measure the use, and
 * the time at which the agent set out to check it, or 0 if it must not stop processes meanwhile. */
void memory_kill_largest(uint64_t (*in_use)(void), int64_t since_ms);
/* In each pass of the event loop: kills the workers that a pool was still starting when it was killed. */
void memory_sweep(void);
/* Kills the processes with the most descriptors, whose pipes and sockets fill the kernel's own memory. */
void memory_kill_hoarders(void);
