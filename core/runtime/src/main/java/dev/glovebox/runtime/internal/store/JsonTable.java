package dev.glovebox.runtime.internal.store;

import dev.glovebox.ledger.storage.Database;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jdbi.v3.core.Handle;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.MapperFeature;
import tools.jackson.databind.cfg.EnumFeature;
import tools.jackson.databind.json.JsonMapper;

/** Records of one kind, by id. A write is on disk when it returns. */
public final class JsonTable<T> {
    /** Writes all JSON that the runtime stores. A record's component names are part of the stored format. */
    public static final JsonMapper JSON = JsonMapper.builder()
            .enable(EnumFeature.WRITE_ENUMS_TO_LOWERCASE)
            .enable(MapperFeature.ACCEPT_CASE_INSENSITIVE_ENUMS)
            .build();

    private final Database database;
    private final String name;
    private final Class<T> type;

    private final @Nullable RecordCopies copies;

    public JsonTable(Database database, String name, Class<T> type) {
        this(database, name, type, null);
    }

    public JsonTable(Database database, String name, Class<T> type, @Nullable RecordCopies copies) {
        this.database = database;
        this.name = name;
        this.type = type;
        this.copies = copies;
        if (copies != null) {
            copies.match(database.read(sql -> rows(sql, name)));
        }
    }

    /** The bodies by id. */
    public static Map<String, String> rows(Handle sql, String table) {
        Map<String, String> rows = new HashMap<>();
        sql.select("SELECT id, body FROM " + table)
                .map((row, _) -> Map.entry(row.getString(1), row.getString(2)))
                .forEach(row -> rows.put(row.getKey(), row.getValue()));
        return rows;
    }

    public List<T> all() {
        return database.read(sql -> sql.createQuery("SELECT body FROM " + name)
                .mapTo(String.class)
                .map(body -> JSON.readValue(body, type))
                .list());
    }

    public synchronized void put(String id, T value) {
        String body = JSON.writeValueAsString(value);
        database.update(sql -> sql.execute("INSERT OR REPLACE INTO " + name + " VALUES (?, ?)", id, body));
        if (copies != null) {
            copies.put(id, body);
        }
    }

    public synchronized void delete(String id) {
        if (copies != null) {
            copies.delete(id);
        }
        database.update(sql -> sql.execute("DELETE FROM " + name + " WHERE id = ?", id));
    }
}
