package dev.glovebox.runtime.internal.home;

import com.google.common.hash.Hashing;
import com.google.common.io.MoreFiles;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.ledger.storage.Fault;
import dev.glovebox.ledger.storage.PrivateFiles;
import dev.glovebox.runtime.internal.snapshot.SnapshotSealer;
import dev.glovebox.runtime.internal.store.HostFiles;
import dev.glovebox.runtime.internal.store.JsonTable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** A home's key files, and the SHA-256 that each had when the home was last open. */
public final class KeyFiles {
    static final String SNAPSHOTS = SnapshotSealer.KEY_FILE;

    private static final String FILE = "records/keys.json";
    private static final int FORMAT = 1;

    /** Every home has had these since its first start. */
    private static final List<String> ALWAYS = List.of("ledger/audit.key", "ledger/secrets.key", SNAPSHOTS);

    private static final List<String> OTHERS = List.of("ledger/tokens.key", "token", "egress/authority.pem");

    private record Fingerprints(int format, Map<String, String> sha256) {}

    private KeyFiles() {}

    /** False for a home that is new, or that only release 0.1 has opened. */
    static boolean areKnown(Path home) {
        return Files.exists(home.resolve(FILE));
    }

    /** Notes the keys that the home has now. */
    public static void remember(Path home) {
        Map<String, String> now = new TreeMap<>();
        all().forEach(name -> fingerprint(home.resolve(name)).ifPresent(hash -> now.put(name, hash)));
        Map<String, String> known = known(home);
        if (!known.keySet().containsAll(now.keySet())) {
            // What is known stays, so that a key which goes while the home is open is missed at the next start.
            now.putAll(known);
            try {
                write(home, now);
            } catch (GloveboxException e) {
                // A home must open and close on a full disk. The next start tries again.
                if (e.code() != ErrorCode.DISK_FULL) {
                    throw e;
                }
            }
        }
    }

    /** Lets a key be made anew. */
    static void forget(Path home, String name) {
        Map<String, String> known = new TreeMap<>(known(home));
        if (known.remove(name) != null) {
            write(home, known);
        }
    }

    static Map<String, Fault> faults(Path home) {
        Map<String, String> known = known(home);
        Map<String, Fault> faults = new TreeMap<>();
        all().filter(name -> ALWAYS.contains(name) || known.containsKey(name) || Files.exists(home.resolve(name)))
                .forEach(name -> Fault.absence(home.resolve(name))
                        .or(() -> isRight(home, name, known.get(name)) ? Optional.empty() : Optional.of(Fault.REPLACED))
                        .ifPresent(fault -> faults.put(name, fault)));
        return faults;
    }

    private static boolean isRight(Path home, String name, @Nullable String known) {
        if (known != null) {
            return fingerprint(home.resolve(name)).equals(Optional.of(known));
        }
        return name.equals(SNAPSHOTS)
                ? SnapshotSealer.keyFits(home)
                : !name.endsWith(".key")
                        || PrivateFiles.readKey(home.resolve(name)).isPresent();
    }

    private static Stream<String> all() {
        return Stream.concat(ALWAYS.stream(), OTHERS.stream());
    }

    private static Optional<String> fingerprint(Path file) {
        return Files.exists(file)
                ? Optional.of(HostFiles.attempt(
                        "read " + file,
                        () -> MoreFiles.asByteSource(file)
                                .hash(Hashing.sha256())
                                .toString()))
                : Optional.empty();
    }

    private static Map<String, String> known(Path home) {
        try {
            Fingerprints stored = JsonTable.JSON.readValue(home.resolve(FILE), Fingerprints.class);
            return stored.format() == FORMAT ? stored.sha256() : Map.of();
        } catch (JacksonException _) {
            return Map.of();
        }
    }

    private static void write(Path home, Map<String, String> hashes) {
        byte[] json = JsonTable.JSON.writeValueAsBytes(new Fingerprints(FORMAT, hashes));
        HostFiles.run("write " + FILE, () -> DurableFiles.replace(home.resolve(FILE), json));
    }
}
