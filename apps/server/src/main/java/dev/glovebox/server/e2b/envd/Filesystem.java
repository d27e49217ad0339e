package dev.glovebox.server.e2b.envd;

import com.google.common.base.Strings;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.support.Errors;
import dev.glovebox.ledger.budget.Charge;
import dev.glovebox.runtime.Sandbox;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A guest's files as E2B shows them. No permission is checked: the user only decides who owns new files. */
record Filesystem(GuestFiles files, String workdir) {
    private static final int MOST_LISTED = 100_000;
    private static final int MOST_LINKS = 40;
    private static final long MOST_LISTED_TEXT = 32 * Sizes.MIB;

    record Place(@Nullable String path, @Nullable Integer depth) {}

    record Move(@Nullable String source, @Nullable String destination) {}

    record Entry(
            String name,
            String path,
            String type,
            long size,
            int mode,
            String permissions,
            String owner,
            String group,
            Instant modifiedTime,
            @Nullable String symlinkTarget,
            @Nullable Boolean isSymlink,
            Map<String, String> metadata) {}

    static Filesystem of(Rpc rpc) {
        return of(rpc.sandbox(), rpc.user(), Map.of());
    }

    static Filesystem of(Sandbox sandbox, @Nullable String user, Map<String, String> metadata) {
        return new Filesystem(
                sandbox.uncheckedFiles(user, metadata), sandbox.info().workdir());
    }

    String path(@Nullable String given) {
        return given == null || given.isEmpty() ? workdir : given;
    }

    Object stat(Place place) {
        return described(path(place.path));
    }

    private Object described(String path) {
        return Map.of("entry", entry(files.stat(path)));
    }

    /** The charge covers the entries while they are gathered. The answer is charged in its turn. */
    Object list(Place place, Charge charge) {
        long before = charge.amount();
        List<Entry> entries = new ArrayList<>();
        Deque<FileInfo> waiting = new ArrayDeque<>(files.list(path(place.path)));
        long deepest =
                waiting.isEmpty() ? 0 : depth(waiting.getFirst()) + Objects.requireNonNullElse(place.depth, 1) - 1;
        long text = 0;
        waiting.forEach(file -> charge.add(heapOf(file)));
        for (FileInfo file; (file = waiting.poll()) != null; ) {
            Entry entry = entry(file);
            charge.add(Strings.nullToEmpty(entry.symlinkTarget).length());
            entries.add(entry);
            if (file.type() == FileInfo.Type.DIRECTORY && depth(file) < deepest) {
                for (FileInfo child : children(file).reversed()) {
                    charge.add(heapOf(child));
                    waiting.push(child);
                    text += child.toString().length();
                }
            }
            if (entries.size() + waiting.size() > MOST_LISTED || text > MOST_LISTED_TEXT) {
                throw Errors.tooLarge("A listing holds up to %d entries. Ask for less depth.".formatted(MOST_LISTED));
            }
        }
        charge.release(charge.amount() - before);
        return Map.of("entries", entries);
    }

    static long heapOf(FileInfo file) {
        return 256L + file.toString().length();
    }

    private static long depth(FileInfo file) {
        return file.path().chars().filter(c -> c == '/').count();
    }

    private List<FileInfo> children(FileInfo directory) {
        try {
            return files.list(directory.path());
        } catch (GloveboxException e) {
            requireMissing(e);
            return List.of();
        }
    }

    Object makeDirectory(Place place) {
        String path = path(place.path);
        boolean made;
        try {
            made = files.makeDirectory(path);
        } catch (GloveboxException e) {
            throw e.code() == ErrorCode.ALREADY_EXISTS
                    ? Errors.invalid("%s It is not a directory.", e.getMessage())
                    : e;
        }
        if (!made) {
            throw new GloveboxException(ErrorCode.ALREADY_EXISTS, "The directory exists already.");
        }
        return described(path);
    }

    Object move(Move move) {
        files.move(Strings.nullToEmpty(move.source), Strings.nullToEmpty(move.destination));
        return described(path(move.destination));
    }

    Object remove(Place place) {
        try {
            files.remove(Strings.nullToEmpty(place.path));
        } catch (GloveboxException e) {
            requireMissing(e);
        }
        return Rpc.EMPTY;
    }

    Optional<FileInfo> find(String path) {
        try {
            return Optional.of(files.stat(path));
        } catch (GloveboxException e) {
            requireMissing(e);
            return Optional.empty();
        }
    }

    private static void requireMissing(GloveboxException error) {
        if (error.code() != ErrorCode.FILE_NOT_FOUND && error.code() != ErrorCode.NOT_A_DIRECTORY) {
            throw error;
        }
    }

    /** A link shows the type and mode of what it leads to. */
    Entry entry(FileInfo file) {
        FileInfo end = file;
        String target = null;
        Set<String> passed = new HashSet<>();
        while (end.target() != null && passed.size() < MOST_LINKS && passed.add(end.path())) {
            target = end.target().startsWith("/")
                    ? end.target()
                    : end.path().substring(0, end.path().lastIndexOf('/') + 1) + end.target();
            Optional<FileInfo> next = follow(target);
            if (next.isEmpty()) {
                break;
            }
            end = next.get();
            target = end.path();
        }
        String type = switch (end.type()) {
            case DIRECTORY -> "FILE_TYPE_DIRECTORY";
            case LINK -> "FILE_TYPE_SYMLINK";
            case FILE, OTHER -> "FILE_TYPE_FILE";
        };
        return new Entry(
                name(file),
                file.path(),
                type,
                file.size(),
                end.mode() & 0777,
                permissions(file),
                file.owner(),
                file.group(),
                file.modifiedAt(),
                target,
                target == null ? null : true,
                file.attributes());
    }

    private Optional<FileInfo> follow(String target) {
        try {
            return find(target);
        } catch (GloveboxException e) {
            if (e.code() == ErrorCode.INVALID_ARGUMENT || e.code() == ErrorCode.FILE_PERMISSION_DENIED) {
                return Optional.empty(); // A loop of links, say, should not fail a listing.
            }
            throw e;
        }
    }

    static String name(FileInfo file) {
        return file.path().equals("/") ? "/" : file.path().substring(file.path().lastIndexOf('/') + 1);
    }

    private static String permissions(FileInfo file) {
        var text = new StringBuilder(
                switch (file.type()) {
                    case DIRECTORY -> "d";
                    case LINK -> "L";
                    case FILE, OTHER -> "-";
                });
        for (int bit = 0; bit < 9; bit++) {
            text.append((file.mode() & (0400 >> bit)) == 0 ? '-' : "rwx".charAt(bit % 3));
        }
        return text.toString();
    }
}
