package dev.glovebox.tests.harness;

import com.google.common.base.Splitter;
import java.io.File;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.function.Function;

/** Class data archives, which save a third of the time that the suite's many daemons and commands take to start. */
final class ClassArchives {
    /** The tests' class path, without the tests. */
    static final List<String> CLASS_PATH = Splitter.on(':')
            .omitEmptyStrings()
            .splitToStream(System.getProperty("java.class.path"))
            .filter(entry -> !Path.of(entry).startsWith(Path.of("target").toAbsolutePath()))
            .toList();

    private static final Path FOLDER = Path.of("target", "class-archives").toAbsolutePath();

    private ClassArchives() {}

    /**
     * The JVM options for each file of flags. Only classes in jars can be archived, so there are none under
     * {@code mvn test}, which leaves the modules in folders.
     */
    static synchronized Function<String, List<String>> options() throws IOException {
        if (!CLASS_PATH.stream().allMatch(entry -> entry.endsWith(".jar"))) {
            return _ -> List.of();
        }
        Path stamp = Files.createDirectories(FOLDER).resolve("made-from");
        String jars = CLASS_PATH.stream()
                .map(jar -> jar + " " + new File(jar).lastModified())
                .toList()
                .toString();
        try (var file = FileChannel.open(FOLDER.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                FileLock _ = file.lock()) {
            if (!Files.exists(stamp) || !Files.readString(stamp).equals(jars)) {
                record();
                Files.writeString(stamp, jars);
            }
        }
        // As under ./glovebox, the JVM must not print remarks about an archive among the results.
        return flags -> List.of("-Xlog:disable", "-XX:SharedArchiveFile=" + FOLDER.resolve(flags + ".jsa"));
    }

    private static void record() {
        try (TestDaemon daemon = TestDaemon.builder()
                .withoutPool()
                .archives(flags -> List.of("-XX:ArchiveClassesAtExit=" + FOLDER.resolve(flags + ".jsa")))
                .start()) {
            String level = Levels.all().getFirst().toString();
            daemon.cli("run", "--isolation", level, "--", "true").ok();
        }
    }
}
