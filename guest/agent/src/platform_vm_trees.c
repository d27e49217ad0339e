/* Process trees in a virtual machine: one cgroup each, under one that holds the limits and freezes them all. */
#include "loop.h"
#include "platform_vm.h"
#include "util.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"
#define WORKLOADS CGROUPS "/workloads"
#define FREEZE_WAIT_MS 20000

static const char *tree_file(uint32_t tree, const char *name) {
    static char path[96];
    snprintf(path, sizeof path, WORKLOADS "/%" PRIu32 "/%s", tree, name);
    return path;
}

void vm_make_cgroups(void) {
    /* Without favordynmods, each command waits for an RCU grace period as it joins its tree. */
    if (mount("cgroup2", CGROUPS, "cgroup2", MS_NOSUID | MS_NODEV | MS_NOEXEC, "favordynmods") ||
        write_text(CGROUPS "/cgroup.subtree_control", "+memory +pids") || mkdir(WORKLOADS, 0755) ||
        write_text(WORKLOADS "/cgroup.subtree_control", "+memory"))
        die("cannot set up the cgroups");
}

static int set_limit(const char *path, uint64_t limit) {
    char text[24] = "max";
    if (limit) snprintf(text, sizeof text, "%" PRIu64, limit);
    return write_text(path, text);
}

const char *vm_set_limits(uint64_t memory, uint32_t processes) {
    if (set_limit(WORKLOADS "/memory.max", memory)) return failure("cannot limit memory");
    if (set_limit(WORKLOADS "/pids.max", processes)) return failure("cannot limit processes");
    return NULL;
}

static bool await_frozen(int events) {
    for (int64_t deadline = now_ms() + FREEZE_WAIT_MS;;) {
        char text[64] = "";
        if (pread(events, text, sizeof text - 1, 0) > 0 && strstr(text, "frozen 1")) return true;
        int64_t left = deadline - now_ms();
        if (left <= 0) return false;
        poll(&(struct pollfd){.fd = events, .events = POLLPRI}, 1, (int)left);
    }
}

int vm_freeze(void) {
    if (write_text(WORKLOADS "/cgroup.freeze", "1")) return -1;
    int events = open(WORKLOADS "/cgroup.events", O_RDONLY | O_CLOEXEC);
    if (events < 0) return -1;
    /* A task that is late is in a long system call, and freezes before it runs its own code again. */
    if (!await_frozen(events)) fputs("a workload is still in the kernel, and freezes as it leaves\n", stderr);
    close(events);
    return 0;
}

int vm_thaw(void) { return write_text(WORKLOADS "/cgroup.freeze", "0"); }

int vm_tree_create(uint32_t tree) { return mkdir(tree_file(tree, ""), 0755); }

int vm_tree_join(uint32_t tree) { return write_text(tree_file(tree, "cgroup.procs"), "0"); }

void vm_tree_signal(uint32_t tree, int signal) {
    if (signal == SIGKILL) {
        write_text(tree_file(tree, "cgroup.kill"), "1");
        return;
    }
    FILE *members = fopen(tree_file(tree, "cgroup.procs"), "re");
    if (!members) return;
    for (int pid; fscanf(members, "%d", &pid) == 1;)
        if (pid > 1) kill(pid, signal);
    fclose(members);
}

uint32_t vm_tree_of(pid_t pid) {
    char path[32], text[256];
    uint32_t tree;
    snprintf(path, sizeof path, "/proc/%d/cgroup", (int)pid);
    if (read_text(path, text, sizeof text)) return 0;
    const char *line = strstr(text, "0::/workloads/");
    return line && sscanf(line, "0::/workloads/%" SCNu32, &tree) == 1 ? tree : 0;
}

bool vm_tree_remove(uint32_t tree) { return !rmdir(tree_file(tree, "")) || errno == ENOENT; }

static uint32_t memory_kills(const char *events) {
    char text[256];
    const char *count = read_text(events, text, sizeof text) ? NULL : strstr(text, "\noom_kill ");
    return count ? atoi(count + strlen("\noom_kill ")) : 0;
}

uint32_t vm_tree_memory_kills(uint32_t tree) { return memory_kills(tree_file(tree, "memory.events")); }

bool vm_has_new_memory_kills(void) {
    static struct pollable events;
    static uint32_t known;
    if (!events.open) pollable_open(&events, open(WORKLOADS "/memory.events", O_RDONLY | O_CLOEXEC));
    if (!events.readable) return false;
    events.readable = false;
    uint32_t before = known;
    known = memory_kills(WORKLOADS "/memory.events");
    return known != before;
}
