/* The host's connections to the guest's own ports. */
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "loop.h"
#include "network.h"
#include "relay.h"
#include "util.h"

struct attempt {
    struct pollable socket;
    uint16_t port;
    int tried; /* A server that listens on "localhost" may have taken either family. */
};

static bool try_next(struct attempt *attempt) {
    uint16_t port = htons(attempt->port);
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = port, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    while (attempt->tried < 2 && attempt->port != CAPTURE_PORT) {
        bool is_v6 = attempt->tried++;
        int fd = socket(is_v6 ? AF_INET6 : AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (fd < 0) continue;
        if (connect(fd, is_v6 ? (void *)&v6 : (void *)&v4, is_v6 ? sizeof v6 : sizeof v4) == 0 || errno == EINPROGRESS) {
            pollable_open(&attempt->socket, fd);
            return true;
        }
        close(fd);
    }
    return false;
}

static void release(struct stream *stream) {
    struct attempt *attempt = stream->state;
    pollable_close(&attempt->socket);
    free(attempt);
}

static void serve(struct stream *stream) {
    struct attempt *attempt = stream->state;
    stream->finished = stream->host_closed;
    if (attempt->socket.writable) {
        int error = 0;
        getsockopt(attempt->socket.fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
        int fd = error ? -1 : fcntl(attempt->socket.fd, F_DUPFD_CLOEXEC, 3);
        pollable_close(&attempt->socket);
        if (fd >= 0) {
            free(attempt);
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
            put_empty_record(&stream->out, TAG_OK);
            relay_start(stream, fd, PEER_INBOUND);
            return;
        }
    }
    if (!attempt->socket.open && !try_next(attempt)) {
        char port[8];
        snprintf(port, sizeof port, "%u", attempt->port);
        stream_fail(stream, ABOUT_PORT, ECONNREFUSED, port);
    }
}

void inbound_connect(struct stream *stream, struct cursor *request) {
    static const struct service service = {serve, release};
    struct attempt *attempt = allocate(sizeof *attempt);
    attempt->port = take_u32(request);
    stream->service = &service;
    stream->state = attempt;
}
