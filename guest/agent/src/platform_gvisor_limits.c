/* The limits that each command inherits under gVisor. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "platform_gvisor.h"
#include "util.h"

struct gvisor_limits gvisor_limits;

/* Classic BPF over struct seccomp_data. A jump counts the instructions that it passes over. */
struct instruction {
    uint16_t code;
    uint8_t if_true, if_false;
    uint32_t operand;
};

enum { LOAD = 0x20, IF_EQUAL = 0x15, IF_ABOVE = 0x25, IF_ANY_BIT = 0x45, RETURN = 0x06 };
enum { CALL = 0, LENGTH_LOW = 24, LENGTH_HIGH = 28, PROTECTION = 32, FLAGS = 40 };
enum { ALLOW = 0x7fff0000, FAIL = 0x00050000, FILTER_MODE = 2 };

/* Linux refuses to map more memory than there is, and gVisor does not. One read into such a buffer cannot be
 * interrupted, so the host would end the whole sandbox before the agent could end the reader. */
static int refuse_huge_mappings(uint64_t most) {
    struct instruction filter[] = {
        {LOAD, 0, 0, CALL},
        {IF_EQUAL, 0, 10, SYS_mmap},
        {LOAD, 0, 0, PROTECTION},
        {IF_ANY_BIT, 0, 8, PROT_WRITE},
        {LOAD, 0, 0, FLAGS},
        {IF_ANY_BIT, 0, 6, MAP_ANONYMOUS},
        {IF_ANY_BIT, 5, 0, MAP_NORESERVE},
        {LOAD, 0, 0, LENGTH_HIGH},
        {IF_ABOVE, 4, 0, (uint32_t)(most >> 32)},
        {IF_EQUAL, 0, 2, (uint32_t)(most >> 32)},
        {LOAD, 0, 0, LENGTH_LOW},
        {IF_ABOVE, 1, 0, (uint32_t)most},
        {RETURN, 0, 0, ALLOW},
        {RETURN, 0, 0, FAIL | ENOMEM},
    };
    struct {
        uint16_t length;
        struct instruction *instructions;
    } program = {COUNT(filter), filter};
    /* When mmap fails, malloc tries brk, which is all that gVisor applies this limit to. */
    return setrlimit(RLIMIT_DATA, &(struct rlimit){most, RLIM_INFINITY}) || prctl(PR_SET_SECCOMP, FILTER_MODE, &program);
}

int gvisor_inherit_limits(void) {
    rlim_t processes = gvisor_limits.processes;
    if (processes && setrlimit(RLIMIT_NPROC, &(struct rlimit){processes, processes})) return -1;
    return gvisor_limits.memory && refuse_huge_mappings(gvisor_limits.memory) ? -1 : 0;
}
