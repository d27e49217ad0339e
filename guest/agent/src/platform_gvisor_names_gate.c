#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform_gvisor.h"
#include "platform_gvisor_names.h"
#include "processes.h"
#include "util.h"

enum {
    FOLLOW = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE,
    HOLD_WAIT_MS = 5000,
    /* After a thaw the agent still traces some tasks for a moment. */
    THAW_WAIT_MS = 500,
    /* How much longer tasks run than they are held for counts. */
    REST_FACTOR = 10,
    TMPFS = 0x01021994,
    OVERLAY = 0x794c7630,
};

/* The calls that make a name, with the places of their arguments, or -1. Those with flags need O_CREAT. */
static const struct maker {
    int call, folder, path, flags;
} makers[] = {
    {SYS_open, -1, 0, 1},     {SYS_openat, 0, 1, 2},     {SYS_creat, -1, 0, -1},  {SYS_mkdir, -1, 0, -1},
    {SYS_mkdirat, 0, 1, -1},  {SYS_mknod, -1, 0, -1},    {SYS_mknodat, 0, 1, -1}, {SYS_link, -1, 1, -1},
    {SYS_linkat, 2, 3, -1},   {SYS_symlink, -1, 1, -1},  {SYS_symlinkat, 1, 2, -1},
};

static volatile struct tally *tally;
static volatile int ending;

static void end_soon(int signal) { ending = signal; }

/* Traces and stops every task. Says whether it could, which it cannot where a task has another tracer. */
static bool hold_all(void) {
    static pid_t processes[MOST_PROCESSES], threads[MOST_PROCESSES];
    bool settled = false, all = true;
    pid_t self = getpid();
    for (int64_t began = now_ms(); !settled && now_ms() - began < HOLD_WAIT_MS;) {
        settled = all = true;
        for (size_t i = processes_list("/proc", processes); i--;) {
            char path[32];
            snprintf(path, sizeof path, "/proc/%d/task", processes[i]);
            for (size_t k = processes[i] == self ? 0 : processes_list(path, threads); k--;) {
                struct process task;
                bool is_new = ptrace(PTRACE_SEIZE, threads[k], 0, FOLLOW) == 0;
                bool is_ours = ptrace(PTRACE_INTERRUPT, threads[k], 0, 0) == 0;
                if (is_new) settled = false;
                else if (!process_read(threads[k], &task) || strchr("ZX", task.state)) continue;
                else if (!is_ours) all = false;
                else if (strchr("RS", task.state)) settled = false;
            }
        }
        if (!all && !ending && now_ms() - began < THAW_WAIT_MS) settled = false;
    }
    return settled && all;
}

/* Ends the gate, and with it all tracing, if there is room. */
static void count(void) {
    int64_t began = now_ms();
    bool held = hold_all();
    int64_t names = names_count(held, tally->limit, &ending);
    if (names < 0) return;
    tally->count = names;
    tally->stale = !held;
    tally->next_count_ms = now_ms() + REST_FACTOR * (now_ms() - began);
    /* Names come until the agent notices. Those count as allowed, so that removing one makes room for one. */
    if (names < tally->limit) tally->ceiling = 0;
    else if (!tally->ceiling) tally->ceiling = names;
    tally->room = tally->ceiling - names;
    if (!tally->ceiling) ending = SIGTERM;
}

/* Whether a path of this task names nothing yet, in a folder whose names are in gVisor's heap. */
static bool is_new_name(pid_t task, int folder, uintptr_t address) {
    char given[PATH_MAX + 1] = "", path[PATH_MAX + 48];
    /* The text may end just before a page that is not mapped. */
    for (size_t done = 0, size; done < PATH_MAX && strlen(given) == done; done += size) {
        size = least(PATH_MAX - done, 4096 - (address + done) % 4096);
        struct iovec ours = {given + done, size}, theirs = {(void *)(address + done), size};
        if (process_vm_readv(task, &ours, 1, &theirs, 1, 0) < 0) return false;
    }
    int length = *given == '/'        ? snprintf(path, sizeof path, "/proc/%d/root%s", task, given)
                 : folder == AT_FDCWD ? snprintf(path, sizeof path, "/proc/%d/cwd/%s", task, given)
                                      : snprintf(path, sizeof path, "/proc/%d/fd/%d/%s", task, folder, given);
    struct stat status;
    struct statfs system;
    if (lstat(path, &status) == 0 || errno != ENOENT) return false;
    while (path[length - 1] == '/') path[--length] = 0;
    strrchr(path, '/')[1] = 0;
    return statfs(path, &system) == 0 && (system.f_type == TMPFS || system.f_type == OVERLAY);
}

static void judge(pid_t task) {
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, task, 0, &registers)) return;
    long call = registers.orig_rax, result = registers.rax;
    if (result != -ENOSYS) { /* The call is over. */
        bool removes = call == SYS_unlink || call == SYS_unlinkat || call == SYS_rmdir;
        if (!result && removes) tally->room++;
        if (!result && (removes || call == SYS_rename || call == SYS_renameat || call == SYS_renameat2)) tally->stale = true;
        return;
    }
    uintptr_t arguments[] = {registers.rdi, registers.rsi, registers.rdx, registers.r10};
    for (const struct maker *maker = makers; maker < makers + COUNT(makers); maker++) {
        if (maker->call != call || (maker->flags >= 0 && !(arguments[maker->flags] & O_CREAT))) continue;
        if (!is_new_name(task, maker->folder < 0 ? AT_FDCWD : (int)arguments[maker->folder], arguments[maker->path])) return;
        if (tally->room > 0) {
            tally->room--;
            tally->stale = true;
            return;
        }
        tally->refused_tree = platform->tree_of(task);
        registers.orig_rax = -1;
        registers.rax = -ENOSPC;
        ptrace(PTRACE_SETREGS, task, 0, &registers);
    }
}

/* gVisor stops a task for good if its tracer ends while it is on its way to a stop, as each new child is. */
static _Noreturn void leave(void) {
    struct process agent;
    ptrace(PTRACE_INTERRUPT, 1, 0, 0);
    while (process_read(1, &agent) && strchr("RS", agent.state)) usleep(100);
    hold_all();
    int status;
    for (pid_t task; (task = waitpid(-1, &status, __WALL | WNOHANG)) > 0;)
        if (task > 1 && WIFSTOPPED(status)) gvisor_release(task, status);
    _exit(0);
}

void names_gate(volatile struct tally *shared) {
    tally = shared;
    close_all_but(-1);
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = end_soon}, NULL);
    sigprocmask(SIG_UNBLOCK, &term, NULL);
    /* Only for the children that it starts: its own calls are not stopped. */
    if (ptrace(PTRACE_SEIZE, 1, 0, FOLLOW)) _exit(1);
    tally->traces_agent = true;
    if (!tally->ceiling) count();
    else if (!hold_all()) tally->stale = true;
    while (!ending) {
        int status;
        pid_t task = waitpid(-1, &status, __WALL);
        if (task < 0 || !WIFSTOPPED(status)) continue;
        int signal = WSTOPSIG(status), event = status >> 16;
        bool at_call = signal == (SIGTRAP | 0x80);
        if (at_call) judge(task);
        if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) ptrace(PTRACE_LISTEN, task, 0, 0);
        else ptrace(task == 1 ? PTRACE_CONT : PTRACE_SYSCALL, task, 0, at_call || event ? 0 : signal);
        if (tally->stale && now_ms() >= tally->next_count_ms) count();
    }
    leave();
}
