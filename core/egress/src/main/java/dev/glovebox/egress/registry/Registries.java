package dev.glovebox.egress.registry;

import dev.glovebox.egress.HostConfig;
import dev.glovebox.egress.http.Address;
import dev.glovebox.egress.http.Replacer;
import dev.glovebox.policy.RegistryAddress;
import dev.glovebox.policy.RegistryKind;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;

/** The registries that the host's own tools are set up for, as read at one moment. */
public final class Registries {
    private final Map<RegistryKind, List<Mirror>> mirrors = new EnumMap<>(RegistryKind.class);
    private final Map<RegistryAddress, Mirror> byAddress = new LinkedHashMap<>();
    private final Map<RegistryKind, String> problems = new EnumMap<>(RegistryKind.class);

    public Registries(HostConfig host) {
        for (RegistryKind kind : RegistryKind.values()) {
            try {
                add(kind, tool(kind).sources(host));
            } catch (IOException | IllegalArgumentException e) {
                problems.put(
                        kind,
                        "The policy has `registry: %s`, but the host's settings for it cannot be read: %s."
                                .formatted(kind, e.getMessage()));
            }
        }
    }

    private static PackageTool tool(RegistryKind kind) {
        return switch (kind) {
            case NPM -> new NpmTool();
            case PYPI -> new PipTool();
            case MAVEN -> new MavenTool();
            case APT -> new AptTool();
        };
    }

    private void add(RegistryKind kind, List<PackageSource> sources) {
        if (sources.isEmpty()) {
            problems.put(
                    kind,
                    "The policy has `registry: %s`, but this host has no address for it. To give it one, %s."
                            .formatted(kind, tool(kind).advice()));
            return;
        }
        List<String> aliased = sources.stream()
                .map(PackageSource::address)
                .filter(Registries::needsAlias)
                .map(Address::origin)
                .distinct()
                .toList();
        for (PackageSource source : sources) {
            Address real = source.address();
            int index = aliased.indexOf(real.origin());
            boolean tls = kind != RegistryKind.APT;
            String alias = kind + (index == 0 ? "" : "-" + (index + 1)) + Mirror.ALIAS_SUFFIX;
            Address inGuest = index < 0
                    ? new Address(real.tls(), real.host(), real.port(), real.path(), null)
                    : new Address(tls, alias, tls ? 443 : 80, real.path(), null);
            Mirror mirror = new Mirror(source, inGuest);
            byAddress.putIfAbsent(new RegistryAddress(kind, URI.create(inGuest.toString())), mirror);
            mirrors.computeIfAbsent(kind, _ -> new ArrayList<>()).add(mirror);
        }
    }

    /** A guest's loopback is not the host's, and a policy can name only valid host names. */
    private static boolean needsAlias(Address address) {
        return address.isLoopback() || address.isLiteral() || address.host().contains("_");
    }

    /** The reasons why any of these kinds has no address. */
    public List<String> problems(Set<RegistryKind> kinds) {
        return kinds.stream().filter(problems::containsKey).map(problems::get).toList();
    }

    public List<RegistryAddress> addresses() {
        return List.copyOf(byAddress.keySet());
    }

    public Mirror mirror(RegistryAddress address) {
        return Objects.requireNonNull(byAddress.get(address));
    }

    /** The alias of an apt source, for a request that names its real address and uses an alias as its proxy. */
    public Optional<String> aptAlias(String authority) {
        return mirrors.getOrDefault(RegistryKind.APT, List.of()).stream()
                .filter(mirror -> mirror.isAliased()
                        && mirror.source().address().authority().equalsIgnoreCase(authority))
                .map(mirror -> mirror.inGuest().host())
                .findFirst();
    }

    /** Turns a registry's links to its real addresses into links to their aliases. */
    public List<Replacer.Swap> links(RegistryKind kind) {
        return mirrors.getOrDefault(kind, List.of()).stream()
                .filter(Mirror::isAliased)
                .map(mirror -> new Replacer.Swap(
                        mirror.source().address().origin() + "/",
                        mirror.inGuest().origin() + "/"))
                .distinct()
                .toList();
    }

    /** apt is always set up: with no source it would fail without showing the policy's refusal. */
    public void configure(Set<RegistryKind> kinds, GuestSettings guest) {
        mirrors.forEach((kind, list) -> {
            if (kinds.contains(kind) || kind == RegistryKind.APT) {
                tool(kind).configure(list, guest);
            }
        });
    }
}
