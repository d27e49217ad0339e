/* A restore makes gVisor forget which connections it had redirected, so nothing that the agent sends reaches them, and
 * a program that waits for an answer would wait for ever. TCP mends this itself: a SYN from the address that the
 * program dialled makes its socket acknowledge, and since nothing is connected there, the reply to that is a reset. */
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "network.h"

/* Reads ADDRESS:PORT as /proc/net has it. An IPv4 address is the last word of an IPv6 one. */
static struct sockaddr_in read_end(const char *text) {
    const char *colon = strchr(text, ':');
    if (!colon || colon - text < 8) return (struct sockaddr_in){0};
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons(strtoul(colon + 1, NULL, 16)),
                                .sin_addr.s_addr = strtoul(colon - 8, NULL, 16)};
}

static void send_syn(struct sockaddr_in from, struct sockaddr_in to) {
    /* It needs no checksum, which the loopback interface does not look at. */
    struct tcphdr syn = {.th_sport = from.sin_port, .th_dport = to.sin_port, .th_off = 5, .th_flags = TH_SYN};
    int fd = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP);
    if (fd < 0) return;
    if (bind(fd, (struct sockaddr *)&from, sizeof from) == 0)
        sendto(fd, &syn, sizeof syn, 0, (struct sockaddr *)&to, sizeof to);
    close(fd);
}

static void reset_listed(const char *path) {
    FILE *sockets = fopen(path, "re");
    if (!sockets) return;
    char line[512], local[64], remote[64];
    for (unsigned state; fgets(line, sizeof line, sockets);) {
        /* One that has had its whole answer may still read it. */
        if (sscanf(line, "%*s %63s %63s %x", local, remote, &state) != 3 || state == TCP_CLOSE_WAIT) continue;
        struct sockaddr_in dialled = read_end(remote);
        if (dns_name_of(ntohl(dialled.sin_addr.s_addr))) send_syn(dialled, read_end(local));
    }
    fclose(sockets);
}

void reset_stranded_connections(void) {
    reset_listed("/proc/net/tcp");
    reset_listed("/proc/net/tcp6");
}
