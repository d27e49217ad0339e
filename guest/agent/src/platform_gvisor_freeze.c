/* Freezing under gVisor, which has no freezer. The agent traces each thread and interrupts it. Unlike a stop by signal,
 * that tells no parent, runs no handler and hangs up on no process group. A capture keeps the threads stopped. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "children.h"
#include "platform_gvisor.h"
#include "util.h"

enum { MOST_ROUNDS = 16, ERESTARTNOHAND = 514, LONGEST_REPEATED_WAIT_MS = 1000 };

static bool caught_one;

static bool can_run(pid_t thread) {
    char path[32], stat[256];
    snprintf(path, sizeof path, "/proc/%d/stat", thread);
    const char *after_name = read_text(path, stat, sizeof stat) ? NULL : strrchr(stat, ')');
    return after_name && !strchr("TtZX", after_name[2]);
}

/* A stopped job is left alone, since gVisor can lose a SIGCONT that reaches a traced one. So is a debugger's child. */
static void stop(pid_t thread, int options) {
    if (!can_run(thread) || ptrace(PTRACE_SEIZE, thread, 0L, (long)options) < 0) return;
    ptrace(PTRACE_INTERRUPT, thread, 0L, 0L);
    caught_one = true;
}

int gvisor_freeze(void) {
    /* A thread goes on when its stop is collected. */
    children_hold(true);
    caught_one = true;
    for (int round = 0; round < MOST_ROUNDS && caught_one; round++) {
        caught_one = false;
        /* With these options, a thread that is in the middle of a fork has a child that is born stopped. */
        if (gvisor_each_thread(stop, PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE) < 0) return -1;
    }
    return 0;
}

int gvisor_thaw(void) {
    children_hold(false);
    return 0;
}

/* A repeated call has its whole timeout again, so a long one is left to the program, which knows what remains of it. */
static bool may_repeat(const struct user_regs_struct *call) {
    switch (call->orig_rax) {
    case SYS_epoll_wait:
    case SYS_epoll_pwait: return (int)call->r10 <= LONGEST_REPEATED_WAIT_MS;
    case SYS_epoll_pwait2:
    case SYS_semtimedop: return !call->r10;
    case SYS_rt_sigtimedwait: return !call->rdx;
    default: return call->orig_rax == SYS_semop;
    }
}

/* The kernel repeats most calls that a stop has interrupted. It is told to repeat the rest too, unless a handler runs. */
static void hide_interruption(pid_t thread) {
    struct user_regs_struct call;
    if (ptrace(PTRACE_GETREGS, thread, 0L, &call) < 0 || (long)call.rax != -EINTR || !may_repeat(&call)) return;
    call.rax = -ERESTARTNOHAND;
    ptrace(PTRACE_SETREGS, thread, 0L, &call);
}

void gvisor_release(pid_t thread, int status) {
    int event = status >> 16;
    if (event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP) {
        /* Its job was stopped just as it was caught. It reports again once that is continued. */
        ptrace(PTRACE_LISTEN, thread, 0L, 0L);
        return;
    }
    hide_interruption(thread);
    /* Without an event it stopped on its way to a signal, which it must still get. */
    ptrace(PTRACE_DETACH, thread, 0L, event ? 0L : (long)WSTOPSIG(status));
}
