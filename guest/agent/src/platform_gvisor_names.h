/* The limit on files under gVisor, whose tmpfs keeps names and inodes in gVisor's heap and does not bound them.
 *
 * The agent keeps a cheap upper bound of their number. When that reaches the limit it starts the gate, a child that
 * traces every task and counts exactly. If the limit is reached, the gate stays, and fails the calls that make a name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In memory that the agent shares with the gate. It lasts from one gate to the next. */
struct tally {
    int64_t limit;
    int64_t count;   /* At the last count. */
    int64_t ceiling; /* What the first count found that was at the limit, or 0 below the limit. */
    int64_t room;    /* How many names may be made while there is a ceiling. */
    int64_t next_count_ms;
    bool stale;            /* Names have changed since the last count. */
    bool traces_agent;     /* So whatever the agent starts is traced too. */
    uint32_t refused_tree; /* For the agent to tell its command why. */
};

/* platform_gvisor_names.c runs in the agent. */
/* The most that the files of the last count, and those that may have come since, take of gVisor's heap. */
uint64_t names_heap(void);
void names_check(uint64_t heap, unsigned tasks);
/* For each pass of the event loop. */
void names_tend(void);
void names_before_child(void);
/* A task can have one tracer, so the gate makes way for a freeze. */
void names_make_way(bool frozen);
/* By the gate or by a freeze. */
bool names_are_traced(void);

/* platform_gvisor_names_gate.c: SIGTERM ends it. */
_Noreturn void names_gate(volatile struct tally *tally);

/* platform_gvisor_names_count.c: counts the names in all file systems that are in gVisor's heap, or gives -1 once
 * `cancelled` is set. It may tidy only while no other task can change a name. */
int64_t names_count(bool tidy, int64_t limit, const volatile int *cancelled);
