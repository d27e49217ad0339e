package dev.glovebox.policy;

import dev.glovebox.policy.yaml.YamlWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** What an IP address leads to. Only a {@link #PUBLIC} one may be dialled for a rule that has no upstream. */
public enum AddressClass {
    PUBLIC,
    LOOPBACK,
    PRIVATE,
    LINK_LOCAL,
    /** A cloud's own service for the machine, which hands out credentials. */
    METADATA,
    MULTICAST,
    /** Unspecified, kept for documentation or tests, or not in use for hosts on the internet. */
    RESERVED;

    /** The first range that holds an address decides. */
    private static final List<Map.Entry<AddressRange, AddressClass>> RANGES = Stream.of(
                    METADATA.at("169.254.169.254/32", "100.100.100.200/32", "168.63.129.16/32", "fd00:ec2::/32"),
                    LOOPBACK.at("127.0.0.0/8", "::1/128"),
                    PRIVATE.at("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"),
                    PRIVATE.at("fc00::/7", "fec0::/10", "64:ff9b:1::/48"),
                    LINK_LOCAL.at("169.254.0.0/16", "fe80::/10"),
                    MULTICAST.at("224.0.0.0/4", "ff00::/8"),
                    RESERVED.at("0.0.0.0/8", "192.0.0.0/24", "192.88.99.0/24", "198.18.0.0/15", "240.0.0.0/4"),
                    RESERVED.at("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "2001:db8::/32", "3fff::/20"),
                    RESERVED.at("2001::/23"),
                    PUBLIC.at("0.0.0.0/0", "2000::/3"))
            .flatMap(ranges -> ranges)
            .toList();

    private static final AddressRange NAT64 = AddressRange.parse("64:ff9b::/96");
    private static final AddressRange SIX_TO_FOUR = AddressRange.parse("2002::/16");
    private static final byte[] MAPPED = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1};

    /** Classifies 4 or 16 bytes. An IPv4 address that travels inside an IPv6 one is judged as itself. */
    public static AddressClass of(byte[] address) {
        byte[] judged = carried(address);
        return RANGES.stream()
                .filter(range -> range.getKey().contains(judged))
                .map(Map.Entry::getValue)
                .findFirst()
                .orElse(RESERVED);
    }

    /** The IPv4 address that travels inside this one, or else this one. */
    static byte[] carried(byte[] address) {
        if (NAT64.contains(address) || (address.length == 16 && Arrays.equals(address, 0, 12, MAPPED, 0, 12))) {
            return Arrays.copyOfRange(address, 12, 16);
        }
        return SIX_TO_FOUR.contains(address) ? Arrays.copyOfRange(address, 2, 6) : address;
    }

    public boolean isPublic() {
        return this == PUBLIC;
    }

    @Override
    public String toString() {
        return YamlWriter.word(this).replace('_', '-');
    }

    private Stream<Map.Entry<AddressRange, AddressClass>> at(String... cidrs) {
        return Arrays.stream(cidrs).map(cidr -> Map.entry(AddressRange.parse(cidr), this));
    }
}
