/* The limits that gVisor's kernel does not keep by itself. Without them the host would end the whole sandbox. Each
 * command inherits some, and the agent checks the others for as long as any process runs. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "children.h"
#include "loop.h"
#include "memory.h"
#include "platform_gvisor.h"
#include "platform_gvisor_names.h"
#include "util.h"

enum {
    /* The next check comes before a workload that allocates this fast could pass the limit. */
    BYTES_PER_MS = 4 << 20,
    SHORTEST_MS = 10,
    LONGEST_MS = 250,
    /* What gVisor's heap may hold for other things than files, pipes and sockets. */
    USUAL_HEAP = 128 << 20,
    /* A command can always start this many tasks, with which it can end others. */
    SPARE_TASKS = 8,
    /* Fewer tasks than this cannot crowd out the agent. */
    CROWD = 32,
};

struct gvisor_limits gvisor_limits;

/* Classic BPF over struct seccomp_data. A jump counts the instructions that it passes over. */
struct instruction {
    uint16_t code;
    uint8_t if_true, if_false;
    uint32_t operand;
};

enum { LOAD = 0x20, IF_EQUAL = 0x15, IF_ABOVE = 0x25, IF_ANY_BIT = 0x45, RETURN = 0x06 };
enum { CALL = 0, DESCRIPTOR = 16, OFFSET_LOW = 40, OFFSET_HIGH = 44 };
enum { LENGTH_LOW = 24, LENGTH_HIGH = 28, PROTECTION = 32, FLAGS = 40 };
enum { ALLOW = 0x7fff0000, FAIL = 0x00050000, FILTER_MODE = 2 };

static int add_filter(struct instruction *instructions, uint16_t length) {
    struct {
        uint16_t length;
        struct instruction *instructions;
    } program = {length, instructions};
    return prctl(PR_SET_SECCOMP, FILTER_MODE, &program);
}

/* A terminal fails pwritev with ESPIPE on Linux, and with EINVAL here. Zig's library tries it first, and writes in the
 * usual way only after ESPIPE, so a program such as opencode would show nothing. */
int gvisor_mend_terminal(void) {
    struct instruction filter[] = {
        {LOAD, 0, 0, CALL},
        {IF_EQUAL, 1, 0, SYS_pwritev},
        {IF_EQUAL, 0, 7, SYS_pwritev2},
        {LOAD, 0, 0, DESCRIPTOR},
        {IF_EQUAL, 1, 0, STDOUT_FILENO},
        {IF_EQUAL, 0, 4, STDERR_FILENO},
        {LOAD, 0, 0, OFFSET_LOW},
        {IF_EQUAL, 0, 2, 0},
        {LOAD, 0, 0, OFFSET_HIGH},
        {IF_EQUAL, 1, 0, 0},
        {RETURN, 0, 0, ALLOW},
        {RETURN, 0, 0, FAIL | ESPIPE},
    };
    return add_filter(filter, COUNT(filter));
}

/* Linux refuses to map more memory than there is, and gVisor does not. One read into such a buffer cannot be
 * interrupted, so the host would end the whole sandbox before the agent could end the reader. */
static int refuse_huge_mappings(uint64_t most) {
    struct instruction filter[] = {
        {LOAD, 0, 0, CALL},
        {IF_EQUAL, 0, 10, SYS_mmap},
        {LOAD, 0, 0, PROTECTION},
        {IF_ANY_BIT, 0, 8, PROT_WRITE},
        {LOAD, 0, 0, FLAGS},
        {IF_ANY_BIT, 0, 6, MAP_ANONYMOUS},
        {IF_ANY_BIT, 5, 0, MAP_NORESERVE},
        {LOAD, 0, 0, LENGTH_HIGH},
        {IF_ABOVE, 4, 0, (uint32_t)(most >> 32)},
        {IF_EQUAL, 0, 2, (uint32_t)(most >> 32)},
        {LOAD, 0, 0, LENGTH_LOW},
        {IF_ABOVE, 1, 0, (uint32_t)most},
        {RETURN, 0, 0, ALLOW},
        {RETURN, 0, 0, FAIL | ENOMEM},
    };
    /* When mmap fails, malloc tries brk, which is all that gVisor applies this limit to. */
    return setrlimit(RLIMIT_DATA, &(struct rlimit){most, RLIM_INFINITY}) || add_filter(filter, COUNT(filter));
}

int gvisor_inherit_limits(void) {
    rlim_t processes = gvisor_limits.processes;
    if (processes && setrlimit(RLIMIT_NPROC, &(struct rlimit){processes, processes})) return -1;
    return gvisor_limits.memory && refuse_huge_mappings(gvisor_limits.memory) ? -1 : 0;
}

/* A figure of a file in /proc, in bytes. The file stays open, since each call counts when the CPUs are crowded. */
static uint64_t read_size(int *fd, const char *path, const char *label) {
    char text[1024] = "";
    if (*fd <= 0) *fd = open(path, O_RDONLY | O_CLOEXEC);
    const char *at = pread(*fd, text, sizeof text - 1, 0) > 0 ? strstr(text, label) : NULL;
    return at ? strtoull(at + strlen(label), NULL, 10) << 10 : 0;
}

/* Pages of processes and of files in memory. It makes gVisor scan the memory, but unlike sysinfo it can show an excess,
 * and leaves out what is freed or only caches a volume. */
static uint64_t memory_in_use(void) {
    static int fd;
    return read_size(&fd, "/proc/meminfo", "AnonPages:");
}

/* Garbage stays in the heap for a while after a kill or a capture, so only what comes on top of that counts. */
static uint64_t explained;

void gvisor_excuse_heap(void) { explained = UINT64_MAX; }

static void check_heap(uint64_t heap) {
    uint64_t usual = USUAL_HEAP + names_heap();
    explained = least(explained, heap);
    if (heap < (explained > usual ? explained : usual) + gvisor_limits.memory) return;
    memory_kill_hoarders();
    explained = heap;
}

/* gVisor does not add up the tasks of a group's children. So near the limit, each tree may add only what is left. */
static void share_tasks(uint32_t tasks) {
    static bool was_tight;
    uint32_t limit = gvisor_limits.processes, left = limit - least(tasks, limit);
    bool tight = tasks > limit / 2;
    DIR *trees = limit && (tight || was_tight) ? opendir(GVISOR_WORKLOADS) : NULL;
    if (!trees) return;
    was_tight = tight;
    for (struct dirent *entry; (entry = readdir(trees));) {
        char path[96], text[24];
        int tree = atoi(entry->d_name);
        snprintf(path, sizeof path, GVISOR_WORKLOADS "/%d/pids.current", tree);
        if (!tree || read_text(path, text, sizeof text)) continue;
        size_t most = tight ? least(atoi(text) + left, limit) : limit;
        snprintf(text, sizeof text, "%zu", most < SPARE_TASKS ? SPARE_TASKS : most);
        snprintf(path, sizeof path, GVISOR_WORKLOADS "/%d/pids.max", tree);
        write_text(path, text);
    }
    closedir(trees);
}

/* These take many calls, and reading the heap's size stops gVisor for a moment. */
static void check_others(uint32_t tasks) {
    static int fd;
    static int64_t next;
    int64_t began = now_ms();
    if (began < next) return;
    uint64_t heap = read_size(&fd, "/proc/sentry-meminfo", "HeapAlloc:");
    check_heap(heap);
    names_check(heap, tasks);
    share_tasks(tasks - 1);
    next = now_ms() + LONGEST_MS / 2 + least(4 * (now_ms() - began), 10 * LONGEST_MS);
}

void gvisor_enforce_limits(void) {
    static int64_t next;
    uint64_t limit = gvisor_limits.memory;
    struct sysinfo info;
    names_tend();
    if (!limit || !children_exist() || !loop_due(next)) return;
    int64_t began = now_ms();
    if (sysinfo(&info)) return;
    uint64_t used = (uint64_t)(info.totalram - info.freeram) * info.mem_unit;
    /* gVisor can lose a SIGCONT that reaches a traced task. */
    if (used > limit && (used = memory_in_use()) > limit)
        memory_kill_largest(memory_in_use, info.procs > CROWD && !names_are_traced() ? began : 0);
    check_others(info.procs);
    size_t wait = used > limit ? 0 : least((limit - used) / BYTES_PER_MS, LONGEST_MS);
    next = now_ms() + (wait < SHORTEST_MS ? SHORTEST_MS : wait);
    if (loop_due(next)) loop_again();
}
