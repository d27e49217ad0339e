package dev.glovebox.ledger;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.AuditFilter;
import dev.glovebox.api.AuditRecord;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Principal;
import dev.glovebox.api.Role;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A ledger in a temporary home, with a clock that the test moves. */
abstract class LedgerFixture {
    static final Principal OPERATOR = Principal.OPERATOR;
    static final Principal AGENT = new Principal("k1", "bot", Role.AGENT);
    static final Principal APPROVER = new Principal("k2", "reviewer", Role.APPROVER);

    @TempDir
    Path home;

    volatile Instant now = Instant.parse("2030-01-01T00:00:00Z");
    Ledger ledger;

    @BeforeEach
    void open() {
        InstantSource source = () -> now;
        ledger = Ledger.open(home, source.withZone(ZoneOffset.UTC));
    }

    @AfterEach
    void close() {
        ledger.close();
    }

    void restart() {
        close();
        open();
    }

    synchronized void pass(Duration time) {
        now = now.plus(time);
    }

    Path file(String name) {
        return home.resolve("ledger").resolve(name);
    }

    void sql(String database, String statements) throws SQLException {
        try (Connection connection = DriverManager.getConnection("jdbc:sqlite:" + file(database));
                Statement statement = connection.createStatement()) {
            statement.executeUpdate(statements);
        }
    }

    List<AuditRecord> trail(AuditFilter filter) {
        return ledger.audit().after(OPERATOR, filter, 0, 1000).records();
    }

    /** Everything that the home holds. */
    String onDisk() throws IOException {
        StringBuilder all = new StringBuilder();
        for (Path path : files(home)) {
            all.append(Files.readString(path, StandardCharsets.ISO_8859_1));
        }
        return all.toString();
    }

    static List<Path> files(Path folder) throws IOException {
        try (Stream<Path> paths = Files.walk(folder)) {
            return paths.filter(Files::isRegularFile).toList();
        }
    }

    static void assertFails(ErrorCode code, Runnable action) {
        assertThatThrownBy(action::run).hasFieldOrPropertyWithValue("code", code);
    }

    /** Runs a task on many threads at once, and gives what each returned. */
    static <T> List<T> together(int threads, Callable<T> task) throws InterruptedException {
        try (ExecutorService pool = Executors.newVirtualThreadPerTaskExecutor()) {
            return pool.invokeAll(Collections.nCopies(threads, task)).stream()
                    .map(Future::resultNow)
                    .toList();
        }
    }
}
