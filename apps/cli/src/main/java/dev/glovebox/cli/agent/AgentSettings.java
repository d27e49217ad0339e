package dev.glovebox.cli.agent;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.glovebox.api.FileErrors;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.Sizes;
import dev.glovebox.cli.terminal.Output;
import dev.glovebox.client.Sandbox;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.jspecify.annotations.Nullable;

/** The user's instructions and settings for an agent, less their credentials, with what the preset sets. */
public final class AgentSettings {
    private static final int LARGEST_FILE = 4 << 20;
    private static final long MOST_BYTES = 32 << 20;
    private static final int MOST_ENTRIES = 5000;
    private static final int MOST_NAMED = 12;
    private static final Set<String> SKIPPED = Set.of(".git", ".DS_Store", "node_modules", "__pycache__", ".venv");

    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record GuestFile(byte[] content, boolean executable) {}

    private final Map<String, GuestFile> files = new TreeMap<>();
    private final Set<String> taken = new LinkedHashSet<>();
    private final List<String> leftOut = new ArrayList<>();
    private final Credentials credentials;
    private long bytes;
    private int entries;

    AgentSettings(SettingsPlan plan, Map<String, String> environment) {
        credentials = new Credentials(environment);
        String home = home(environment) + "/";
        plan.filter().forEach((path, filter) -> filter(path, plan.onHost(path, environment), filter, home));
        for (String path : plan.copy()) {
            Path source = plan.onHost(path, environment);
            int before = files.size();
            if (Files.exists(source, NOFOLLOW_LINKS)) {
                copy(path, source, plan, Set.of(), null);
            }
            if (files.size() > before) {
                taken.add(path);
            }
        }
    }

    /** Puts them in the home folder of a new sandbox's user, in one upload, and returns notes. */
    public static List<String> send(Preset preset, Sandbox sandbox) {
        var settings = new AgentSettings(preset.settings(), System.getenv());
        if (!settings.files.isEmpty()) {
            sandbox.files().extract("~", settings::pack);
        }
        return settings.notes();
    }

    static Path home(Map<String, String> environment) {
        String home = environment.getOrDefault("HOME", "");
        return Path.of(home.isEmpty() ? System.getProperty("user.home") : home);
    }

    Map<String, GuestFile> files() {
        return files;
    }

    List<String> notes() {
        String note = (taken.isEmpty() ? "" : "Your settings came along: " + listed(List.copyOf(taken)) + ". ")
                + (leftOut.isEmpty() ? "" : "Left out of your settings: " + listed(leftOut) + ".");
        return note.isEmpty() ? List.of() : List.of(note.strip());
    }

    private static String listed(List<String> names) {
        return Output.firstOf(names, MOST_NAMED, SafeText::line);
    }

    private void filter(String path, Path source, SettingsPlan.Filter filter, String home) {
        var file = new SettingsFile(path, filter);
        if (!filter.keep().isEmpty() && Files.exists(source, NOFOLLOW_LINKS)) {
            try {
                List<String> keys = file.take(read(source), text -> credentials.areIn(text) || text.contains(home));
                if (!keys.isEmpty()) {
                    leftOut.add("from %s (%s)".formatted(path, listed(keys)));
                }
            } catch (IOException e) {
                leaveOut(path, FileErrors.describe(e));
            }
        }
        if (!file.isEmpty()) {
            taken.add(path);
        }
        if (!file.isEmpty() || filter.set() != null) {
            files.put(path, new GuestFile(file.content(), false));
        }
    }

    /**
     * Links are followed, since people keep these files in a repository of their own. But a skill may be a stranger's, so
     * from outside the listed folder come only a whole skill, and Markdown.
     *
     * @param within the real path of the listed folder, or of the skill; null for the listed path itself
     */
    private void copy(String path, Path source, SettingsPlan plan, Set<Path> above, @Nullable Path within) {
        if (++entries > MOST_ENTRIES) {
            if (entries == MOST_ENTRIES + 1) {
                leftOut.addFirst("all past the limit of %d files, from %s on".formatted(MOST_ENTRIES, path));
            }
            return;
        }
        try {
            Path real = source.toRealPath();
            boolean isTop = above.size() == 1;
            Path bounds = within == null || (isTop && Files.isRegularFile(real.resolve("SKILL.md"))) ? real : within;
            if (Credentials.isFile(source) || Credentials.isFile(real)) {
                leaveOut(path, "named like a credential");
            } else if (above.stream().anyMatch(folder -> folder.startsWith(real))) {
                leaveOut(path, "a link to a folder above it");
            } else if (!real.startsWith(bounds) && !mayComeFromOutside(source, real, isTop)) {
                leaveOut(path, "a link out of its folder");
            } else if (Files.isDirectory(real)) {
                Set<Path> folders =
                        Stream.concat(above.stream(), Stream.of(real)).collect(Collectors.toSet());
                try (Stream<Path> children = Files.list(real)) {
                    children.filter(child -> !SKIPPED.contains(String.valueOf(child.getFileName())))
                            .sorted()
                            .forEach(child -> copy(path + "/" + child.getFileName(), child, plan, folders, bounds));
                }
            } else if (!plan.filter().containsKey(path)) {
                copyFile(path, real);
            }
        } catch (IOException | UncheckedIOException e) {
            leaveOut(path, FileErrors.describe(e));
        }
    }

    private static boolean mayComeFromOutside(Path source, Path real, boolean isTop) {
        boolean markdown = real.toString().endsWith(".md");
        return (isTop || !Files.isSymbolicLink(source))
                ? markdown || Files.isDirectory(real)
                : markdown && real.endsWith(String.valueOf(source.getFileName()));
    }

    private void copyFile(String path, Path source) throws IOException {
        if (bytes + Math.min(Files.size(source), LARGEST_FILE) > MOST_BYTES) {
            throw new IOException("past the limit of " + Sizes.format(MOST_BYTES) + " in all");
        }
        // Each byte is one character here, so a file in any encoding goes back as it came.
        String content = new String(read(source), ISO_8859_1);
        bytes += content.length();
        String masked = credentials.masked(content);
        if (!masked.equals(content)) {
            leftOut.add("a credential in " + path);
        }
        files.put(path, new GuestFile(masked.getBytes(ISO_8859_1), Files.isExecutable(source)));
    }

    private static byte[] read(Path file) throws IOException {
        if (!Files.isRegularFile(file)) {
            throw new IOException("not a file");
        }
        try (InputStream in = Files.newInputStream(file)) {
            byte[] content = in.readNBytes(LARGEST_FILE + 1);
            if (content.length > LARGEST_FILE) {
                throw new IOException("larger than the limit of " + Sizes.format(LARGEST_FILE));
            }
            return content;
        }
    }

    private void leaveOut(String path, String reason) {
        leftOut.add("%s (%s)".formatted(path, reason));
    }

    private void pack(OutputStream out) throws IOException {
        var tar = new TarArchiveOutputStream(out, UTF_8.name());
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
        tar.setAddPaxHeadersForNonAsciiNames(true);
        for (Map.Entry<String, GuestFile> file : files.entrySet()) {
            var entry = new TarArchiveEntry(file.getKey());
            entry.setSize(file.getValue().content.length);
            entry.setMode(file.getValue().executable ? 0755 : 0644);
            entry.setModTime(Instant.now().getEpochSecond() * 1000);
            tar.putArchiveEntry(entry);
            tar.write(file.getValue().content);
            tar.closeArchiveEntry();
        }
        tar.finish();
    }
}
