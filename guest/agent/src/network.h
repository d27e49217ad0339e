/* A network with no card. Names get made-up addresses, and each TCP connection that would leave goes to the host. */
#pragma once

#include <netinet/in.h>

#include "stream.h"

#define RESOLVER_TEXT "127.0.0.53"
/* In the host's byte order. The made-up addresses lie in 127/8, since gVisor cannot restore a connection to others. */
enum {
    RESOLVER_ADDRESS = 0x7f000035,
    NAMED_NETWORK = 0x7f4c0000,
    NAMED_PREFIX = 15,
    CAPTURE_PORT = 997,
};

void network_init(void);
/* Sets what a restore may have dropped. Like the other functions that give a text, it gives NULL or what failed. */
const char *network_prepare(bool restored);
/* Refuses connections until the next session is prepared. */
void network_end_session(void);
void network_serve(void);
/* A non-blocking socket that is bound to this address. */
int bound_socket(int type, uint32_t address, uint16_t port);

void inbound_connect(struct stream *stream, struct cursor *request);

void dns_init(void);
void dns_serve(void);
/* The name that was given this address, or NULL. */
const char *dns_name_of(uint32_t address);
/* Turns a query into its answer, in a packet with room for DNS_PACKET bytes. Gives its size, or 0 for no answer. */
enum { DNS_PACKET = 512 };
size_t dns_answer(uint8_t *packet, size_t size);

const char *loopback_prepare(bool takes_all_addresses);
const char *steer_by_socket_lookup(int listener);
const char *steer_by_nat(void);
void reset_stranded_connections(void);
