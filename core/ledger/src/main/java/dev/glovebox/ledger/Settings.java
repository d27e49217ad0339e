package dev.glovebox.ledger;

import dev.glovebox.api.Principal;
import dev.glovebox.ledger.storage.Database;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the operator has set for the daemon. A change is audited by its name alone, as a value may be a credential. */
public final class Settings {
    private final Database database;
    private final AuditTrail audit;

    Settings(Database database, AuditTrail audit) {
        this.database = database;
        this.audit = audit;
    }

    public Optional<String> get(String name) {
        return database.read(handle -> handle.select("SELECT value FROM settings WHERE name = ?", name)
                .mapTo(String.class)
                .findOne());
    }

    /** Null removes it. */
    public void set(Principal caller, String name, @Nullable String value) {
        caller.requireOperator("change a setting");
        audit.append(AuditEvent.of(value == null ? "setting.remove" : "setting.set")
                .key(caller.name())
                .subject(name));
        database.write(handle -> value == null
                ? handle.execute("DELETE FROM settings WHERE name = ?", name)
                : handle.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, value));
    }
}
