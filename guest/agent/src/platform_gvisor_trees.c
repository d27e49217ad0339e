/* Process trees under gVisor, which has no cgroup v2: a v1 pids group holds a tree. */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "platform_gvisor.h"
#include "util.h"

static const char *tree_path(uint32_t tree, const char *file) {
    static char path[96];
    snprintf(path, sizeof path, GVISOR_WORKLOADS "/%u%s", tree, file);
    return path;
}

static void each_member(uint32_t tree, const char *list, void (*visit)(pid_t pid, int value), int value) {
    FILE *members = fopen(tree_path(tree, list), "re");
    if (!members) return;
    for (pid_t pid; fscanf(members, "%d", &pid) == 1;)
        if (pid > 1) visit(pid, value);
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
        each_member(tree, "/cgroup.procs", send_signal, signal);
    }
    each_member(tree, "/cgroup.procs", send_signal, signal);
}

uint32_t gvisor_tree_of(pid_t pid) {
    static const char mark[] = ":pids:/workloads/";
    char path[32], groups[1024];
    snprintf(path, sizeof path, "/proc/%d/cgroup", pid);
    const char *at = read_text(path, groups, sizeof groups) ? NULL : strstr(groups, mark);
    return at ? strtoul(at + strlen(mark), NULL, 10) : 0;
}

bool gvisor_tree_remove(uint32_t tree) { return rmdir(tree_path(tree, "")) == 0; }

int gvisor_each_thread(void (*visit)(pid_t thread, int value), int value) {
    DIR *trees = opendir(GVISOR_WORKLOADS);
    if (!trees) return -1;
    for (struct dirent *entry; (entry = readdir(trees));) {
        uint32_t tree = strtoul(entry->d_name, NULL, 10);
        if (tree) each_member(tree, "/tasks", visit, value);
    }
    return closedir(trees);
}
