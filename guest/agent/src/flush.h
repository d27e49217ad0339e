/* Where the files are on the host's disk: sends there what workloads wrote without a sync, so that it outlives the
 * engine. The kernel would wait half a minute, and for ever once the host has suspended an idle engine. */
#pragma once

#include <stdbool.h>

#include "wire.h"

/* Every process that writes goes back to a request, so flushes go on from one until no process is left. */
void flush_note(enum tag request);
void flush_serve(void);
/* Whether something may have been written since the last flush began. */
bool flush_is_pending(void);
