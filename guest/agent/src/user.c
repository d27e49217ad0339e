#include "user.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util.h"

enum { LARGEST_TABLE = 16 << 20 };

static bool read_id(const char *text, unsigned *id) {
    size_t digits = strspn(text, "0123456789");
    unsigned long value = strtoul(text, NULL, 10);
    *id = value;
    return digits && digits <= 10 && !text[digits] && value < UINT32_MAX;
}

/* A workload may have put a FIFO or a huge file there, and neither may hold up the agent. */
static FILE *open_table(const char *path) {
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0) return NULL;
    bool plain = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_TABLE;
    FILE *table = plain ? fdopen(fd, "r") : NULL;
    if (!table) close(fd);
    return table;
}

/* By name, or else by the user's number. */
static bool find_entry(const char *name, struct user *user) {
    FILE *table = open_table("/etc/passwd");
    if (!table) return false;
    const struct passwd *entry;
    while ((entry = fgetpwent(table)) && (name ? strcmp(entry->pw_name, name) != 0 : entry->pw_uid != user->uid)) {}
    fclose(table);
    if (!entry) return false;
    user->uid = entry->pw_uid;
    user->gid = entry->pw_gid;
    snprintf(user->name, sizeof user->name, "%s", entry->pw_name);
    if (*entry->pw_dir) snprintf(user->home, sizeof user->home, "%s", entry->pw_dir);
    if (*entry->pw_shell) snprintf(user->shell, sizeof user->shell, "%s", entry->pw_shell);
    return true;
}

/* Adds the groups that list the user, and says whether one has the name, which then is the user's own. */
static bool find_groups(const char *name, struct user *user) {
    FILE *table = open_table("/etc/group");
    bool named = false;
    for (const struct group *entry; table && (entry = fgetgrent(table));) {
        if (name && !named && (named = !strcmp(entry->gr_name, name))) user->gid = entry->gr_gid;
        for (char **member = entry->gr_mem; *user->name && *member; member++)
            if (!strcmp(*member, user->name) && user->group_count < COUNT(user->groups))
                user->groups[user->group_count++] = entry->gr_gid;
    }
    if (table) fclose(table);
    return named;
}

bool user_find(const char *text, struct user *user) {
    char name[2 * LOGIN_NAME_MAX];
    if (strlen(text) >= sizeof name) return false;
    char *group = strchr(strcpy(name, text), ':');
    if (group) *group++ = 0;
    *user = (struct user){.home = "/", .shell = "/bin/sh", .group_count = 1};

    bool numeric = !*name || read_id(name, &user->uid);
    if (!find_entry(numeric ? NULL : name, user) && !numeric) {
        if (strcmp(name, "root")) return false; /* An image with no passwd still has root. */
        user->uid = 0;
    }

    bool group_is_name = group && *group && !read_id(group, &user->gid);
    if (!find_groups(group_is_name ? group : NULL, user) && group_is_name) {
        if (strcmp(group, "root")) return false;
        user->gid = 0;
    }
    user->groups[0] = user->gid;
    user->only_group = group && *group;
    return true;
}

int user_become(const struct user *user) {
    size_t count = user->only_group ? 1 : user->group_count;
    return setgroups(count, user->groups) < 0 || setgid(user->gid) < 0 || setuid(user->uid) < 0 ? -1 : 0;
}

static bool is_unchecked;

/* A worker keeps root's capabilities as permitted ones, and they count only while they are effective too. */
static int set_capabilities(bool effective) {
    enum { CAPABILITY_VERSION_3 = 0x20080522 };
    static uint32_t header[2] = {CAPABILITY_VERSION_3, 0};
    static struct {
        uint32_t effective, permitted, inheritable;
    } sets[2];
    if (!sets[0].permitted && syscall(SYS_capget, header, sets) < 0) return -1;
    for (size_t i = 0; i < COUNT(sets); i++) sets[i].effective = effective ? sets[i].permitted : 0;
    return syscall(SYS_capset, header, sets);
}

int user_act_as(const struct user *user, bool unchecked) {
    is_unchecked = unchecked || user->uid == 0;
    if (prctl(PR_SET_KEEPCAPS, 1) < 0 || user_become(user) < 0) return -1;
    return unchecked ? set_capabilities(true) : 0;
}

void user_lift_checks(bool lifted) {
    if (!is_unchecked && set_capabilities(lifted) < 0) die("change a worker's rights");
}

/* access() leaves capabilities out of account for anyone but root. */
bool user_may(const char *path, int what) { return access(path, what) == 0 || (is_unchecked && errno == EACCES); }

bool user_may_unlink(const struct stat *directory, const struct stat *file) {
    errno = EPERM;
    return is_unchecked || !(directory->st_mode & S_ISVTX) || file->st_uid == geteuid() || directory->st_uid == geteuid();
}

void user_fill_environment(const struct user *user) {
    setenv("PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", 0);
    setenv("HOME", user->home, 0);
    if (*user->name) {
        setenv("USER", user->name, 0);
        setenv("LOGNAME", user->name, 0);
    }
}
