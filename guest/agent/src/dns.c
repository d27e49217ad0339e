/* Answers every name with an address of its own. No query leaves the guest, so none can carry data out. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/socket.h>
#include <unistd.h>

#include "loop.h"
#include "network.h"
#include "util.h"

enum {
    /* After this many, the oldest name's address is used again. */
    MOST_NAMES = 16384,
    LONGEST_NAME = 253,
    HEADER = 12,
    TYPE_A = 1,
    TYPE_PTR = 12,
    FORMAT_ERROR = 1,
    NO_SUCH_NAME = 3,
};

static struct pollable responder;
static char *names[MOST_NAMES];
static size_t given;

void dns_init(void) { pollable_open(&responder, bound_socket(SOCK_DGRAM, RESOLVER_ADDRESS, 53)); }

const char *dns_name_of(uint32_t address) {
    uint32_t index = address - NAMED_NETWORK - 1;
    return index < MOST_NAMES ? names[index] : NULL;
}

static bool is_local(const char *name) {
    char own[256] = "";
    gethostname(own, sizeof own - 1);
    const char *dot = strrchr(name, '.');
    return !strcmp(dot ? dot + 1 : name, "localhost") || !strcasecmp(name, own);
}

static uint32_t address_of(const char *name) {
    if (is_local(name)) return INADDR_LOOPBACK;
    size_t index = 0, known = least(given, MOST_NAMES);
    while (index < known && strcmp(names[index], name)) index++;
    if (index == known) {
        index = given++ % MOST_NAMES;
        free(names[index]);
        names[index] = strcpy(allocate(strlen(name) + 1), name);
    }
    return NAMED_NETWORK + 1 + index;
}

/* Gives whether it is one that a host can have. */
static bool take_name(struct cursor *question, char name[static LONGEST_NAME + 1]) {
    size_t size = 0;
    for (size_t length; (length = take_u8(question));) {
        const uint8_t *label = take_bytes(question, length);
        if (size) name[size++] = '.';
        if (!label || length > 63 || size + length > LONGEST_NAME) return question->broken = true, false;
        for (size_t i = 0; i < length; i++)
            name[size++] = isalnum(label[i]) || label[i] == '-' || label[i] == '_' ? tolower(label[i]) : '?';
    }
    name[size] = 0;
    return size && !strchr(name, '?');
}

size_t dns_answer(uint8_t *packet, size_t size) {
    static const uint8_t answer[] = {0xc0, HEADER, 0, TYPE_A, 0, 1, 0, 0, 0, 60, 0, 4};
    if (size < HEADER || packet[2] & 0x80) return 0;
    struct cursor question = {.at = packet + HEADER, .left = size - HEADER};
    char name[LONGEST_NAME + 1];
    bool valid = take_name(&question, name);
    uint32_t type = take_u32(&question) >> 16;
    bool malformed = question.broken || packet[2] & 0x78 || packet[4] || packet[5] != 1;

    packet[2] = 0x84 | (packet[2] & 0x79); /* Flags: a response, and authoritative. */
    packet[3] = 0x80 | (malformed ? FORMAT_ERROR : !valid || type == TYPE_PTR ? NO_SUCH_NAME : 0);
    memset(packet + 4, 0, HEADER - 4);
    if (malformed) return HEADER;
    packet[5] = 1;
    size = question.at - packet;
    if (!valid || type != TYPE_A) return size;
    packet[7] = 1;
    memcpy(packet + size, answer, sizeof answer);
    store_u32(packet + size + sizeof answer, address_of(name));
    return size + sizeof answer + 4;
}

void dns_serve(void) {
    if (!responder.readable) return;
    uint8_t packet[DNS_PACKET];
    struct sockaddr_in client;
    socklen_t client_size = sizeof client;
    ssize_t size = recvfrom(responder.fd, packet, sizeof packet, 0, (struct sockaddr *)&client, &client_size);
    if (size < 0 && errno == EAGAIN) responder.readable = false;
    else loop_again();
    if (size > 0 && (size = dns_answer(packet, size)))
        sendto(responder.fd, packet, size, 0, (struct sockaddr *)&client, client_size);
}
