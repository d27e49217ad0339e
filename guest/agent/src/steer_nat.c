/* On gVisor, the legacy iptables interface redirects connections to our listener. This is the nat table of
 *
 *   -A OUTPUT -p tcp -d NAMED_NETWORK/NAMED_PREFIX -j REDIRECT --to-ports CAPTURE_PORT
 *
 * in the kernel's own structures, since an image has no iptables and musl no headers for it. */
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "network.h"
#include "util.h"

enum { SET_REPLACE = 64, PORT_GIVEN = 2, ACCEPT = -2 };
enum { PREROUTING, INPUT, FORWARD, OUTPUT, POSTROUTING, HOOKS };

struct rule {
    uint32_t source, destination, source_mask, destination_mask;
    char interfaces[64];
    uint16_t protocol;
    uint8_t flags, inverted;
    uint32_t cache;
    uint16_t target_offset, size;
    uint32_t from;
    uint64_t counters[2];
    uint16_t target_size;
    char target[30];
};

struct redirect {
    uint32_t ranges, flags, addresses[2];
    uint16_t ports[2];
    uint32_t padding;
};

struct table {
    char name[32];
    uint32_t hooks, count, size, starts[HOOKS], policies[HOOKS], counter_count;
    void *counters;
    uint8_t rules[2048];
};

static void add(struct table *table, struct rule rule, const void *argument, size_t size) {
    rule.target_offset = offsetof(struct rule, target_size);
    rule.size = sizeof rule + size;
    rule.target_size = rule.size - rule.target_offset;
    memcpy(mempcpy(table->rules + table->size, &rule, sizeof rule), argument, size);
    table->size += rule.size;
    table->count++;
}

const char *steer_by_nat(void) {
    struct table table = {.name = "nat"};
    struct redirect redirect = {.ranges = 1, .flags = PORT_GIVEN, .ports = {htons(CAPTURE_PORT), htons(CAPTURE_PORT)}};
    struct rule named = {.destination = htonl(NAMED_NETWORK),
                         .destination_mask = htonl(~0U << (32 - NAMED_PREFIX)),
                         .protocol = IPPROTO_TCP,
                         .target = "REDIRECT"};
    for (int hook = 0; hook < HOOKS; hook++) {
        if (hook == FORWARD) continue;
        table.hooks |= 1 << hook;
        table.starts[hook] = table.size;
        if (hook == OUTPUT) add(&table, named, &redirect, sizeof redirect);
        table.policies[hook] = table.size;
        add(&table, (struct rule){0}, (int32_t[2]){ACCEPT}, 8);
    }
    add(&table, (struct rule){.target = "ERROR"}, (char[32]){"ERROR"}, 32);

    int fd = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW);
    bool done = fd >= 0 && setsockopt(fd, SOL_IP, SET_REPLACE, &table, offsetof(struct table, rules) + table.size) == 0;
    const char *problem = done ? NULL : failure("set the nat table");
    close(fd);
    return problem;
}
