/* Stands in for the host, the clock and the rest of the agent, around the real link and streams. */
#pragma once

#include "../src/stream.h"

extern struct buffer from_host;
/* Whether a read that finds nothing gives end-of-file. */
extern bool hung_up;
extern int64_t skipped_ms;

void put_frame(enum frame type, uint32_t stream, const void *payload, size_t size);
/* Turns the agent's loop until it has read all from the host. */
void run(size_t bytes_per_read);
/* Aborts unless the agent answers the greeting. */
void start_session(void);
