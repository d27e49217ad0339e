/* Users, from the guest's own /etc/passwd and /etc/group. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

struct user {
    uid_t uid;
    gid_t gid;
    char name[LOGIN_NAME_MAX]; /* Empty for a number that has no entry. */
    char home[PATH_MAX], shell[PATH_MAX];
    gid_t groups[1024];
    size_t group_count;
    bool only_group; /* A group was named, so as in a container the user's other groups are left out. */
};

/* Reads USER or USER:GROUP, each a name or a number. The empty text is root. */
bool user_find(const char *text, struct user *user);
/* Gives 0, or -1 with errno. It leaves the heap alone. */
int user_become(const struct user *user);
/* The same for a worker. If it is unchecked, nothing is refused, and what is made belongs to the user. */
int user_act_as(const struct user *user, bool unchecked);
/* Makes a worker unchecked for a while, for the agent's own files. */
void user_lift_checks(bool lifted);
/* Whether a worker has this access, or may unlink a file from a directory that may be sticky. If not, errno says why. */
bool user_may(const char *path, int what);
bool user_may_unlink(const struct stat *directory, const struct stat *file);
/* Sets HOME, USER, LOGNAME and PATH where they are not set. */
void user_fill_environment(const struct user *user);
