package dev.glovebox.ledger.storage;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.support.Errors;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jdbi.v3.core.Handle;
import org.jdbi.v3.core.Jdbi;
import org.jdbi.v3.core.JdbiException;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;
import org.sqlite.SQLiteException;

/** One SQLite file that only its owner can read. A commit is on disk when it returns. Reads never wait for writes. */
public final class Database implements AutoCloseable {
    private final Path file;
    private final ReentrantLock writing = new ReentrantLock();
    private final ReentrantLock reading = new ReentrantLock(true);
    private final Handle writer;
    private final Handle reader;

    private Database(Path file, Handle writer, Handle reader) {
        this.file = file;
        this.writer = writer;
        this.reader = reader;
    }

    /**
     * Opens or makes a file, and brings it up to date.
     *
     * @param migrations a folder on the class path with {@code 1.sql}, {@code 2.sql} and so on
     */
    public static Database open(Path file, String migrations) {
        PrivateFiles.createIfMissing(file);
        SQLiteConfig config = new SQLiteConfig();
        config.setJournalMode(SQLiteConfig.JournalMode.WAL);
        config.setSynchronous(SQLiteConfig.SynchronousMode.FULL);
        config.setTransactionMode(SQLiteConfig.TransactionMode.DEFERRED);
        config.setBusyTimeout(10_000);
        config.setCacheSize(-1024);
        config.setJournalSizeLimit(8 << 20);
        config.enforceForeignKeys(true);
        config.setGetGeneratedKeys(false);
        Jdbi jdbi = Jdbi.create(() -> config.createConnection("jdbc:sqlite:" + file.toUri()));
        Database database;
        try {
            database = new Database(file, jdbi.open(), jdbi.open());
        } catch (JdbiException e) {
            throw failure(file, e);
        }
        try {
            database.migrate(migrations);
            return database;
        } catch (RuntimeException e) {
            database.close();
            throw e;
        }
    }

    /** Runs queries on what has been committed. Inside a write, it sees that write's own changes. */
    public <T> T read(Function<Handle, T> work) {
        return writing.isHeldByCurrentThread() ? work.apply(writer) : locked(reading, () -> work.apply(reader));
    }

    /** Runs one transaction. If the work throws, nothing of it is kept. */
    @CanIgnoreReturnValue
    public <T> T write(Function<Handle, T> work) {
        return locked(writing, () -> writer.inTransaction(work::apply));
    }

    /** A {@link #write} with no result. */
    public void update(Consumer<Handle> work) {
        write(handle -> {
            work.accept(handle);
            return true;
        });
    }

    @Override
    public void close() {
        writing.lock();
        reading.lock();
        try {
            reader.close();
            writer.close();
        } finally {
            reading.unlock();
            writing.unlock();
        }
    }

    private void migrate(String folder) {
        int version = read(handle ->
                handle.createQuery("PRAGMA user_version").mapTo(int.class).one());
        if (script(folder, Math.max(version, 1)).isEmpty()) {
            throw Errors.conflict("%s has format %d, from a newer Glovebox. Upgrade, or use another GLOVEBOX_HOME."
                    .formatted(file, version));
        }
        for (int next = version + 1; script(folder, next).isPresent(); next++) {
            String sql = script(folder, next).orElseThrow() + "\n;PRAGMA user_version = " + next;
            update(handle -> {
                try (Statement statement = handle.getConnection().createStatement()) {
                    statement.executeUpdate(sql);
                } catch (SQLException e) {
                    throw failure(file, e);
                }
            });
        }
    }

    private static Optional<String> script(String folder, int version) {
        String name = folder.replaceFirst("^/?", "/") + "/" + version + ".sql";
        try (InputStream in = Database.class.getResourceAsStream(name)) {
            return in == null ? Optional.empty() : Optional.of(new String(in.readAllBytes(), StandardCharsets.UTF_8));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private <T> T locked(ReentrantLock lock, Supplier<T> work) {
        lock.lock();
        try {
            return work.get();
        } catch (JdbiException e) {
            throw failure(file, e);
        } finally {
            lock.unlock();
        }
    }

    /** Jdbi's own message would show the statement's arguments. */
    private static GloveboxException failure(Path file, Exception e) {
        Throwable cause = Objects.requireNonNullElse(e.getCause(), e);
        if (cause instanceof SQLiteException sqlite && sqlite.getResultCode() == SQLiteErrorCode.SQLITE_FULL) {
            return new GloveboxException(
                    ErrorCode.DISK_FULL, "The disk that holds %s is full. Free some space.".formatted(file), cause);
        }
        return Errors.internal(cause, "The database %s cannot be used: %s".formatted(file, cause.getMessage()));
    }
}
