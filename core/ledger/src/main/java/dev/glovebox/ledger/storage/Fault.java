package dev.glovebox.ledger.storage;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** What can be wrong with a database or key file. Its text completes a sentence that starts with the file's name. */
public enum Fault {
    MISSING("is missing"),
    EMPTY("is empty"),
    DAMAGED("is damaged"),
    OLDER("is older than the rest of the home, or has lost its -wal file"),
    REPLACED("is damaged, or is not the key that this home last used"),
    UNSIGNED("is damaged, or was not signed with audit.key");

    private final String text;

    Fault(String text) {
        this.text = text;
    }

    /** Whether a file is missing or empty. */
    public static Optional<Fault> absence(Path file) {
        if (!Files.exists(file)) {
            return Optional.of(MISSING);
        }
        return file.toFile().length() == 0 ? Optional.of(EMPTY) : Optional.empty();
    }

    @Override
    public String toString() {
        return text;
    }
}
