package dev.glovebox.runtime;

import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.channel.Guest;
import dev.glovebox.runtime.internal.access.Validation;
import dev.glovebox.runtime.internal.lifecycle.GuestLease;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A guest's files, with each transfer and change on the audit trail.
 *
 * @param audit takes an action and its subject
 * @param start where relative paths begin
 */
record AuditedFiles(
        Supplier<GuestLease> leases, BiConsumer<String, String> audit, String start, Function<Guest, GuestFiles> view)
        implements GuestFiles {
    @Override
    public FileInfo stat(String path) {
        return withFiles(files -> files.stat(path));
    }

    @Override
    public List<FileInfo> list(String path) {
        return withFiles(files -> files.list(path));
    }

    @Override
    public InputStream read(String path) {
        return stream(path, files -> files.read(path));
    }

    @Override
    public InputStream read(String path, long offset) {
        return stream(path, files -> files.read(path, offset));
    }

    @Override
    public void write(String path, InputStream content) {
        change("file.write", absolute(path), files -> files.write(path, content));
    }

    @Override
    public boolean makeDirectory(String path) {
        return withFiles(files -> {
            audit.accept("file.mkdir", absolute(path));
            return files.makeDirectory(path);
        });
    }

    @Override
    public void move(String source, String destination) {
        change(
                "file.move",
                absolute(source) + " -> " + absolute(destination),
                files -> files.move(source, destination));
    }

    @Override
    public void remove(String path) {
        change("file.remove", absolute(path), files -> files.remove(path));
    }

    @Override
    public InputStream archive(String path) {
        return stream(path, files -> files.archive(path));
    }

    @Override
    public void extract(String directory, InputStream tar) {
        change("file.write", absolute(directory), files -> files.extract(directory, tar));
    }

    private <T> T withFiles(Function<GuestFiles, T> work) {
        try (GuestLease lease = leases.get()) {
            return work.apply(view.apply(lease.guest()));
        }
    }

    private void change(String action, String subject, Consumer<GuestFiles> work) {
        try (GuestLease lease = leases.get()) {
            audit.accept(action, subject);
            work.accept(view.apply(lease.guest()));
        }
    }

    private InputStream stream(String path, Function<GuestFiles, InputStream> open) {
        return leases.get().handOver(lease -> {
            audit.accept("file.read", absolute(path));
            return new FilterInputStream(open.apply(view.apply(lease.guest()))) {
                @Override
                public void close() throws IOException {
                    try (lease) {
                        super.close();
                    }
                }
            };
        });
    }

    private String absolute(String path) {
        return path.equals("~") || path.startsWith("~/") ? path : Validation.resolve(start, path);
    }
}
