/* The volume guard gives a gVisor guest ENOSPC when a volume is full. A volume is a plain folder of the host, which has
 * no size of its own, so the guard answers the engine's system calls that could make one grow.
 *
 *   volume-guard SIZE... -- PROGRAM ARGUMENT...
 *
 * It takes the size of each volume in bytes, runs in the engine's jail beside PROGRAM, and ends when that and all its
 * descendants have ended. If the guard dies first, the kernel fails those calls. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "usage.h"

enum { MAX_VOLUMES = 8 };

/* What is used is an upper bound: it grows with each call that is allowed, and only a measurement lowers it. */
static struct {
    uint64_t size, used;
} volumes[MAX_VOLUMES];
static int volume_count;

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define ASK_ABOUT(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(USER_NOTIF)

/* A rename adds nothing, but it must wait for a measurement, which could otherwise miss a folder on the move. */
static int install_filter(void) {
    struct sock_filter filter[] = {
        LOAD(arch),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
        RETURN(ALLOW),
        LOAD(nr),
        ASK_ABOUT(pwrite64),
        ASK_ABOUT(pwritev2),
        ASK_ABOUT(fallocate),
        ASK_ABOUT(mkdirat),
        ASK_ABOUT(mknodat),
        ASK_ABOUT(symlinkat),
        ASK_ABOUT(linkat),
        ASK_ABOUT(renameat),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
        LOAD(args[2]),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_CREAT, 0, 1),
        RETURN(USER_NOTIF),
        RETURN(ALLOW),
    };
    struct sock_fprog program = {sizeof filter / sizeof *filter, filter};
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
}

static uint64_t vector_length(pid_t caller, uint64_t address, uint64_t count) {
    static struct iovec parts[IOV_MAX];
    size_t size = (count < IOV_MAX ? count : IOV_MAX) * sizeof *parts;
    if (process_vm_readv(caller, &(struct iovec){parts, size}, 1, &(struct iovec){(void *)address, size}, 1, 0) < 0)
        return INT64_MAX;
    uint64_t length = 0;
    for (size_t i = 0; i < size / sizeof *parts; i++) length += parts[i].iov_len;
    return length;
}

static uint64_t blocks_up_to(uint64_t offset) { return (offset + BLOCK - 1) / BLOCK; }

/* The most by which a call can make its volume grow. The link is that of the file or folder that it acts on. */
static uint64_t growth(const struct seccomp_notif *call, const char *link) {
    const __u64 *argument = call->data.args;
    uint64_t offset = argument[3], length = argument[2];
    switch (call->data.nr) {
    case SYS_pwrite64: break;
    case SYS_pwritev2: length = vector_length(call->pid, argument[1], argument[2]); break;
    case SYS_fallocate: offset = argument[2], length = argument[3]; break;
    case SYS_renameat: return 0;
    default: return BLOCK;
    }
    uint64_t first = offset / BLOCK, end = blocks_up_to(offset + length);
    struct stat file;
    /* A file with no holes has its blocks already, up to its length. */
    if (!stat(link, &file) && file.st_blocks * 512 >= file.st_size && blocks_up_to(file.st_size) > first)
        first = blocks_up_to(file.st_size);
    return end > first ? (end - first) * BLOCK : 0;
}

/* Gives the error with which a call fails, or 0 if it may go ahead. */
static int judge(const struct seccomp_notif *call) {
    int position = call->data.nr == SYS_symlinkat ? 1 : call->data.nr == SYS_linkat ? 2 : 0;
    char link[48];
    snprintf(link, sizeof link, "/proc/%u/fd/%d", call->pid, (int)call->data.args[position]);
    int number = usage_volume_of(link);
    if (number == -1) return 0;
    uint64_t more = growth(call, link), measured;
    if (!more) return 0;
    if (number < 0 || number >= volume_count) return ENAMETOOLONG;
    uint64_t size = volumes[number].size, *used = &volumes[number].used;
    if (*used + more > size && usage_measure(number, call->pid, &measured)) *used = measured;
    if (*used + more > size) return ENOSPC;
    *used += more;
    return 0;
}

static _Noreturn void serve(int listener) {
    /* Since Linux 6.6 this makes a round trip several times quicker. */
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);
    for (struct pollfd ready = {listener, POLLIN, 0}; !(ready.revents & POLLHUP);) {
        struct seccomp_notif call = {0};
        /* A signal can make the caller take its call back at any moment. It then calls again. */
        if (poll(&ready, 1, -1) < 0 || !(ready.revents & POLLIN) || ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
            continue;
        int error = judge(&call);
        struct seccomp_notif_resp answer = {call.id, 0, -error, error ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
    _exit(0);
}

static void require_kernel(void) {
    struct utsname host;
    int major, minor;
    if (uname(&host) || sscanf(host.release, "%d.%d", &major, &minor) != 2 || major * 1000 + minor < 5009)
        errx(1, "Writing to a volume needs Linux 5.9 or newer. Upgrade the host, or mount the volume with :ro.");
}

int main(int argc, char **argv) {
    require_kernel();
    int at = 1;
    for (; at < argc && strcmp(argv[at], "--") && volume_count < MAX_VOLUMES; at++, volume_count++)
        volumes[volume_count].used = volumes[volume_count].size = strtoull(argv[at], NULL, 10);
    if (at + 1 >= argc || strcmp(argv[at], "--")) errx(2, "Usage: volume-guard SIZE... -- PROGRAM ARGUMENT...");

    /* The guard must not be under the filter, so it starts first, and shares descriptors until the parent's exec. */
    int cue[2], listener;
    pid_t guard = pipe2(cue, O_CLOEXEC) ? -1 : syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
    if (guard < 0) err(1, "Cannot start");
    if (guard == 0) {
        if (read(cue[0], &listener, sizeof listener) != sizeof listener || listener < 0) _exit(1);
        serve(listener);
    }
    listener = install_filter();
    if (write(cue[1], &listener, sizeof listener) != sizeof listener || listener < 0) err(1, "Cannot filter calls");
    execv(argv[at + 1], argv + at + 1);
    err(1, "Cannot run %s", argv[at + 1]);
}
