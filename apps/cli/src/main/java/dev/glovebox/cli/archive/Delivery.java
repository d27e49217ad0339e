package dev.glovebox.cli.archive;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.Ids;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.terminal.Output;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.AtomicMoveNotSupportedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.stream.Collectors;
import java.util.zip.CheckedOutputStream;
import org.apache.commons.io.function.IOConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A guest's files on their way to this machine. They wait as drafts in a hidden folder, and take their places, each in
 * one step, only when all have come and none is refused.
 */
public final class Delivery implements Closeable {
    private static final int MOST_NAMED = 20;

    record Stamp(int mode, FileTime time) {}

    private record Draft(int number, long fingerprint, boolean isLink) {}

    private final Path root;
    private final Path drafts;
    private final Thread onInterrupt = new Thread(this::discardDrafts);
    private final SequencedMap<Path, @Nullable Stamp> folders = new LinkedHashMap<>();
    private final Map<Path, Draft> files = new LinkedHashMap<>();
    private int made;

    /** Every path that is added must be the root, or lie in a folder that was added before it. */
    Delivery(Path root) throws IOException {
        this.root = root;
        Path near = root;
        while (!Files.isDirectory(near, NOFOLLOW_LINKS)) {
            near = Objects.requireNonNull(near.getParent());
        }
        drafts = Files.createDirectory(near.resolve(".glovebox-" + Ids.next()));
        Runtime.getRuntime().addShutdownHook(onInterrupt);
    }

    /** Delivers a stream as one file. */
    public static void ofOneFile(Path target, InputStream content, Overwrites overwrites) throws IOException {
        Path path = CopyRecord.plain(target);
        try (var delivery = new Delivery(path)) {
            delivery.addFile(path, null, content::transferTo);
            delivery.complete(overwrites);
        }
    }

    /** Gives false if it was added before. */
    boolean addFolder(Path path, @Nullable Stamp stamp) throws IOException {
        Draft file = files.get(path);
        if (file != null) {
            throw notAFolder(path, file.isLink);
        }
        boolean first = !folders.containsKey(path);
        if (first) {
            var _ = isFolder(path);
        }
        if (first || stamp != null) {
            folders.put(path, stamp);
        }
        return first;
    }

    void addFile(Path path, @Nullable Stamp stamp, IOConsumer<OutputStream> content) throws IOException {
        var print = new Fingerprint();
        try (OutputStream out = Files.newOutputStream(draft(++made), StandardOpenOption.CREATE_NEW)) {
            content.accept(new CheckedOutputStream(out, print));
        }
        stamp(draft(made), stamp);
        add(path, new Draft(made, print.getValue(), false));
    }

    void addLink(Path path, Path text) throws IOException {
        Path link = Files.createSymbolicLink(draft(++made), text);
        add(path, new Draft(made, Fingerprint.of(link), true));
    }

    void addHardLink(Path path, Path original) throws IOException {
        Draft first = files.get(original);
        if (first == null || first.isLink) {
            throw refused(path + " is a hard link to a file that is not part of it");
        }
        Files.createLink(draft(++made), draft(first.number));
        add(path, new Draft(made, first.fingerprint, false));
    }

    private void add(Path path, Draft draft) {
        if (folders.containsKey(path)) {
            throw overAFolder(path);
        }
        files.put(path, draft);
    }

    void complete(Overwrites overwrites) throws IOException {
        List<Path> kept = check(overwrites);
        kept.forEach(files::remove);
        Files.createDirectories(Objects.requireNonNullElse(root.getParent(), root));
        // Folders come first, so no link of the guest's can stand for one, even where two names mean the same file.
        for (Map.Entry<Path, @Nullable Stamp> folder : folders.entrySet()) {
            if (isFolder(folder.getKey())) {
                folder.setValue(null);
            } else {
                Files.createDirectory(folder.getKey());
            }
        }
        try {
            for (Map.Entry<Path, Draft> file : files.entrySet()) {
                move(draft(file.getValue().number), file.getKey());
                overwrites.record().note(file.getKey(), file.getValue().fingerprint);
            }
        } finally {
            overwrites.record().save();
        }
        for (Map.Entry<Path, @Nullable Stamp> folder : folders.reversed().entrySet()) {
            stamp(folder.getKey(), folder.getValue());
        }
        if (!kept.isEmpty()) {
            Output.note("These files have changed only on this machine, and were kept. --force replaces them too."
                    + named(kept));
        }
    }

    /** Throws if anything is in the way, and gives the files that stay as they are. */
    private List<Path> check(Overwrites overwrites) throws IOException {
        List<Path> kept = new ArrayList<>();
        List<Path> conflicts = new ArrayList<>();
        for (Map.Entry<Path, Draft> file : files.entrySet()) {
            Path path = file.getKey();
            BasicFileAttributes present = find(path);
            if (present == null) {
                continue;
            } else if (present.isDirectory()) {
                throw overAFolder(path);
            } else if (present.isOther()) {
                throw refused(path + " is a device or a pipe, and a file would replace it");
            }
            switch (overwrites.judge(path, draft(file.getValue().number), file.getValue().fingerprint)) {
                case KEEP -> kept.add(path);
                case CONFLICT -> conflicts.add(path);
                case REPLACE -> {}
            }
        }
        if (!conflicts.isEmpty()) {
            throw Errors.conflict("Nothing was copied, because these files have changes on this machine that the copy "
                    + "would overwrite. Copy to another place and merge, or pass --force."
                    + named(conflicts));
        }
        return kept;
    }

    private void move(Path draft, Path path) throws IOException {
        try {
            Files.move(draft, path, StandardCopyOption.ATOMIC_MOVE);
        } catch (AtomicMoveNotSupportedException e) {
            // A folder of the destination is on another file system.
            Path beside = path.resolveSibling(drafts.getFileName());
            try {
                Files.move(draft, beside);
                Files.move(beside, path, StandardCopyOption.ATOMIC_MOVE);
            } finally {
                Files.deleteIfExists(beside);
            }
        }
    }

    @Override
    public void close() {
        discardDrafts();
        try {
            Runtime.getRuntime().removeShutdownHook(onInterrupt);
        } catch (IllegalStateException e) {
            // The hook is running.
        }
    }

    /** After an interrupt, another thread adds drafts until their folder is gone. */
    private void discardDrafts() {
        for (int round = 0; round < 100 && !drafts.toFile().delete(); round++) {
            for (String name : Objects.requireNonNullElse(drafts.toFile().list(), new String[0])) {
                var _ = drafts.resolve(name).toFile().delete();
            }
        }
    }

    private Path draft(int number) {
        return drafts.resolve(Integer.toString(number));
    }

    /** Gives false if nothing is there, and throws if it is something else. */
    private static boolean isFolder(Path path) throws IOException {
        BasicFileAttributes present = find(path);
        if (present != null && !present.isDirectory()) {
            throw notAFolder(path, present.isSymbolicLink());
        }
        return present != null;
    }

    private static @Nullable BasicFileAttributes find(Path path) throws IOException {
        try {
            return Files.readAttributes(path, BasicFileAttributes.class, NOFOLLOW_LINKS);
        } catch (NoSuchFileException e) {
            return null;
        }
    }

    private static void stamp(Path path, @Nullable Stamp stamp) throws IOException {
        if (stamp != null) {
            Files.setLastModifiedTime(path, stamp.time);
            if (TarPacker.hasModes(path)) {
                Files.setAttribute(path, "unix:mode", stamp.mode & TarPacker.PERMISSION_BITS);
            }
        }
    }

    private static String named(List<Path> paths) {
        return paths.stream()
                        .limit(MOST_NAMED)
                        .map(path -> "\n" + SafeText.line(path.toString()))
                        .collect(Collectors.joining())
                + (paths.size() > MOST_NAMED ? "\nand %d more".formatted(paths.size() - MOST_NAMED) : "");
    }

    private static GloveboxException notAFolder(Path path, boolean isLink) {
        return refused(path + " is a " + (isLink ? "link" : "file") + ", not a folder");
    }

    private static GloveboxException overAFolder(Path path) {
        return refused(path + " is a folder, and a file would replace it");
    }

    static GloveboxException refused(String why) {
        return Errors.invalid("The copy was stopped, because " + SafeText.line(why) + ".");
    }
}
