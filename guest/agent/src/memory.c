#include "memory.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "loop.h"
#include "platform.h"
#include "processes.h"
#include "util.h"

/* The interpreter reads the new lines of this file, to tell a cell. */
#define KILLS RUN_DIR "/memory-kills"

enum {
    /* Processes that hold less than this together are not the cause, and may be the ones that remove it. */
    TRIFLE = 16 << 20,
    PATIENCE_MS = 50,
    SWEEP_MS = 2000,
    DESCRIPTORS_SEEN = 64,
    FEW_DESCRIPTORS = 128,
};

static uint64_t limit;
static pid_t pids[MOST_PROCESSES];
/* The living, and those that were killed and still have their memory. */
static struct process table[MOST_PROCESSES], dying[MOST_PROCESSES];
static size_t count, dying_count;
/* A member of each pool that was killed lately. */
static struct process killed_pools[4];
static size_t pool_count;
static int64_t sweep_until;
/* When the search for victims began, or 0, and whether it has stopped all processes. */
static int64_t began;
static bool stopped;

void memory_set_limit(uint64_t bytes) { limit = bytes; }

/* Among hundreds of busy processes each of the agent's calls takes a tenth of a second, while they go on filling memory.
 * One call stops them all. It is kept for that case, since a shell may notice the stop of its job. */
static void stop_all_if_late(void) {
    if (began && !stopped && now_ms() - began > PATIENCE_MS) stopped = kill(-1, SIGSTOP) == 0;
}

static bool is_dying(pid_t pid) {
    for (size_t i = 0; i < dying_count; i++)
        if (dying[i].pid == pid) return true;
    return false;
}

static void tell(struct command *command, const char *victims) {
    char text[160];
    snprintf(text, sizeof text, "The sandbox ran out of memory, so %s killed.", victims);
    int kills = open(KILLS, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, 0644);
    if (kills >= 0) dprintf(kills, "glovebox: %s\n", text), close(kills);
    command_tell(command, text);
    command->ran_out_of_memory = true;
}

/* Tells the command of a process before it can end. The format takes the process's id and name. */
static void announce(const struct process *process, const char *format) {
    struct command *command = command_of_tree(platform->tree_of(process->pid));
    char victims[96];
    snprintf(victims, sizeof victims, format, process->pid, process->name);
    if (command) tell(command, victims);
}

static void doom(struct process *process) {
    if (!is_dying(process->pid) && dying_count < MOST_PROCESSES && !platform->tree_memory_kills)
        dying[dying_count++] = *process;
    stop_all_if_late();
    kill(process->pid, SIGKILL);
    process->memory = 0;
}

/* The memory that is on its way back. A system call that fills memory runs to its end even in a killed process. */
static uint64_t dying_memory(void) {
    uint64_t bytes = 0;
    for (size_t i = dying_count; i--;) {
        struct process now;
        stop_all_if_late();
        if (process_read(dying[i].pid, &now) && (now.state != 'Z' || now.threads > 1)) bytes += dying[i].memory;
        else dying[i] = dying[--dying_count];
    }
    return bytes;
}

static void scan(void) {
    stop_all_if_late();
    size_t listed = processes_list("/proc", pids);
    count = 0;
    for (size_t i = 0; i < listed; i++) {
        stop_all_if_late();
        if (!is_dying(pids[i]) && process_read(pids[i], &table[count])) count++;
    }
}

static bool are_alike(const struct process *a, const struct process *b) {
    return a->memory && a->group == b->group && !strcmp(a->name, b->name);
}

/* A pool replaces a killed worker and waits for its result for ever. So where the other processes of a program take much
 * of the memory too, the whole program goes. Gives the memory that they had. */
static uint64_t kill_pool(struct process *member) {
    uint64_t bytes = 0;
    size_t others = 0;
    for (size_t i = 0; i < count; i++)
        if (&table[i] != member && are_alike(&table[i], member)) bytes += table[i].memory, others++;
    if (others < 2 || bytes < limit / 3 || member->group <= 1) return 0;
    announce(member, "process %d (%s) and the others of that program were");
    for (size_t i = 0; i < count; i++)
        if (&table[i] != member && are_alike(&table[i], member)) doom(&table[i]);
    doom(member);
    killed_pools[pool_count++ % COUNT(killed_pools)] = *member;
    sweep_until = now_ms() + SWEEP_MS;
    loop_again();
    return bytes;
}

void memory_sweep(void) {
    static int64_t next;
    if (!pool_count || !loop_due(next)) return;
    bool left = dying_memory();
    scan();
    for (struct process *process = table; process < table + count; process++)
        for (size_t i = least(pool_count, COUNT(killed_pools)); process->parent == 1 && i--;)
            if (are_alike(process, &killed_pools[i])) doom(process), left = true;
    if (left) sweep_until = now_ms() + SWEEP_MS;
    if (now_ms() > sweep_until) pool_count = 0;
    next = now_ms() + SWEEP_MS / 10;
    loop_again();
}

/* The name of the last process that the kernel has killed, from its log. */
static const char *last_victim(void) {
    static char name[16], line[2048];
    static int log;
    if (log <= 0) log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    for (ssize_t length; (length = read(log, line, sizeof line - 1)) > 0 || (length < 0 && errno == EPIPE);) {
        line[length < 0 ? 0 : length] = 0;
        const char *report = strstr(line, "Killed process ");
        if (report) sscanf(report, "Killed process %*d (%15[^)]", name);
    }
    return name;
}

void memory_count_kills(struct command *command) {
    uint32_t kills = platform->tree_memory_kills && command->tree ? platform->tree_memory_kills(command->tree) : 0;
    if (kills <= command->memory_kills) return;
    command->memory_kills = kills;
    tell(command, "a process was");
    const char *victim = last_victim();
    scan();
    for (struct process *process = table; process < table + count; process++)
        if (process->memory && !strcmp(process->name, victim) && platform->tree_of(process->pid) == command->tree &&
            kill_pool(process))
            return;
}

static size_t list_descriptors(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    return processes_list(path, pids);
}

/* Files in memory that have no name end with the process, and are no part of its size until it maps them. */
static uint64_t memory_files(pid_t pid) {
    uint64_t bytes = 0;
    for (size_t i = least(list_descriptors(pid), DESCRIPTORS_SEEN); i--;) {
        char path[48], target[16] = "";
        struct stat file;
        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, pids[i]);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "memfd:") && stat(path, &file) == 0)
            bytes += least(file.st_size, 2 * limit);
    }
    return bytes;
}

static int largest_first(const void *a, const void *b) {
    uint64_t first = ((const struct process *)a)->memory, second = ((const struct process *)b)->memory;
    return (first < second) - (first > second);
}

static void kill_largest(uint64_t (*in_use)(void)) {
    uint64_t freed = dying_memory(), held = 0;
    if (in_use() <= limit + freed) return;
    scan();
    uint64_t used = in_use();
    for (size_t i = 0; i < count; i++) {
        if (table[i].memory > limit / 4) table[i].memory -= least(process_mapped_files(table[i].pid), table[i].memory);
        held += table[i].memory;
    }
    uint64_t unexplained = used - least(used, held + freed);
    for (size_t i = 0; unexplained > limit / 8 && i < count; i++) {
        uint64_t bytes = least(memory_files(table[i].pid), unexplained);
        table[i].memory += bytes;
        held += bytes;
    }
    if (held < TRIFLE) return;
    qsort(table, count, sizeof *table, largest_first);
    for (size_t i = 0; i < count && used > limit + freed; i++) {
        struct process *victim = &table[i];
        if (!victim->memory) continue;
        freed += victim->memory;
        uint64_t others = kill_pool(victim);
        freed += others;
        if (others) continue;
        announce(victim, "process %d (%s) was");
        doom(victim);
    }
}

void memory_kill_largest(uint64_t (*in_use)(void), int64_t since_ms) {
    began = since_ms;
    stop_all_if_late();
    kill_largest(in_use);
    if (stopped) kill(-1, SIGCONT);
    began = stopped = 0;
}

/* An estimate from a sample, since each look takes a call. */
static size_t count_pipes_and_sockets(pid_t pid) {
    size_t all = list_descriptors(pid), found = 0;
    for (size_t i = 0; all >= FEW_DESCRIPTORS && i < DESCRIPTORS_SEEN; i++) {
        char path[48], target[8] = "";
        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, pids[i * all / DESCRIPTORS_SEEN]);
        found += readlink(path, target, sizeof target - 1) > 0 && (strstr(target, "pipe:") || strstr(target, "socket:"));
    }
    return all * found / DESCRIPTORS_SEEN;
}

void memory_kill_hoarders(void) {
    static size_t descriptors[MOST_PROCESSES];
    size_t most = FEW_DESCRIPTORS;
    scan();
    for (size_t i = 0; i < count; i++)
        if ((descriptors[i] = count_pipes_and_sockets(table[i].pid)) > most) most = descriptors[i];
    for (size_t i = 0; i < count; i++) {
        if (descriptors[i] < FEW_DESCRIPTORS || descriptors[i] < most / 2) continue;
        announce(&table[i], "process %d (%s), with its many pipes or sockets, was");
        kill(table[i].pid, SIGKILL);
    }
}
