#include "relay.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "link.h"
#include "loop.h"
#include "util.h"

struct relay {
    struct pollable socket;
    enum peer peer;
    bool read_ended, write_ended;
};

static size_t counts[PEER_OUTBOUND + 1];

static void close_by_reset(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
}

void reset_connection(int fd) {
    close_by_reset(fd);
    close(fd);
}

static void to_socket(struct stream *stream, struct relay *relay) {
    if (stream->in.size && !relay->write_ended) {
        ssize_t count = pollable_write(&relay->socket, buffer_bytes(&stream->in), stream->in.size);
        if (count >= 0) stream_consume(stream, count);
        else if (count != WOULD_BLOCK) relay->write_ended = true;
    }
    if (relay->write_ended) {
        stream_consume(stream, stream->in.size);
    } else if (!stream->in.size && (stream->host_ended || stream->host_closed)) {
        shutdown(relay->socket.fd, SHUT_WR);
        relay->write_ended = true;
    }
}

static void from_socket(struct stream *stream, struct relay *relay) {
    /* With the host gone, bytes are still read and dropped: closing over them would reset the connection, and lose the
     * end of what the host has sent. */
    size_t room = stream->host_closed ? MAX_PAYLOAD : stream_room(stream);
    if (!room || relay->read_ended || !relay->socket.readable) return;
    ssize_t count = pollable_read(&relay->socket, link_reserve(), room);
    if (count == WOULD_BLOCK || (count > 0 && stream->host_closed)) return;
    if (count > 0) {
        stream_commit(stream, count);
        return;
    }
    relay->read_ended = true;
    if (stream->host_closed) return;
    if (count == 0) link_send(FRAME_END, stream->id, NULL, 0);
    stream->finished = count < 0 || relay->peer == PEER_WORKER;
}

static void serve(struct stream *stream) {
    struct relay *relay = stream->state;
    to_socket(stream, relay);
    from_socket(stream, relay);
    stream->finished |= relay->write_ended && (relay->read_ended || stream->host_closed);
}

static void release(struct stream *stream) {
    struct relay *relay = stream->state;
    if (!stream->finished && relay->peer != PEER_WORKER) close_by_reset(relay->socket.fd);
    pollable_close(&relay->socket);
    counts[relay->peer]--;
    free(relay);
}

void relay_start(struct stream *stream, int fd, enum peer peer) {
    static const struct service service = {serve, release};
    struct relay *relay = allocate(sizeof *relay);
    relay->peer = peer;
    pollable_open(&relay->socket, fd);
    relay->socket.writable = true;
    counts[peer]++;
    stream->service = &service;
    stream->state = relay;
    loop_again();
}

size_t relay_count(enum peer peer) { return counts[peer]; }
