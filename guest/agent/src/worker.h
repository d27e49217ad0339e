/* The inside of a child that answers one request. It may block, it has its user's rights alone, and it exits rather
 * than free anything. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "buffer.h"

extern int worker_socket;
/* The records that have not been sent yet. */
extern struct buffer worker_out;

void worker_flush(void);
/* Sends OK, and exits. */
_Noreturn void worker_succeed(void);
/* Sends errno as an error about this path, and exits. */
_Noreturn void worker_fail(const char *path);
_Noreturn void worker_exit(void);

/* The host's next record, valid until the next call. If the host is gone, the tag is TAG_ERROR. */
enum tag worker_receive(struct cursor *record);

/* Sends an entry under this name. Owners' names and attributes cost look-ups, so they are optional. */
void send_entry(const char *path, const char *name, const struct stat *status, bool with_owner);
/* Sends a file's bytes until its end or this many, and gives how many. */
uint64_t send_content(const char *path, int fd, uint64_t most);

/* Calls `visit` for each entry of a directory, with the entry's path in `path` for that time. One that vanishes
 * meanwhile is left out. It gives 0, or -1 with errno if the directory cannot be read. */
typedef void visitor(char path[static PATH_MAX], const struct stat *status);
int each_entry(char path[static PATH_MAX], visitor *visit);
/* Whether it leaves out the drafts of other workers too. */
extern bool skips_drafts;
