package dev.glovebox.runtime.internal.home;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.ledger.LedgerCheck;
import dev.glovebox.ledger.storage.Fault;
import dev.glovebox.runtime.internal.snapshot.SnapshotSealer;
import dev.glovebox.runtime.internal.store.HostFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Keeps a home closed whose databases or keys do not belong with its files, before anything is made anew or deleted. */
public final class HomeCheck {
    private HomeCheck() {}

    public static void require(Path home) {
        Map<String, Fault> faults = faults(home, false);
        if (!faults.isEmpty()) {
            String list = faults.entrySet().stream()
                    .map(fault -> "  %s %s.".formatted(home.resolve(fault.getKey()), fault.getValue()))
                    .collect(Collectors.joining("\n"));
            throw new GloveboxException(ErrorCode.INTERNAL, """
                    The home was not opened, and nothing in it was deleted, because:
                    %s
                    If you have the file as it last was, put it back, and a database together with its -wal file. \
                    Otherwise run `glovebox repair`, which keeps your volumes and snapshots and says what is lost.""".formatted(list));
        }
    }

    /** Reads the databases, keys and snapshots of a home that is not open. Gives a sentence for each that is not whole. */
    public static List<String> damage(Path home) {
        Map<String, Fault> faults = faults(home, true);
        List<String> damage = new ArrayList<>();
        faults.forEach((name, fault) -> damage.add("%s %s.".formatted(name, fault)));
        if (hasBeenOpen(home) && !faults.containsKey(KeyFiles.SNAPSHOTS) && !faults.containsKey(Tables.FILE)) {
            damage.addAll(SnapshotSealer.damage(home, Tables.wantedSnapshots(home).stream()));
            for (String id : Tables.unsavedSandboxes(home)) {
                damage.add("Sandbox %s was not paused, so its latest work is not saved. ".formatted(id)
                        + "Start the daemon and stop it again, which saves it.");
            }
        }
        return damage;
    }

    /** What is wrong with each file, by its path in the home. */
    static Map<String, Fault> faults(Path home, boolean thorough) {
        Map<String, Fault> faults = new TreeMap<>();
        if (hasBeenOpen(home)) {
            faults.putAll(LedgerCheck.faults(home, thorough));
            faults.putAll(KeyFiles.faults(home));
            if (faults.containsKey("ledger/audit.key")) {
                faults.remove("ledger/audit.head"); // It cannot be judged without its key.
            }
            Tables.inspect(home).ifPresent(fault -> faults.put(Tables.FILE, fault));
        }
        return faults;
    }

    /** Each of these is made only once the databases and the other keys are, so a killed first start has none. */
    private static boolean hasBeenOpen(Path home) {
        return KeyFiles.areKnown(home)
                || Files.exists(home.resolve(KeyFiles.SNAPSHOTS))
                || Stream.of("snapshots", "volumes", "machines", "mcp")
                        .anyMatch(
                                name -> !HostFiles.children(home.resolve(name)).isEmpty());
    }
}
