package dev.glovebox.runtime;

import dev.glovebox.ledger.storage.Database;
import java.util.List;

/** Records of one kind, by id. A write is on disk when it returns. */
final class Table<T> {
    private final Database database;
    private final String name;
    private final Class<T> type;

    Table(Database database, String name, Class<T> type) {
        this.database = database;
        this.name = name;
        this.type = type;
    }

    List<T> all() {
        return database.read(sql -> sql.createQuery("SELECT body FROM " + name)
                .mapTo(String.class)
                .map(body -> StoredJson.MAPPER.readValue(body, type))
                .list());
    }

    void put(String id, T value) {
        String body = StoredJson.MAPPER.writeValueAsString(value);
        database.update(sql -> sql.execute("INSERT OR REPLACE INTO " + name + " VALUES (?, ?)", id, body));
    }

    void delete(String id) {
        database.update(sql -> sql.execute("DELETE FROM " + name + " WHERE id = ?", id));
    }
}
