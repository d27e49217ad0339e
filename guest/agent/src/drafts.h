/* Private directories in which a worker puts new content together, until a rename gives it its place. Each lies in
 * DRAFTS at the top of a mount, which exists only while it is in use. Listings, archives and watches skip it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define DRAFTS ".glovebox-drafts"
/* The draft of a small file lies beside it, for a moment and during the worker's turn. */
#define SMALL_DRAFT ".glovebox-draft"

bool is_drafts(const char *name);

/* Makes one on the mount that this directory is on, or would be on. Gives its path, or NULL with errno. */
const char *drafts_open(const char *directory);
/* Removes the newest one, with what is left in it. */
void drafts_close(void);
void drafts_close_all(void);

/* Waits until no other worker is putting content in its place. The turn lasts until the worker ends. */
void drafts_take_turn(void);

/* In the agent: removes what a killed child has left. */
void drafts_orphaned(pid_t pid);
