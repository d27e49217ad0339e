/* Users, from the guest's own /etc/passwd and /etc/group. */
#pragma once

#include <limits.h>
#include <stdbool.h>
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
/* The same, but keeping root's capabilities: nothing is refused, and what is made belongs to the user. */
int user_become_unchecked(const struct user *user);
/* Sets HOME, USER, LOGNAME and PATH where they are not set. */
void user_fill_environment(const struct user *user);
