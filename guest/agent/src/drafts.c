/* A draft is named NUMBER.RANDOM. While it is in use, the link MARKS/NUMBER leads to it. The links do not outlast a
 * boot, so the next write to a mount also removes what a crash has left there. */
#include "drafts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include "children.h"
#include "mounts.h"
#include "platform.h"
#include "user.h"
#include "util.h"

#define MARKS RUN_DIR "/drafts"

/* An archive has one, and needs a second for what it puts on another mount. */
enum { EACH_WORKER = 2 };

static char drafts[EACH_WORKER][PATH_MAX];
static int count;

static const char *mark(long number) {
    static char path[64];
    snprintf(path, sizeof path, MARKS "/%ld", number);
    return path;
}

static long number_of(pid_t pid, int index) { return (long)pid * EACH_WORKER + index; }

static bool read_mark(long number, char draft[static PATH_MAX]) {
    ssize_t length = readlink(mark(number), draft, PATH_MAX - 1);
    draft[length < 0 ? 0 : length] = 0;
    return strstr(draft, "/" DRAFTS "/");
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    remove(path);
    return 0;
}

static void discard(char *draft) {
    if (rmdir(draft) < 0) nftw(draft, remove_one, PATH_MAX, FTW_DEPTH | FTW_PHYS);
    *strrchr(draft, '/') = 0;
    rmdir(draft);
}

static void discard_unused(const char *parent) {
    DIR *listing = opendir(parent);
    char path[PATH_MAX];
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (*name == '.' || (read_mark(atol(name), path) && !strcmp(strrchr(path, '/') + 1, name))) continue;
        if (snprintf(path, sizeof path, "%s/%s", parent, name) < PATH_MAX) discard(path);
    }
    if (listing) closedir(listing);
}

static int make(const char *parent, char draft[static PATH_MAX]) {
    long number = number_of(getpid(), count);
    unsigned random = 0;
    getrandom(&random, sizeof random, GRND_NONBLOCK);
    if (snprintf(draft, PATH_MAX, "%s/%ld.%x", parent, number, random) >= PATH_MAX) return errno = ENAMETOOLONG, -1;
    if (symlink(draft, mark(number)) < 0) {
        unlink(mark(number));
        if ((mkdir(MARKS, 0700) < 0 && errno != EEXIST) || symlink(draft, mark(number)) < 0) return -1;
    }
    count++;
    /* The last worker to leave removes the parent, which may happen between these two steps. */
    for (int tries = 0; tries < 100; tries++) {
        if (mkdir(parent, 0755) < 0) {
            if (errno != EEXIST) break;
            discard_unused(parent);
        }
        if (mkdir(draft, 0700) == 0) return 0;
        if (errno != ENOENT) break;
    }
    int error = errno;
    drafts_close();
    errno = error;
    return -1;
}

const char *drafts_open(const char *directory) {
    char parent[PATH_MAX + sizeof DRAFTS], *draft = drafts[count];
    if (nearest_directory(directory, parent) < 0) return NULL;
    mount_top(parent);
    user_lift_checks(true);
    int made = make(strcat(parent, "/" DRAFTS), draft);
    user_lift_checks(false);
    return made < 0 ? NULL : draft;
}

void drafts_close(void) {
    user_lift_checks(true);
    discard(drafts[--count]);
    unlink(mark(number_of(getpid(), count)));
    user_lift_checks(false);
}

void drafts_close_all(void) {
    while (count) drafts_close();
}

bool is_drafts(const char *name) { return !strcmp(name, DRAFTS) || !strcmp(name, SMALL_DRAFT); }

void drafts_take_turn(void) {
    static bool has_turn;
    if (!has_turn) flock(open(RUN_DIR, O_RDONLY), LOCK_EX);
    has_turn = true;
}

void drafts_orphaned(pid_t pid) {
    char draft[PATH_MAX];
    for (int index = 0; index < EACH_WORKER && read_mark(number_of(pid, index), draft); index++) {
        unlink(mark(number_of(pid, index)));
        if (children_fork() != 0) continue;
        close_all_but(-1);
        discard(draft);
        _exit(0);
    }
}
