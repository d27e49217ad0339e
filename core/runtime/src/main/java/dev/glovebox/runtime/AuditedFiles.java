package dev.glovebox.runtime;

import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.Principal;
import dev.glovebox.channel.Guest;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;

/** A guest's files, with each transfer and change on the audit trail. */
final class AuditedFiles implements GuestFiles {
    private final Parts parts;
    private final Box box;
    private final Principal caller;
    private final String user;
    private final String start;
    private final Function<Guest, GuestFiles> view;

    /** Relative paths begin at {@code start}. */
    private AuditedFiles(
            Parts parts, Box box, Principal caller, String user, String start, Function<Guest, GuestFiles> view) {
        this.parts = parts;
        this.box = box;
        this.caller = caller;
        this.user = user;
        this.start = start;
        this.view = view;
    }

    /** Those of {@link Sandbox#files}. */
    static GuestFiles checked(Parts parts, Box box, Principal caller, String user) {
        String workdir = box.record.defaults().workdir();
        return new AuditedFiles(parts, box, caller, user, workdir, guest -> guest.files(user, workdir));
    }

    /** Those of {@link Sandbox#uncheckedFiles}. */
    static GuestFiles unchecked(Parts parts, Box box, Principal caller, String user, Map<String, String> attributes) {
        return new AuditedFiles(parts, box, caller, user, "~", guest -> guest.uncheckedFiles(user, attributes));
    }

    @Override
    public FileInfo stat(String path) {
        return look(files -> files.stat(path));
    }

    @Override
    public List<FileInfo> list(String path) {
        return look(files -> files.list(path));
    }

    @Override
    public InputStream read(String path) {
        return stream(path, files -> files.read(path));
    }

    @Override
    public void write(String path, InputStream content) {
        change("file.write", absolute(path), files -> files.write(path, content));
    }

    @Override
    public boolean makeDirectory(String path) {
        return look(files -> {
            audit("file.mkdir", absolute(path));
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

    private <T> T look(Function<GuestFiles, T> work) {
        try (Call call = Call.open(parts, box, caller)) {
            return work.apply(files(call));
        }
    }

    private void change(String action, String subject, Consumer<GuestFiles> work) {
        try (Call call = Call.open(parts, box, caller)) {
            audit(action, subject);
            work.accept(files(call));
        }
    }

    private InputStream stream(String path, Function<GuestFiles, InputStream> open) {
        return Call.open(parts, box, caller).handOver(call -> {
            audit("file.read", absolute(path));
            return new FilterInputStream(open.apply(files(call))) {
                @Override
                public void close() throws IOException {
                    try (call) {
                        super.close();
                    }
                }
            };
        });
    }

    private GuestFiles files(Call call) {
        return view.apply(call.live.guest);
    }

    private String absolute(String path) {
        return path.equals("~") || path.startsWith("~/") ? path : Names.resolve(start, path);
    }

    private void audit(String action, String subject) {
        parts.trail()
                .record(Trail.event(caller, action, subject).sandbox(box.id()).detail("user", user));
    }
}
