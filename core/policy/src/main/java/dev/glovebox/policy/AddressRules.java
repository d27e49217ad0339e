package dev.glovebox.policy;

import dev.glovebox.policy.request.HostName;
import dev.glovebox.policy.yaml.Yaml;
import dev.glovebox.policy.yaml.YamlWriter;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The addresses that are not dialled, though a rule allows a name that leads to them. They never open anything. */
public final class AddressRules {
    static final AddressRules NONE = new AddressRules(List.of(), List.of(), List.of());

    private final List<AddressRange> denied;
    private final List<AddressRange> exceptRanges;
    private final List<HostPattern> exceptHosts;

    private AddressRules(List<AddressRange> denied, List<AddressRange> exceptRanges, List<HostPattern> exceptHosts) {
        this.denied = denied;
        this.exceptRanges = exceptRanges;
        this.exceptHosts = exceptHosts;
    }

    static AddressRules parse(Yaml node) {
        node.only("deny", "except");
        List<Yaml> except = node.get("except").map(Yaml::list).orElse(List.of());
        return new AddressRules(
                node.get("deny").map(Yaml::list).orElse(List.of()).stream()
                        .map(entry -> entry.as(AddressRange::parse))
                        .toList(),
                except.stream()
                        .filter(entry -> AddressRange.isMeant(entry.text()))
                        .map(entry -> entry.as(AddressRange::parse))
                        .toList(),
                except.stream()
                        .filter(entry -> !AddressRange.isMeant(entry.text()))
                        .map(entry -> entry.as(HostPattern::parse))
                        .toList());
    }

    public boolean bind(HostName host) {
        return !denied.isEmpty() && exceptHosts.stream().noneMatch(pattern -> pattern.matches(host));
    }

    /** Judges 4 or 16 bytes. An IPv4 address that travels inside an IPv6 one must pass as both. */
    public boolean allow(byte[] address) {
        return Stream.of(address, AddressClass.carried(address))
                .allMatch(form -> denied.stream().noneMatch(range -> range.contains(form))
                        || exceptRanges.stream().anyMatch(range -> range.contains(form)));
    }

    YamlWriter flow() {
        return new YamlWriter()
                .putUnlessEmpty("deny", denied)
                .putUnlessEmpty(
                        "except",
                        Stream.concat(exceptRanges.stream(), exceptHosts.stream())
                                .toList());
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof AddressRules rules
                && denied.equals(rules.denied)
                && exceptRanges.equals(rules.exceptRanges)
                && exceptHosts.equals(rules.exceptHosts);
    }

    @Override
    public int hashCode() {
        return denied.hashCode();
    }
}
