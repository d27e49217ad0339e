#include "network.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

#include "loop.h"
#include "platform.h"
#include "relay.h"
#include "util.h"

enum {
    /* More wait in the listener's queue. */
    MOST_OUTBOUND = 256,
    MOST_WAITING = 1024,
    ORIGINAL_DESTINATION = 80,
};

static struct pollable listener;
static bool prepared;

int bound_socket(int type, uint32_t address, uint16_t port) {
    struct sockaddr_in local = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(address)};
    int fd = socket(AF_INET, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&local, sizeof local) < 0) die("bind port %d", port);
    return fd;
}

void network_init(void) {
    bool by_lookup = platform->steering == STEER_SOCKET_LOOKUP;
    const char *problem = by_lookup ? loopback_prepare(true) : NULL;
    int fd = bound_socket(SOCK_STREAM, INADDR_LOOPBACK, CAPTURE_PORT);
    if (listen(fd, MOST_WAITING) < 0) die("listen");
    if (by_lookup && !problem) problem = steer_by_socket_lookup(fd);
    if (problem) die("%s", problem);
    pollable_open(&listener, fd);
    dns_init();
}

const char *network_prepare(bool restored) {
    /* What waited in the queue at a capture is the source's to send, and no copy's. */
    listener.readable = true;
    for (int i = 0, fd; i <= MOST_WAITING && (fd = pollable_accept(&listener, 0)) >= 0; i++) reset_connection(fd);
    prepared = true;
    if (platform->steering == STEER_SOCKET_LOOKUP) return NULL;
    if (restored) reset_stranded_connections();
    const char *problem = loopback_prepare(false);
    return problem ? problem : steer_by_nat();
}

void network_end_session(void) { prepared = false; }

static bool find_destination(int fd, struct sockaddr_in *destination) {
    socklen_t size = sizeof *destination;
    if (platform->steering == STEER_SOCKET_LOOKUP) return getsockname(fd, (struct sockaddr *)destination, &size) == 0;
    return getsockopt(fd, SOL_IP, ORIGINAL_DESTINATION, destination, &size) == 0;
}

static void hand_over(int fd) {
    struct sockaddr_in destination;
    const char *host = NULL;
    if (prepared && find_destination(fd, &destination)) {
        uint32_t address = ntohl(destination.sin_addr.s_addr);
        host = address >> 24 == IN_LOOPBACKNET ? dns_name_of(address) : inet_ntoa(destination.sin_addr);
    }
    if (!host) {
        reset_connection(fd);
        return;
    }
    struct buffer greeting = {0};
    put_bytes(&greeting, &destination.sin_port, 2);
    put_bytes(&greeting, host, strlen(host));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    relay_start(stream_open(buffer_bytes(&greeting), greeting.size), fd, PEER_OUTBOUND);
    buffer_free(&greeting);
}

void network_serve(void) {
    dns_serve();
    int fd = relay_count(PEER_OUTBOUND) < MOST_OUTBOUND ? pollable_accept(&listener, SOCK_NONBLOCK) : -1;
    if (fd >= 0) hand_over(fd);
}
