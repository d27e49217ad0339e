package dev.glovebox.runtime.internal.sandbox;

import com.google.common.collect.MapMaker;
import dev.glovebox.api.Principal;
import dev.glovebox.runtime.internal.lifecycle.SandboxEntry;
import dev.glovebox.runtime.internal.lifecycle.SandboxRegistry;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.ConcurrentMap;
import java.util.stream.Stream;

/** The unlisted snapshots that are kept while someone reviews them. They end with their sandbox, and with the daemon. */
public final class Pins {
    private static final Duration LIFETIME = Duration.ofHours(1);
    /** For each caller, so that an agent cannot push out the pin of whoever reviews its work. */
    private static final int MOST = 3;

    private record Pin(String snapshot, String caller, Instant end) {}

    private final SandboxRegistry registry;
    private final Clock clock;
    /** Each caller's newest comes first. */
    private final ConcurrentMap<SandboxEntry, List<Pin>> pins =
            new MapMaker().weakKeys().makeMap();

    public Pins(SandboxRegistry registry, Clock clock) {
        this.registry = registry;
        this.clock = clock;
    }

    void add(SandboxEntry entry, Principal caller, String snapshot) {
        var pin = new Pin(snapshot, caller.id(), clock.instant().plus(LIFETIME));
        pins.merge(entry, List.of(pin), (earlier, _) -> {
            Stream<Pin> own = earlier.stream().filter(each -> each.caller.equals(pin.caller));
            Stream<Pin> others = earlier.stream().filter(each -> !each.caller.equals(pin.caller));
            return Stream.concat(Stream.concat(Stream.of(pin), own).limit(MOST), others)
                    .toList();
        });
    }

    public Stream<String> snapshotsInUse() {
        return registry.entries().stream()
                .flatMap(entry -> pins.getOrDefault(entry, List.of()).stream())
                .map(Pin::snapshot);
    }

    public boolean hasExpired(SandboxEntry entry, Instant now) {
        List<Pin> held = pins.get(entry);
        return held != null && held.stream().anyMatch(pin -> !now.isBefore(pin.end));
    }

    public void dropExpired(SandboxEntry entry, Instant now) {
        pins.computeIfPresent(
                entry,
                (_, held) -> held.stream().filter(pin -> now.isBefore(pin.end)).toList());
    }
}
