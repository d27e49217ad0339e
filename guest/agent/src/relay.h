/* Joins a stream to a socket, with each direction's end passed on. */
#pragma once

#include "stream.h"

enum peer { PEER_WORKER, PEER_INBOUND, PEER_OUTBOUND };

/* Takes over a non-blocking socket. */
void relay_start(struct stream *stream, int fd, enum peer peer);
size_t relay_count(enum peer peer);
/* Closes a TCP socket so that the other end sees an error and not an end. */
void reset_connection(int fd);
