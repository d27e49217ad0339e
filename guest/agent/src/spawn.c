#include "spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "children.h"
#include "platform.h"
#include "util.h"

enum { LONGEST_REFUSAL = 4096 };

/* The two ends of stdin, stdout, stderr and the report. Those that are not used are -1. */
enum { REPORT = 3, ENDS };
struct ends {
    int ours[ENDS], theirs[ENDS];
};

/* The child may run in the agent's memory, so all that it needs of the heap is made before it starts. */
struct plan {
    uint32_t tree;
    const struct launch *launch;
    const int *fds;
    struct buffer refusal;
};

static _Noreturn void refuse(struct plan *plan, enum about about, const char *subject) {
    put_error(&plan->refusal, about, errno, subject);
    write_all(plan->fds[REPORT], buffer_bytes(&plan->refusal), plan->refusal.size);
    _exit(127);
}

/* The agent waits for the exec, so a child that a workload stops before it must go on. The exec deletes the timer. */
static int defy_stops(void) {
    struct timespec period = {.tv_nsec = 10 * 1000 * 1000};
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    int timer;
    if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0) return -1;
    return syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){period, period}, NULL);
}

static int become(void *argument) {
    struct plan *plan = argument;
    const struct launch *launch = plan->launch;
    const struct user *user = launch->user;
    if (platform->lends_memory && defy_stops() < 0) refuse(plan, ABOUT_AGENT, "set a timer");
    if (launch->has_terminal && platform->mend_terminal && platform->mend_terminal() < 0)
        refuse(plan, ABOUT_AGENT, "mend the terminal");
    if (platform->tree_join(plan->tree) < 0) refuse(plan, ABOUT_AGENT, "join a process tree");

    children_set_apart(launch->has_terminal);
    for (int fd = 0; fd < 3; fd++) {
        if (dup2(plan->fds[launch->has_terminal ? 1 : fd], fd) < 0) refuse(plan, ABOUT_AGENT, "set up descriptors");
        /* Or else the user could not open /dev/stdout. */
        if (user->uid && (fd || launch->has_stdin)) fchown(fd, user->uid, user->gid);
    }
    if (launch->has_terminal && ioctl(0, TIOCSCTTY, 0) < 0) refuse(plan, ABOUT_AGENT, "take the terminal");

    /* As root, so that any user can be run in the sandbox's working directory. */
    if (*launch->workdir != '/') chdir(user->home);
    if (*launch->workdir && chdir(launch->workdir) < 0) refuse(plan, ABOUT_WORKDIR, launch->workdir);
    if (user_become(user) < 0) refuse(plan, ABOUT_AGENT, "change user");

    unblock_signals();
    execvp(launch->argv[0], launch->argv);
    refuse(plan, ABOUT_PROGRAM, launch->argv[0]);
}

static pid_t start_child(uint32_t tree, const struct launch *launch, const int *fds) {
    struct plan plan = {.tree = tree, .launch = launch, .fds = fds};
    buffer_reserve(&plan.refusal, LONGEST_REFUSAL);
    environ = launch->env;
    user_fill_environment(launch->user);
    if (launch->has_terminal) setenv("TERM", "xterm-256color", 0);
    pid_t pid = children_spawn(become, &plan);
    int error = errno;
    clearenv();
    buffer_free(&plan.refusal);
    return errno = error, pid;
}

static int open_pipe(int *read_end, int *write_end) {
    int fds[2];
    if (pipe2(fds, O_CLOEXEC) < 0) return -1;
    *read_end = fds[0];
    *write_end = fds[1];
    return 0;
}

static int open_pipes(struct ends *ends, const struct launch *launch) {
    int in = launch->has_stdin ? open_pipe(&ends->theirs[0], &ends->ours[0])
                               : (ends->theirs[0] = open("/dev/null", O_RDONLY | O_CLOEXEC));
    if (in < 0 || open_pipe(&ends->ours[1], &ends->theirs[1]) < 0) return -1;
    return open_pipe(&ends->ours[2], &ends->theirs[2]);
}

static int open_terminal_ends(struct ends *ends, const struct launch *launch) {
    struct termios modes;
    if (open_terminal(&ends->ours[1], &ends->theirs[1]) < 0 || tcgetattr(ends->theirs[1], &modes) < 0) return -1;
    modes.c_iflag |= IUTF8;
    tcsetattr(ends->theirs[1], TCSANOW, &modes);
    ioctl(ends->ours[1], TIOCSWINSZ, &(struct winsize){.ws_col = launch->columns, .ws_row = launch->rows});
    return ends->ours[0] = fcntl(ends->ours[1], F_DUPFD_CLOEXEC, 3);
}

int spawn(struct command *command, const struct launch *launch) {
    struct ends ends = {{-1, -1, -1, -1}, {-1, -1, -1, -1}};
    bool opened = (launch->has_terminal ? open_terminal_ends : open_pipes)(&ends, launch) >= 0 &&
                  open_pipe(&ends.ours[REPORT], &ends.theirs[REPORT]) == 0;
    command->pid = opened ? start_child(command->tree, launch, ends.theirs) : -1;

    int error = errno;
    struct pollable *pollables[ENDS] = {&command->in, &command->out[0], &command->out[1], &command->report};
    for (int i = 0; i < ENDS; i++) {
        if (ends.theirs[i] >= 0) close(ends.theirs[i]);
        if (ends.ours[i] < 0) continue;
        if (command->pid < 0) {
            close(ends.ours[i]);
        } else {
            fcntl(ends.ours[i], F_SETFL, O_NONBLOCK);
            pollable_open(pollables[i], ends.ours[i]);
        }
    }
    errno = error;
    return command->pid < 0 ? -1 : 0;
}
