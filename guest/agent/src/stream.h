/* Streams: bytes in both directions, each with a window. One that the host opens starts with a request. */
#pragma once

#include "buffer.h"

struct stream;

/* What a stream does once its request has been read. */
struct service {
    /* Called on every pass of the event loop until the stream is finished. */
    void (*serve)(struct stream *stream);
    /* Frees the state. A stream that is not `finished` has lost its session. */
    void (*release)(struct stream *stream);
};

struct stream {
    struct stream *next;
    uint32_t id;
    struct buffer in;  /* From the host, and not yet used. */
    struct buffer out; /* Records that go out as credit allows. */
    size_t credit, consumed, credited;
    bool host_ended, host_closed;
    bool finished; /* Close it once `out` has been sent. */
    const struct service *service;
    void *state;
};

void streams_receive(enum frame type, uint32_t id, struct cursor payload);
void streams_serve(void);
void streams_drop_all(void);
size_t streams_count(void);

/* Opens a stream towards the host. */
struct stream *stream_open(const void *greeting, size_t size);
/* Drops bytes from `in`, which lets the host send more. */
void stream_consume(struct stream *stream, size_t size);
/* How much may be sent now, by link_reserve and stream_commit. */
size_t stream_room(const struct stream *stream);
void stream_commit(struct stream *stream, size_t size);
/* Answers with an error, and finishes. */
void stream_fail(struct stream *stream, enum about about, int error, const char *subject);

/* Answers a request, or gives the stream a service. The request's bytes are valid during the call alone. */
void dispatch(struct stream *stream, enum tag tag, struct cursor *request);
