package dev.glovebox.policy;

import dev.glovebox.policy.request.HostName;
import dev.glovebox.policy.yaml.Yaml;
import dev.glovebox.policy.yaml.YamlWriter;
import java.util.List;
import java.util.stream.Stream;

/** The {@code addresses} key: addresses that are not dialled, even for an allowed name. It never allows more. */
public record AddressRules(List<AddressRange> denied, List<AddressRange> exceptRanges, List<HostPattern> exceptHosts) {
    static final AddressRules NONE = new AddressRules(List.of(), List.of(), List.of());

    static AddressRules parse(Yaml node) {
        node.only("deny", "except");
        List<Yaml> except = node.list("except");
        return new AddressRules(
                node.list("deny").stream()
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

    public boolean appliesTo(HostName host) {
        return !denied.isEmpty() && exceptHosts.stream().noneMatch(pattern -> pattern.matches(host));
    }

    /** Judges 4 or 16 bytes. An IPv4 address that travels inside an IPv6 one must pass as both. */
    public boolean allow(byte[] address) {
        return Stream.of(address, AddressClass.carried(address))
                .allMatch(form -> denied.stream().noneMatch(range -> range.contains(form))
                        || exceptRanges.stream().anyMatch(range -> range.contains(form)));
    }

    YamlWriter toYaml() {
        return new YamlWriter()
                .putUnlessEmpty("deny", denied)
                .putUnlessEmpty(
                        "except",
                        Stream.concat(exceptRanges.stream(), exceptHosts.stream())
                                .toList());
    }
}
