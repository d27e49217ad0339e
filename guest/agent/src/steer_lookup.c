/* On Linux, a BPF program picks our listener for each TCP connection that is not for the guest itself. No packet is
 * rewritten, so the accepted socket's own address is the one that was meant. */
#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "network.h"
#include "util.h"

#define COPY(to, from) {BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0}
#define SET(to, value) {BPF_ALU64 | BPF_MOV, to, 0, 0, value}
#define ADD(to, value) {BPF_ALU64 | BPF_ADD, to, 0, 0, value}
#define AND(to, value) {BPF_ALU64 | BPF_AND, to, 0, 0, value}
#define LOAD(to, base, field) {BPF_LDX | BPF_MEM | BPF_W, to, base, offsetof(struct bpf_sk_lookup, field), 0}
#define STORE(base, offset, value) {BPF_ST | BPF_MEM | BPF_W, base, 0, offset, value}
#define LOAD_MAP(to, fd) {BPF_LD | BPF_IMM | BPF_DW, to, BPF_PSEUDO_MAP_FD, 0, fd}, {0}
#define SKIP_IF(which, value, count) {BPF_JMP | BPF_JEQ, which, 0, count, value}
#define SKIP_UNLESS(which, value, count) {BPF_JMP | BPF_JNE, which, 0, count, value}
#define CALL(helper) {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper}
#define RETURN {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}

/* The kernel refuses a request with stray bytes after its last field, and an initializer need not clear a whole union. */
#define SIZE_UP_TO(field) (offsetof(union bpf_attr, field) + sizeof((union bpf_attr *)0)->field)

static int load_program(int map) {
    /* The address is loaded with its first number in the lowest byte. */
    uint32_t named_mask = htonl(~0U << (32 - NAMED_PREFIX));
    const struct bpf_insn program[] = {
        COPY(6, 1),
        LOAD(2, 6, family),
        SKIP_UNLESS(2, AF_INET, 22),
        LOAD(2, 6, protocol),
        SKIP_UNLESS(2, IPPROTO_TCP, 20),
        LOAD(2, 6, local_ip4),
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
        CALL(map_lookup_elem),
        SKIP_IF(0, 0, 7),
        COPY(7, 0),
        COPY(1, 6),
        COPY(2, 7),
        SET(3, 0),
        CALL(sk_assign),
        COPY(1, 7),
        CALL(sk_release),
        /* Let it pass. */
        SET(0, SK_PASS),
        RETURN,
    };
    union bpf_attr load = {.prog_type = BPF_PROG_TYPE_SK_LOOKUP, .insn_cnt = COUNT(program), .insns = (uintptr_t)program,
                           .license = (uintptr_t) "", .expected_attach_type = BPF_SK_LOOKUP};
    return syscall(SYS_bpf, BPF_PROG_LOAD, &load, SIZE_UP_TO(expected_attach_type));
}

const char *steer_by_socket_lookup(int listener) {
    uint32_t key = 0;
    uint64_t value = listener;
    union bpf_attr create = {.map_type = BPF_MAP_TYPE_SOCKMAP, .key_size = sizeof key, .value_size = sizeof value, .max_entries = 1};
    int map = syscall(SYS_bpf, BPF_MAP_CREATE, &create, SIZE_UP_TO(max_entries));
    union bpf_attr update = {.map_fd = map, .key = (uintptr_t)&key, .value = (uintptr_t)&value};
    if (map < 0 || syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, SIZE_UP_TO(flags)) < 0) return failure("map the listener");

    int program = load_program(map);
    if (program < 0) return failure("load the steering program");
    int namespace = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    union bpf_attr link = {.link_create = {.prog_fd = program, .target_fd = namespace, .attach_type = BPF_SK_LOOKUP}};
    /* The link's descriptor and the map's stay open, and keep all this alive. */
    if (syscall(SYS_bpf, BPF_LINK_CREATE, &link, SIZE_UP_TO(link_create.flags)) < 0)
        return failure("attach the steering program");
    close(namespace);
    close(program);
    return NULL;
}
