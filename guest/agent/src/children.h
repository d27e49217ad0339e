/* Being PID 1: forking, and collecting every process that ends. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

void children_init(void);
pid_t children_fork(void);
/* Starts a child that soon calls exec or _exit. Until then it may share the agent's memory. */
pid_t children_spawn(int (*run)(void *), void *argument);
/* In a child: gives it a process group of its own, and a session too if it is to take a terminal. */
void children_set_apart(bool for_terminal);
void children_reap(void);
/* While children are held, none is collected, and neither is the stop of a traced thread. */
void children_hold(bool hold);
/* Orphans become ours, so with no child nothing else runs. */
bool children_exist(void);
