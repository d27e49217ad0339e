/* On gVisor, the legacy iptables interface redirects connections to our listener. This is the nat table of
 *
 *   -A OUTPUT -p tcp -d NAMED_NETWORK/NAMED_PREFIX -j REDIRECT --to-ports CAPTURE_PORT
 *
 * in the kernel's own structures, since an image has no iptables. */
#include "network.h" /* First, so that the kernel's headers leave out what the C library has defined. */

#include <linux/netfilter/nf_nat.h>
#include <linux/netfilter_ipv4/ip_tables.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util.h"

enum { ROOM_FOR_RULES = 2048 };

static void add(struct ipt_replace *table, struct ipt_ip match, const char *name, const void *argument, size_t size) {
    struct ipt_entry *rule = (void *)((char *)table->entries + table->size);
    struct xt_entry_target *target = (void *)rule->elems;
    target->u.target_size = XT_ALIGN(sizeof *target + size);
    strcpy(target->u.user.name, name);
    memcpy(target->data, argument, size);
    rule->ip = match;
    rule->target_offset = sizeof *rule;
    rule->next_offset = sizeof *rule + target->u.target_size;
    table->size += rule->next_offset;
    table->num_entries++;
}

const char *steer_by_nat(void) {
    struct ipt_replace *table = allocate(sizeof *table + ROOM_FOR_RULES);
    strcpy(table->name, "nat");
    union nf_conntrack_man_proto port = {.all = htons(CAPTURE_PORT)};
    struct nf_nat_ipv4_multi_range_compat redirect = {
        .rangesize = 1, .range = {{.flags = NF_NAT_RANGE_PROTO_SPECIFIED, .min = port, .max = port}}};
    struct ipt_ip any = {0};
    struct ipt_ip named = {.dst = {htonl(NAMED_NETWORK)}, .dmsk = {htonl(~0U << (32 - NAMED_PREFIX))}, .proto = IPPROTO_TCP};
    for (int hook = 0; hook < NF_INET_NUMHOOKS; hook++) {
        if (hook == NF_INET_FORWARD) continue;
        table->valid_hooks |= 1 << hook;
        table->hook_entry[hook] = table->size;
        if (hook == NF_INET_LOCAL_OUT) add(table, named, "REDIRECT", &redirect, sizeof redirect);
        table->underflow[hook] = table->size;
        add(table, any, XT_STANDARD_TARGET, &(int){-NF_ACCEPT - 1}, sizeof(int));
    }
    add(table, any, XT_ERROR_TARGET, (char[XT_FUNCTION_MAXNAMELEN]){XT_ERROR_TARGET}, XT_FUNCTION_MAXNAMELEN);

    int fd = socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC, IPPROTO_RAW);
    bool done = fd >= 0 && setsockopt(fd, SOL_IP, IPT_SO_SET_REPLACE, table, sizeof *table + table->size) == 0;
    const char *problem = done ? NULL : failure("set the nat table");
    close(fd);
    free(table);
    return problem;
}
