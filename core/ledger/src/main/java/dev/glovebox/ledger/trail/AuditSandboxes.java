package dev.glovebox.ledger.trail;

import dev.glovebox.api.AuditSandbox;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jdbi.v3.core.Handle;

/** The names and parents of sandboxes, kept for as long as they exist or have records. Triggers fill the table. */
public final class AuditSandboxes {
    private static final int LARGEST_FAMILY = 1000;

    private AuditSandboxes() {}

    /** Takes note of the sandboxes that exist, which an older trail or a repaired one does not name. */
    public static void setPresent(Handle sql, List<AuditSandbox> present) {
        Set<String> listed = new HashSet<>(sql.select("SELECT id FROM sandboxes WHERE removed = 0")
                .mapTo(String.class)
                .list());
        for (AuditSandbox sandbox : present) {
            if (!listed.remove(sandbox.id())) {
                sql.execute(
                        "INSERT INTO sandboxes VALUES (?, ?, ?, ?, 0) ON CONFLICT DO UPDATE SET name = excluded.name, removed = 0",
                        sandbox.id(),
                        sandbox.name(),
                        sandbox.parent(),
                        sandbox.from());
            }
        }
        listed.forEach(id -> sql.execute("UPDATE sandboxes SET removed = 1 WHERE id = ?", id));
    }

    /** Forgets the removed sandboxes that have no records left. */
    public static void prune(Handle sql) {
        sql.execute("DELETE FROM sandboxes WHERE removed AND NOT EXISTS (SELECT 1 FROM audit WHERE sandbox = id)");
    }

    public static Optional<String> nameOf(Handle sql, String id) {
        return sql.select("SELECT name FROM sandboxes WHERE id = ? AND name IS NOT NULL", id)
                .mapTo(String.class)
                .findOne();
    }

    /** An id goes before a name, so no sandbox can mix its records into another's by taking that one's id as its name. */
    static boolean isName(Handle sql, String text) {
        return !isId(sql, text) && !select(sql, "name = ? LIMIT 1", text).isEmpty();
    }

    /** Of several sandboxes with one name, this is the newest that exists, or else the newest. */
    public static AuditSandbox find(Handle sql, String idOrName) {
        if (isId(sql, idOrName)) {
            return byId(sql, idOrName);
        }
        return select(sql, "name = ? ORDER BY removed, rowid DESC LIMIT 1", idOrName).stream()
                .findAny()
                .orElseThrow(() -> new GloveboxException(
                        ErrorCode.SANDBOX_NOT_FOUND,
                        "The audit trail knows no sandbox '%s'. See which it knows with: glovebox audit --action sandbox.create"
                                .formatted(SafeText.line(idOrName))));
    }

    /** A sandbox, its ancestors, and then the other descendants of these, the nearest and the newest first. */
    public static List<AuditSandbox> family(Handle sql, String idOrName) {
        List<AuditSandbox> family = new ArrayList<>(List.of(find(sql, idOrName)));
        Set<String> seen = new HashSet<>(Set.of(family.getFirst().id()));
        for (String parent;
                (parent = family.getLast().parent()) != null && family.size() < LARGEST_FAMILY && seen.add(parent); ) {
            family.add(byId(sql, parent));
        }
        for (int i = 0; i < family.size() && family.size() < LARGEST_FAMILY; i++) {
            select(sql, "parent = ? ORDER BY rowid DESC LIMIT ?", family.get(i).id(), LARGEST_FAMILY - family.size())
                    .stream()
                    .filter(child -> seen.add(child.id()))
                    .forEach(family::add);
        }
        return family;
    }

    private static boolean isId(Handle sql, String text) {
        return sql.select("""
                        SELECT EXISTS (SELECT 1 FROM sandboxes WHERE id = ? OR parent = ?)
                        OR EXISTS (SELECT 1 FROM audit WHERE sandbox = ?)""", text, text, text).mapTo(boolean.class).one();
    }

    private static AuditSandbox byId(Handle sql, String id) {
        return select(sql, "id = ?", id).stream().findAny().orElse(new AuditSandbox(id, null, null, null));
    }

    private static List<AuditSandbox> select(Handle sql, String where, Object... arguments) {
        return sql.select("SELECT id, name, parent, snapshot FROM sandboxes WHERE " + where, arguments)
                .map((row, _) ->
                        new AuditSandbox(row.getString(1), row.getString(2), row.getString(3), row.getString(4)))
                .list();
    }
}
