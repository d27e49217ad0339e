#include "memory.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "children.h"
#include "command.h"
#include "loop.h"
#include "platform.h"
#include "util.h"

enum {
    /* The next check comes before a workload that allocates this fast could pass the limit. */
    BYTES_PER_MS = 4 << 20,
    SHORTEST_MS = 10,
    LONGEST_MS = 250,
    /* A killed process needs a moment to give its memory back. */
    DYING_MS = 200,
    /* The kernel counts that memory for a while after the process is gone, the longer the busier the host is. */
    SETTLING_MS = 5000,
    SETTLING_GROWTH = 32 << 20,
};

static uint64_t limit;
static int64_t next_look, last_kill;
static pid_t last_victim;
/* The use and the time at which the limit was passed. The use is zero while it is kept. */
static uint64_t used_when_passed;
static int64_t passed_at;

void memory_set_limit(uint64_t bytes) { limit = bytes; }

static pid_t largest_process(void) {
    DIR *processes = opendir("/proc");
    pid_t largest = 0;
    unsigned long most = 0, resident;
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        pid_t pid = atoi(entry->d_name);
        char path[64], text[128];
        snprintf(path, sizeof path, "/proc/%d/statm", pid);
        if (pid > 1 && read_text(path, text, sizeof text) == 0 && sscanf(text, "%*u %lu", &resident) == 1 &&
            resident > most) {
            most = resident;
            largest = pid;
        }
    }
    if (processes) closedir(processes);
    return largest;
}

static void kill_largest(void) {
    if (last_victim && now_ms() - last_kill < DYING_MS && kill(last_victim, 0) == 0) return;
    last_victim = largest_process();
    last_kill = now_ms();
    if (!last_victim) return;
    commands_ran_out_of_memory(platform->tree_of(last_victim));
    kill(last_victim, SIGKILL);
}

void memory_watch(void) {
    if (!limit || !platform->memory_used || !children_exist() || !loop_due(next_look)) return;
    uint64_t used = platform->memory_used();
    if (used <= limit) {
        used_when_passed = 0;
    } else if (!used_when_passed) {
        used_when_passed = used;
        passed_at = now_ms();
        kill_largest();
    } else if (used > used_when_passed + SETTLING_GROWTH || now_ms() - passed_at > SETTLING_MS) {
        kill_largest();
    }
    size_t wait = used > limit ? 0 : least((limit - used) / BYTES_PER_MS, LONGEST_MS);
    next_look = now_ms() + (wait < SHORTEST_MS ? SHORTEST_MS : wait);
    if (loop_due(next_look)) loop_again();
}
