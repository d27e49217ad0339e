package dev.glovebox.ledger;

import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import dev.glovebox.api.Sizes;
import dev.glovebox.ledger.storage.Database;
import dev.glovebox.ledger.storage.Fault;
import dev.glovebox.ledger.storage.PrivateFiles;
import dev.glovebox.ledger.trail.AuditChain;
import dev.glovebox.ledger.trail.AuditHead;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Looks at the databases of a ledger that is not open, and changes none of them. */
public final class LedgerCheck {
    /** Reading a longer trail would hold up each start. {@code audit verify} reads all of it. */
    private static final long LONGEST_READ_WHOLE = 32 * Sizes.MIB;

    private LedgerCheck() {}

    /** What is wrong with each file, by its path in the home. */
    public static Map<String, Fault> faults(Path home, boolean thorough) {
        Map<String, Fault> faults = new TreeMap<>();
        Database.inspect(home.resolve("ledger/state.db"), Ledger.MIGRATIONS, true, Ledger.commitCount(home)::isAheadOf)
                .ifPresent(fault -> faults.put("ledger/state.db", fault));

        Path head = home.resolve("ledger/audit.head");
        Optional<HashFunction> mac =
                PrivateFiles.readKey(home.resolve("ledger/audit.key")).map(Hashing::hmacSha256);
        Optional<AuditHead.Ends> ends = mac.flatMap(key -> AuditHead.read(head, key));
        if (mac.isPresent() && ends.isEmpty()) {
            faults.put("ledger/audit.head", Fault.absence(head).orElse(Fault.UNSIGNED));
        }

        Path trail = home.resolve("ledger/audit.db");
        long signed = ends.orElse(AuditHead.Ends.EMPTY).last().seq();
        Database.inspect(
                        trail,
                        AuditTrail.MIGRATIONS,
                        thorough || trail.toFile().length() <= LONGEST_READ_WHOLE,
                        sql -> signed > Math.max(AuditChain.highest(sql), Database.number(sql, "closed")))
                .ifPresent(fault -> faults.put("ledger/audit.db", fault));
        return faults;
    }
}
