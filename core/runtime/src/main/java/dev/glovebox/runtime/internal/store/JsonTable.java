package dev.glovebox.runtime.internal.store;

import dev.glovebox.ledger.storage.Database;
import java.util.List;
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

    public JsonTable(Database database, String name, Class<T> type) {
        this.database = database;
        this.name = name;
        this.type = type;
    }

    public List<T> all() {
        return database.read(sql -> sql.createQuery("SELECT body FROM " + name)
                .mapTo(String.class)
                .map(body -> JSON.readValue(body, type))
                .list());
    }

    public void put(String id, T value) {
        String body = JSON.writeValueAsString(value);
        database.update(sql -> sql.execute("INSERT OR REPLACE INTO " + name + " VALUES (?, ?)", id, body));
    }

    public void delete(String id) {
        database.update(sql -> sql.execute("DELETE FROM " + name + " WHERE id = ?", id));
    }
}
