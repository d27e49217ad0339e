/* Process trees under gVisor, which has neither cgroup v2 nor a freezer: a v1 pids group holds a tree, and signals
 * stop it. */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform_gvisor.h"
#include "util.h"

enum { PID_LIMIT = 65537, STOP_WAIT_MS = 1000, FREEZE_ROUNDS = 16 };

/* The processes that the last freeze stopped, parents first. Those that were stopped already are not among them. */
static pid_t frozen[PID_LIMIT];
static size_t frozen_count;
static bool seen[PID_LIMIT];
static int64_t freeze_began;

static const char *tree_path(uint32_t tree, const char *file) {
    static char path[96];
    snprintf(path, sizeof path, GVISOR_WORKLOADS "/%u%s", tree, file);
    return path;
}

static void each_process(uint32_t tree, void (*visit)(pid_t pid, int value), int value) {
    FILE *members = fopen(tree_path(tree, "/cgroup.procs"), "re");
    if (!members) return;
    for (pid_t pid; fscanf(members, "%d", &pid) == 1;)
        if (pid > 1 && pid < PID_LIMIT) visit(pid, value);
    fclose(members);
}

/* gVisor does not add up a group's children, so each tree has the whole limit. RLIMIT_NPROC adds up a user's. */
int gvisor_tree_create(uint32_t tree) {
    char limit[16];
    snprintf(limit, sizeof limit, "%u", gvisor_limits.processes);
    if (mkdir(tree_path(tree, ""), 0755)) return -1;
    return gvisor_limits.processes ? write_text(tree_path(tree, "/pids.max"), limit) : 0;
}

int gvisor_tree_join(uint32_t tree) {
    return write_text(tree_path(tree, "/cgroup.procs"), "0") ? -1 : gvisor_inherit_limits();
}

static void send_signal(pid_t pid, int signal) { kill(pid, signal); }

void gvisor_tree_signal(uint32_t tree, int signal) {
    if (signal == SIGKILL) {
        write_text(tree_path(tree, "/pids.max"), "0");
        /* A fork that was already counted appears by the second pass. */
        each_process(tree, send_signal, signal);
    }
    each_process(tree, send_signal, signal);
}

uint32_t gvisor_tree_of(pid_t pid) {
    static const char mark[] = ":pids:/workloads/";
    char path[32], groups[1024];
    snprintf(path, sizeof path, "/proc/%d/cgroup", pid);
    const char *at = read_text(path, groups, sizeof groups) ? NULL : strstr(groups, mark);
    return at ? strtoul(at + strlen(mark), NULL, 10) : 0;
}

bool gvisor_tree_remove(uint32_t tree) { return rmdir(tree_path(tree, "")) == 0; }

/* Whether a process can still run, and its parent. */
static bool is_running(pid_t pid, pid_t *parent) {
    char path[32], stat[256], state;
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    const char *after_name = read_text(path, stat, sizeof stat) ? NULL : strrchr(stat, ')');
    return after_name && sscanf(after_name, ") %c %d", &state, parent) == 2 && !strchr("TtZX", state);
}

/* A parent is stopped before its child and continued after it, so that a shell never sees its job stop. */
static void stop(pid_t pid, int patience_ms) {
    pid_t parent;
    if (seen[pid]) return;
    seen[pid] = true;
    if (!is_running(pid, &parent)) return;
    if (parent > 1 && parent < PID_LIMIT && gvisor_tree_of(parent)) {
        stop(parent, patience_ms);
        /* One that waits in vfork stops only later, and sees nothing meanwhile. */
        for (pid_t above; is_running(parent, &above) && now_ms() - freeze_began < patience_ms;) usleep(200);
    }
    if (kill(pid, SIGSTOP) == 0) frozen[frozen_count++] = pid;
}

int gvisor_freeze(void) {
    freeze_began = now_ms();
    size_t before = SIZE_MAX;
    for (int round = 0; round < FREEZE_ROUNDS && before != frozen_count; round++) {
        before = frozen_count;
        DIR *trees = opendir(GVISOR_WORKLOADS);
        if (!trees) return -1;
        for (struct dirent *entry; (entry = readdir(trees));) {
            uint32_t tree = strtoul(entry->d_name, NULL, 10);
            if (tree) each_process(tree, stop, STOP_WAIT_MS);
        }
        closedir(trees);
    }
    return 0;
}

int gvisor_thaw(void) {
    while (frozen_count) kill(frozen[--frozen_count], SIGCONT);
    memset(seen, 0, sizeof seen);
    return 0;
}
