/* Sets up the one interface, through netlink. The kernel's structures are written out, since musl has no headers for
 * them. */
#include <errno.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "network.h"
#include "util.h"

enum { NEW_ADDRESS = 20, NEW_ROUTE = 24, REQUEST_WITH_ACK = 5, CREATE = 0x400 };
enum { ADDRESS_LOCAL = 2, ROUTE_INTERFACE = 4, SCOPE_HOST = 254, TABLE_LOCAL = 255, ROUTE_LOCAL = 2, BY_BOOT = 3 };

struct header {
    uint32_t size;
    uint16_t type, flags;
    uint32_t sequence, port;
};

struct attribute {
    uint16_t size, type;
    uint32_t value;
};

static int ask(int fd, uint16_t type, void *message, size_t size) {
    struct {
        struct header header;
        int error;
        char rest[256];
    } answer;
    *(struct header *)message = (struct header){.size = size, .type = type, .flags = REQUEST_WITH_ACK | CREATE};
    if (send(fd, message, size, 0) < 0 || recv(fd, &answer, sizeof answer, 0) < 0) return -1;
    errno = -answer.error;
    return errno && errno != EEXIST ? -1 : 0;
}

/* With no address but 127.0.0.1, glibc takes it that there is no IPv4 and fails look-ups that ask for it. */
static int add_resolver_address(int fd, int index) {
    struct {
        struct header header;
        uint8_t family, prefix, flags, scope;
        uint32_t index;
        struct attribute local;
    } message = {.family = AF_INET,
                 .prefix = 32,
                 .scope = SCOPE_HOST,
                 .index = index,
                 .local = {sizeof(struct attribute), ADDRESS_LOCAL, htonl(RESOLVER_ADDRESS)}};
    return ask(fd, NEW_ADDRESS, &message, sizeof message);
}

static int add_local_default_route(int fd, int index) {
    struct {
        struct header header;
        uint8_t family, prefix, source_prefix, service, table, protocol, scope, type;
        uint32_t flags;
        struct attribute interface;
    } message = {.family = AF_INET,
                 .table = TABLE_LOCAL,
                 .protocol = BY_BOOT,
                 .scope = SCOPE_HOST,
                 .type = ROUTE_LOCAL,
                 .interface = {sizeof(struct attribute), ROUTE_INTERFACE, index}};
    return ask(fd, NEW_ROUTE, &message, sizeof message);
}

static int bring_up(int fd) {
    struct ifreq request = {.ifr_name = "lo"};
    if (ioctl(fd, SIOCGIFFLAGS, &request) < 0) return -1;
    bool was_up = request.ifr_flags & IFF_UP;
    request.ifr_flags |= IFF_UP;
    if (!was_up && ioctl(fd, SIOCSIFFLAGS, &request) < 0) return -1;
    return ioctl(fd, SIOCGIFINDEX, &request) < 0 ? -1 : request.ifr_ifindex;
}

const char *loopback_prepare(bool takes_all_addresses) {
    int inet = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, 0);
    int index = bring_up(inet);
    const char *problem = NULL;
    if (index < 0) problem = failure("bring up the loopback interface");
    else if (add_resolver_address(netlink, index) < 0) problem = failure("add the resolver's address");
    else if (takes_all_addresses && add_local_default_route(netlink, index) < 0) problem = failure("add a route");
    close(inet);
    close(netlink);
    return problem;
}
