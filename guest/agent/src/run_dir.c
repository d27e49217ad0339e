#include "run_dir.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util.h"

#define DEEPEST 8
#define FOLDER (O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

/* Closes both descriptors. What cannot be copied is left out, which is no reason not to boot. */
static void copy_folders(int from, int to, int depth) {
    DIR *listing = from < 0 ? NULL : fdopendir(from);
    for (const struct dirent *entry; listing && depth < DEEPEST && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        struct stat status;
        if (!depth && !strcmp(name, "glovebox")) continue;
        /* "." and ".." exist already, so they end here. */
        if (fstatat(from, name, &status, AT_SYMLINK_NOFOLLOW) || !S_ISDIR(status.st_mode) || mkdirat(to, name, 0700))
            continue;
        copy_folders(openat(from, name, FOLDER), openat(to, name, FOLDER), depth + 1);
        if (!fchownat(to, name, status.st_uid, status.st_gid, 0)) fchmodat(to, name, status.st_mode & 07777, 0);
    }
    if (listing) closedir(listing);
    if (to >= 0) close(to);
}

int run_dir_mount(const char *path, const char *options) {
    if (make_directories(path)) return -1;
    int covered = open(path, FOLDER);
    if (mount("tmpfs", path, "tmpfs", MS_NOSUID | MS_NODEV, options)) return -1;
    copy_folders(covered, open(path, FOLDER), 0);
    return 0;
}
