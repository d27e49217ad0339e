package dev.glovebox.ledger;

import dev.glovebox.ledger.storage.Database;
import dev.glovebox.ledger.storage.SecretCipher;
import java.util.Optional;

/** Reads the values of secrets. Only the proxy may. */
public final class SecretValues {
    private final Database database;
    private final SecretCipher cipher;

    SecretValues(Database database, SecretCipher cipher) {
        this.database = database;
        this.cipher = cipher;
    }

    public Optional<String> read(String name) {
        return database.read(handle -> handle.select("SELECT sealed FROM secrets WHERE name = ?", name)
                        .mapTo(byte[].class)
                        .findOne())
                .map(bytes -> cipher.open(name, bytes));
    }
}
