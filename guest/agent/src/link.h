/* Sessions and frames: each frame is delivered once and in order, however often the transport is cut. */
#pragma once

#include "buffer.h"

void link_open(void);
/* Reads from the transport, and hands whole frames to the streams. */
void link_receive(void);
void link_flush(void);

/* Whether so much is unacknowledged that bulk data should wait. */
bool link_is_full(void);

void link_send(enum frame type, uint32_t stream, const void *payload, size_t size);
/* Room for a payload of up to MAX_PAYLOAD, which link_commit sends with no copy. */
uint8_t *link_reserve(void);
void link_commit(enum frame type, uint32_t stream, size_t size);
