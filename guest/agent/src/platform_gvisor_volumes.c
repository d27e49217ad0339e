/* gVisor cannot save a process that holds a deleted file of a volume. */
#include <dirent.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "buffer.h"
#include "platform_gvisor.h"
#include "processes.h"
#include "user.h"
#include "util.h"

/* Volumes are the only file systems of the host, which gVisor shows as 9P. */
static const char *deleted_from_volume(const char *pid, const char *link) {
    static const char mark[] = " (deleted)";
    static char found[PATH_MAX + 128];
    char path[2 * NAME_MAX + 16], target[PATH_MAX], name[32] = "";
    struct statfs system;
    snprintf(path, sizeof path, "/proc/%s/%s", pid, link);
    ssize_t length = readlink(path, target, sizeof target) - (ssize_t)strlen(mark);
    if (length <= 0 || memcmp(target + length, mark, strlen(mark))) return NULL;
    if (statfs(path, &system) < 0 || system.f_type != V9FS_MAGIC) return NULL;
    /* A file may have the mark in its name. */
    target[least(length + strlen(mark), sizeof target - 1)] = 0;
    if (access(target, F_OK) == 0) return NULL;
    snprintf(path, sizeof path, "/proc/%s/comm", pid);
    read_text(path, name, sizeof name);
    snprintf(found, sizeof found, "process %d (%.*s) holds %.*s", atoi(pid), (int)strcspn(name, "\n"), name, (int)length,
             target);
    return found;
}

static const char *deleted_file_of(const char *pid) {
    char path[NAME_MAX + 16];
    const char *found = deleted_from_volume(pid, "cwd");
    if (!found) found = deleted_from_volume(pid, "exe");
    snprintf(path, sizeof path, "/proc/%s/fd", pid);
    DIR *descriptors = opendir(path);
    for (struct dirent *entry; descriptors && !found && (entry = readdir(descriptors));) {
        snprintf(path, sizeof path, "fd/%s", entry->d_name);
        found = deleted_from_volume(pid, path);
    }
    if (descriptors) closedir(descriptors);
    return found;
}

const char *gvisor_deleted_volume_file(void) {
    DIR *processes = access(GVISOR_VOLUMES, F_OK) ? NULL : opendir("/proc");
    const char *found = NULL;
    for (struct dirent *entry; processes && !found && (entry = readdir(processes));)
        if (atoi(entry->d_name) > 1) found = deleted_file_of(entry->d_name);
    if (processes) closedir(processes);
    return found;
}

struct file_id {
    dev_t device;
    ino_t inode;
};

static void list_open_files(struct buffer *files) {
    static pid_t processes[MOST_PROCESSES], descriptors[MOST_PROCESSES];
    user_lift_checks(true);
    for (size_t i = processes_list("/proc", processes); i--;) {
        char path[48];
        int length = snprintf(path, sizeof path, "/proc/%d/fd", processes[i]);
        size_t count = processes[i] == getpid() ? 0 : processes_list(path, descriptors);
        /* That list leaves out 0 and 1. */
        for (size_t k = 0; processes[i] != getpid() && k < count + 2; k++) {
            struct stat file;
            snprintf(path + length, sizeof path - length, "/%d", k < 2 ? (int)k : descriptors[k - 2]);
            if (stat(path, &file) == 0 && S_ISREG(file.st_mode))
                put_bytes(files, &(struct file_id){file.st_dev, file.st_ino}, sizeof(struct file_id));
        }
    }
    user_lift_checks(false);
}

bool gvisor_is_open_volume_file(const char *path) {
    static struct buffer files;
    static bool listed;
    struct stat file;
    struct statfs system;
    if (lstat(path, &file) < 0 || !S_ISREG(file.st_mode) || statfs(path, &system) < 0 || system.f_type != V9FS_MAGIC)
        return false;
    if (!listed) list_open_files(&files);
    listed = true;
    return files.size && memmem(buffer_bytes(&files), files.size, &(struct file_id){file.st_dev, file.st_ino},
                                sizeof(struct file_id));
}
