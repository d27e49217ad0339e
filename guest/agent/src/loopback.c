/* Sets up the one interface, through netlink. */
#include <errno.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "network.h"
#include "util.h"

struct attribute {
    struct rtattr header;
    uint32_t value;
};

static int ask(int fd, uint16_t type, void *message, size_t size) {
    struct {
        struct nlmsghdr header;
        int error;
        char rest[256];
    } answer;
    *(struct nlmsghdr *)message =
        (struct nlmsghdr){.nlmsg_len = size, .nlmsg_type = type, .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE};
    if (send(fd, message, size, 0) < 0 || recv(fd, &answer, sizeof answer, 0) < 0) return -1;
    errno = -answer.error;
    return errno && errno != EEXIST ? -1 : 0;
}

/* With no address but 127.0.0.1, glibc takes it that there is no IPv4 and fails look-ups that ask for it. */
static int add_resolver_address(int fd, int index) {
    struct {
        struct nlmsghdr header;
        struct ifaddrmsg address;
        struct attribute local;
    } message = {.address = {.ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_scope = RT_SCOPE_HOST, .ifa_index = index},
                 .local = {{sizeof(struct attribute), IFA_LOCAL}, htonl(RESOLVER_ADDRESS)}};
    return ask(fd, RTM_NEWADDR, &message, sizeof message);
}

static int add_local_default_route(int fd, int index) {
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct attribute interface;
    } message = {.route = {.rtm_family = AF_INET,
                           .rtm_table = RT_TABLE_LOCAL,
                           .rtm_protocol = RTPROT_BOOT,
                           .rtm_scope = RT_SCOPE_HOST,
                           .rtm_type = RTN_LOCAL},
                 .interface = {{sizeof(struct attribute), RTA_OIF}, index}};
    return ask(fd, RTM_NEWROUTE, &message, sizeof message);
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
