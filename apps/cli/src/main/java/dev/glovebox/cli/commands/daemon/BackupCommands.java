package dev.glovebox.cli.commands.daemon;

import dev.glovebox.api.support.DurableFiles;
import dev.glovebox.api.support.Errors;
import dev.glovebox.cli.commands.Subcommand;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.wire.Home;
import dev.glovebox.client.wire.Json;
import dev.glovebox.client.wire.Version;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** Copies a home to an archive and back. GNU tar does the work, since it keeps holes, hard links, owners and times. */
public final class BackupCommands {
    private static final int FORMAT = 1;
    private static final String STREAM = "-";
    /** The label is the last member, because tar does not notice an archive that is cut between two members. */
    private static final String LABEL = "backup.json";

    private static final String DRAFT = "restoring";
    /** Entries that a daemon recreates. A home that has nothing else counts as empty. */
    private static final Set<String> TRANSIENT =
            Set.of("lock", "start.lock", "logs", "cache", "machines", LABEL, DRAFT);

    /** The store's files never change, but tar reports a change when another home hard-links one of them. */
    private static final Pattern RELINKED = Pattern.compile("tar: store/.*: file changed as we read it");

    private record Label(int format, String version, Instant createdAt) {}

    private BackupCommands() {}

    @Command(description = "Write the whole home, with its keys and secrets, to a tar archive. Stop the daemon first.")
    public static final class Backup extends Subcommand {
        @Parameters(
                paramLabel = "FILE",
                description = "A name such as home.tar, home.tar.gz or home.tar.zst; or - for stdout.")
        String file = "";

        @Override
        protected void run() throws IOException {
            Path home = localHome();
            if (!Files.exists(home.resolve("state.db"))) {
                throw Errors.invalid(
                        "%s holds nothing to back up. Set GLOVEBOX_HOME, or run this as the daemon's user.", home);
            }
            try (FileChannel _ = lock(home)) {
                if (hasMachines(home)) {
                    Output.note("Some sandboxes were not paused. The backup has them as of their last snapshots.");
                }
                Files.write(home.resolve(LABEL), Json.write(new Label(FORMAT, Version.current(), Instant.now())));
                try {
                    if (file.equals(STREAM)) {
                        Output.refuseTerminal();
                        pack(home, STREAM);
                    } else {
                        packAtomically(home, Path.of(file).toAbsolutePath());
                    }
                } finally {
                    Files.delete(home.resolve(LABEL));
                }
            }
        }

        private static boolean hasMachines(Path home) throws IOException {
            Path levels = home.resolve("machines");
            if (!Files.isDirectory(levels)) {
                return false;
            }
            try (Stream<Path> paths = Files.walk(levels, 2)) {
                return paths.anyMatch(path -> levels.relativize(path).getNameCount() == 2);
            }
        }

        /** An earlier backup of that name stays until the new one is on disk. */
        private static void packAtomically(Path home, Path archive) throws IOException {
            Path folder = archive.resolveSibling(".").toRealPath();
            if (folder.startsWith(home.toRealPath()) || (Files.exists(archive) && !Files.isRegularFile(archive))) {
                throw Errors.invalid("Name a plain file outside the home for the backup, or - for stdout.");
            }
            Path draft = Files.createTempFile(folder, ".partial", "." + archive.getFileName());
            draft.toFile().deleteOnExit();
            pack(home, draft.toString());
            DurableFiles.sync(draft);
            Files.move(draft, archive, StandardCopyOption.ATOMIC_MOVE);
        }

        private static void pack(Path home, String archive) throws IOException {
            List<String> command =
                    tar(home, archive, "--create", "--auto-compress", "--format=posix", "--sparse", "--");
            command.addAll(persistentEntries(home));
            command.add(LABEL);
            if (!succeeds(command)) {
                throw Errors.invalid("No backup was made, for the reason above.");
            }
        }
    }

    @Command(description = "Unpack a backup into an empty home. Restore only your own: a backup holds programs.")
    public static final class Restore extends Subcommand {
        @Parameters(paramLabel = "FILE", description = "What `backup` wrote; or - for a plain tar on stdin.")
        String file = "";

        @Override
        protected void run() throws IOException {
            Path home = localHome();
            String archive =
                    file.equals(STREAM) ? STREAM : Path.of(file).toRealPath().toString();
            Home.create(home);
            try (FileChannel _ = lock(home)) {
                if (!persistentEntries(home).isEmpty()) {
                    throw Errors.invalid("%s is not empty. Move it aside, or set another GLOVEBOX_HOME.", home);
                }
                Path draft = home.resolve(DRAFT);
                discard(draft);
                Home.create(draft);
                try {
                    Label label = unpack(archive, draft);
                    for (String name : persistentEntries(draft)) {
                        Files.move(draft.resolve(name), home.resolve(name));
                    }
                    Output.note("Restored the home as it was at %s.".formatted(label.createdAt()));
                } finally {
                    discard(draft);
                }
            }
        }

        private static Label unpack(String archive, Path draft) throws IOException {
            if (!succeeds(tar(draft, archive, "--extract", "--preserve-permissions"))
                    || !Files.exists(draft.resolve(LABEL))) {
                throw Errors.invalid(
                        "The archive is cut short or no backup of a home, or could not be unpacked. Nothing was restored.");
            }
            Label label = Json.read(Files.readAllBytes(draft.resolve(LABEL)), Label.class);
            if (label.format() > FORMAT) {
                throw Errors.invalid("The backup is from Glovebox %s. Restore it with that release.", label.version());
            }
            if (!succeeds(List.of("sync", "--file-system", draft.toString()))) {
                throw Errors.invalid("The files could not be written to disk. Nothing was restored.");
            }
            return label;
        }

        private static void discard(Path draft) throws IOException {
            if (Files.exists(draft) && !succeeds(List.of("rm", "-rf", draft.toString()))) {
                throw Errors.invalid("%s could not be deleted. Delete it by hand.", draft);
            }
        }
    }

    private static Path localHome() {
        if (!DaemonCommands.isLocal()) {
            throw Errors.invalid(
                    "This works on a home's own files. Run it on the daemon's host, without GLOVEBOX_URL.");
        }
        return Subcommand.home();
    }

    /** Takes the lock that a daemon holds, so that none starts meanwhile. */
    private static FileChannel lock(Path home) throws IOException {
        FileChannel lock = FileChannel.open(home.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        if (lock.tryLock() == null) {
            lock.close();
            throw Errors.conflict(
                    "%s is in use. Stop its daemon with `glovebox stop`, which pauses the sandboxes.".formatted(home));
        }
        return lock;
    }

    private static List<String> persistentEntries(Path home) throws IOException {
        try (Stream<Path> children = Files.list(home)) {
            return children.map(child -> String.valueOf(child.getFileName()))
                    .filter(name -> !TRANSIENT.contains(name) && !name.equals("lost+found"))
                    .sorted()
                    .toList();
        }
    }

    private static List<String> tar(Path folder, String archive, String... options) {
        List<String> command =
                new ArrayList<>(List.of("tar", "--file=" + archive, "--directory=" + folder, "--numeric-owner"));
        command.addAll(List.of(options));
        return command;
    }

    /** A guest can make its files in a volume unreadable. A user namespace lets an ordinary user read them anyway. */
    private static boolean succeeds(List<String> command) throws IOException {
        List<String> line = new ArrayList<>();
        if (!Files.getAttribute(Path.of("/proc/self"), "unix:uid").equals(0)) {
            line.addAll(List.of("unshare", "--map-current-user", "--keep-caps"));
        }
        line.addAll(command);
        var builder = new ProcessBuilder(line).inheritIO().redirectError(ProcessBuilder.Redirect.PIPE);
        builder.environment().put("LC_ALL", "C.UTF-8");
        builder.environment().remove("TAR_OPTIONS");
        Process process = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroy));
        try (BufferedReader errors = process.errorReader()) {
            List<String> complaints = new ArrayList<>(errors.lines().toList());
            boolean relinked = complaints.removeIf(RELINKED.asMatchPredicate());
            complaints.forEach(complaint -> System.err.println(complaint));
            int code = process.waitFor();
            return code == 0 || (code == 1 && relinked && complaints.isEmpty());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("The wait for %s was interrupted.".formatted(command.getFirst()));
        }
    }
}
