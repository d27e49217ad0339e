/* On Linux, a BPF program picks our listener for each TCP connection that is not for the guest itself. No packet is
 * rewritten, so the accepted socket's own address is the one that was meant. */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "network.h"
#include "util.h"

enum { MAP_CREATE = 0, MAP_UPDATE = 2, PROGRAM_LOAD = 5, LINK_CREATE = 28 };
enum { SOCKET_MAP = 15, LOOKUP_PROGRAM = 30, LOOKUP_HOOK = 36 };
/* Offsets in struct bpf_sk_lookup, and the kernel's helpers. */
enum { FAMILY = 8, PROTOCOL = 12, LOCAL_ADDRESS = 40, MAP_LOOKUP = 1, SOCKET_RELEASE = 86, SOCKET_ASSIGN = 124 };

struct instruction {
    uint8_t code, target : 4, source : 4;
    int16_t offset;
    int32_t value;
};

#define COPY(to, from) {0xbf, to, from, 0, 0}
#define SET(to, value) {0xb7, to, 0, 0, value}
#define ADD(to, value) {0x07, to, 0, 0, value}
#define AND(to, value) {0x57, to, 0, 0, value}
#define LOAD(to, base, offset) {0x61, to, base, offset, 0}
#define STORE(base, offset, value) {0x62, base, 0, offset, value}
#define LOAD_MAP(to, fd) {0x18, to, 1, 0, fd}, {0, 0, 0, 0, 0}
#define SKIP_IF(which, value, count) {0x15, which, 0, count, value}
#define SKIP_UNLESS(which, value, count) {0x55, which, 0, count, value}
#define CALL(helper) {0x85, 0, 0, 0, helper}
#define RETURN {0x95, 0, 0, 0, 0}

static int load_program(int map) {
    /* The address is loaded with its first number in the lowest byte. */
    uint32_t named_mask = htonl(~0U << (32 - NAMED_PREFIX));
    const struct instruction program[] = {
        COPY(6, 1),
        LOAD(2, 6, FAMILY),
        SKIP_UNLESS(2, AF_INET, 22),
        LOAD(2, 6, PROTOCOL),
        SKIP_UNLESS(2, IPPROTO_TCP, 20),
        LOAD(2, 6, LOCAL_ADDRESS),
        COPY(3, 2),
        AND(3, 0xff),
        SKIP_UNLESS(3, IN_LOOPBACKNET, 2),
        AND(2, named_mask),
        SKIP_UNLESS(2, htonl(NAMED_NETWORK), 14),
        /* Steer it. */
        STORE(10, -4, 0),
        LOAD_MAP(1, map),
        COPY(2, 10),
        ADD(2, -4),
        CALL(MAP_LOOKUP),
        SKIP_IF(0, 0, 7),
        COPY(7, 0),
        COPY(1, 6),
        COPY(2, 7),
        SET(3, 0),
        CALL(SOCKET_ASSIGN),
        COPY(1, 7),
        CALL(SOCKET_RELEASE),
        /* Let it pass. */
        SET(0, 1),
        RETURN,
    };
    struct {
        uint32_t type, count;
        const void *instructions, *licence;
        uint32_t unused[11], hook;
    } load = {.type = LOOKUP_PROGRAM, .count = COUNT(program), .instructions = program, .licence = "", .hook = LOOKUP_HOOK};
    return syscall(SYS_bpf, PROGRAM_LOAD, &load, sizeof load);
}

const char *steer_by_socket_lookup(int listener) {
    uint32_t key = 0, create[] = {SOCKET_MAP, sizeof key, sizeof(uint64_t), 1};
    int map = syscall(SYS_bpf, MAP_CREATE, create, sizeof create);
    uint64_t value = listener, update[] = {map, (uintptr_t)&key, (uintptr_t)&value, 0};
    if (map < 0 || syscall(SYS_bpf, MAP_UPDATE, update, sizeof update) < 0) return failure("map the listener");

    int program = load_program(map);
    if (program < 0) return failure("load the steering program");
    int namespace = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    uint32_t link[] = {program, namespace, LOOKUP_HOOK, 0};
    /* The link's descriptor and the map's stay open, and keep all this alive. */
    if (syscall(SYS_bpf, LINK_CREATE, link, sizeof link) < 0) return failure("attach the steering program");
    close(namespace);
    close(program);
    return NULL;
}
