#include "stream.h"

#include <errno.h>
#include <stdlib.h>

#include "link.h"
#include "loop.h"
#include "util.h"

static struct stream *streams;
static size_t count;
static uint32_t last_id;

static void append(struct stream *stream) {
    struct stream **end = &streams;
    while (*end) end = &(*end)->next;
    stream->next = NULL;
    *end = stream;
}

static struct stream *add(uint32_t id, size_t credit) {
    struct stream *stream = allocate(sizeof *stream);
    stream->id = id;
    stream->credit = credit;
    append(stream);
    count++;
    return stream;
}

static void destroy(struct stream **place) {
    struct stream *stream = *place;
    *place = stream->next;
    count--;
    if (stream->service) stream->service->release(stream);
    buffer_free(&stream->in);
    buffer_free(&stream->out);
    free(stream);
    loop_again();
}

struct stream *stream_open(const void *greeting, size_t size) {
    last_id += 2;
    link_send(FRAME_OPEN, last_id, greeting, size);
    return add(last_id, OUTBOUND_WINDOW);
}

void streams_receive(enum frame type, uint32_t id, struct cursor payload) {
    struct stream *stream = streams;
    while (stream && stream->id != id) stream = stream->next;
    if (!stream && type == FRAME_OPEN) stream = add(id, WINDOW);
    if (!stream) return; /* The frame crossed our CLOSE. */

    if (type == FRAME_OPEN || type == FRAME_DATA) put_bytes(&stream->in, payload.at, payload.left);
    else if (type == FRAME_CREDIT) stream->credit += take_u32(&payload);
    else if (type == FRAME_END) stream->host_ended = true;
    else if (type == FRAME_CLOSE) stream->host_closed = true;
}

/* Lets the host send as much again as it has up to this point of the stream. */
static void give_credit(struct stream *stream, size_t upto) {
    if (upto < stream->credited + WINDOW / 4 || stream->host_closed) return;
    store_u32(link_reserve(), upto - stream->credited);
    link_commit(FRAME_CREDIT, stream->id, 4);
    stream->credited = upto;
}

void stream_consume(struct stream *stream, size_t size) {
    buffer_drop(&stream->in, size);
    stream->consumed += size;
    give_credit(stream, stream->consumed);
}

size_t stream_room(const struct stream *stream) {
    return stream->out.size || stream->host_closed || link_is_full() ? 0 : least(stream->credit, MAX_PAYLOAD);
}

void stream_commit(struct stream *stream, size_t size) {
    link_commit(FRAME_DATA, stream->id, size);
    stream->credit -= size;
    loop_again();
}

void stream_fail(struct stream *stream, enum about about, int error, const char *subject) {
    put_error(&stream->out, about, error, subject);
    stream->finished = true;
}

static void read_request(struct stream *stream) {
    uint8_t *bytes = buffer_bytes(&stream->in);
    size_t length = stream->in.size < RECORD_HEADER ? 0 : load_u32(bytes + 1);
    if (length > MAX_REQUEST) {
        stream_fail(stream, ABOUT_AGENT, E2BIG, "read a request");
    } else if (stream->in.size < RECORD_HEADER + length) {
        give_credit(stream, stream->in.size); /* A request may be larger than the window. */
        stream->finished = stream->host_closed;
    } else {
        dispatch(stream, bytes[0], &(struct cursor){.at = bytes + RECORD_HEADER, .left = length});
        stream_consume(stream, RECORD_HEADER + length);
        if (!stream->in.size) buffer_free(&stream->in);
        if (!stream->service) stream->finished = true;
    }
}

/* Records do not wait for a full link, so that bulk data delays no answer by more than the backlog. */
static void send_records(struct stream *stream) {
    if (stream->host_closed) stream->out.size = 0;
    for (size_t size; (size = least(stream->out.size, least(stream->credit, MAX_PAYLOAD)));) {
        link_send(FRAME_DATA, stream->id, buffer_bytes(&stream->out), size);
        buffer_drop(&stream->out, size);
        stream->credit -= size;
        loop_again();
    }
}

void streams_serve(void) {
    bool had_room = !link_is_full();
    for (struct stream **place = &streams, *stream; (stream = *place);) {
        if (!stream->service && !stream->finished) read_request(stream);
        if (stream->service && !stream->finished) stream->service->serve(stream);
        send_records(stream);
        if (stream->finished && !stream->out.size) {
            if (!stream->host_closed) link_send(FRAME_CLOSE, stream->id, NULL, 0);
            destroy(place);
        } else if (had_room && link_is_full()) {
            /* Streams that found the link full go first on the next pass. */
            had_room = false;
            struct stream *first = streams, **end = &streams;
            streams = stream->next;
            stream->next = NULL;
            while (*end) end = &(*end)->next;
            *end = first;
            place = &streams;
        } else {
            place = &stream->next;
        }
    }
}

void streams_drop_all(void) {
    while (streams) destroy(&streams);
}

size_t streams_count(void) { return count; }
