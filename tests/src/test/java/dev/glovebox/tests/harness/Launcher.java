package dev.glovebox.tests.harness;

import com.google.common.io.Resources;
import dev.glovebox.api.Progress;
import dev.glovebox.cli.Main;
import dev.glovebox.isolation.assets.Assets;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;

/** Starts the command line from the tests' class path, as {@code ./glovebox} does from a build. */
final class Launcher {
    private static final int NOBODY = 65_534;

    /**
     * A test's daemon ends before early compiling or the optimising compiler would pay. The directives keep that
     * compiler for hashing and encryption, since only it uses the CPU's instructions for them.
     */
    private static final List<String> SHORT_LIVED = List.of(
            "-XX:Tier0InvokeNotifyFreqLog=7",
            "-XX:Tier3InvocationThreshold=200",
            "-XX:Tier3MinInvocationThreshold=100",
            "-XX:Tier3CompileThreshold=2000",
            "-XX:+UnlockDiagnosticVMOptions",
            "-XX:-DisplayVMOutput");

    private final Path folder;
    private final Path directives;
    private final boolean shortLived;
    private final Function<String, List<String>> archives;
    private final Map<String, String> environment = new HashMap<>();
    private final List<String> prefix = new ArrayList<>();
    private final List<String> options = new ArrayList<>();

    Launcher(
            Path folder,
            Map<String, String> variables,
            Map<String, String> properties,
            boolean ordinaryUser,
            boolean shortLived,
            Function<String, List<String>> archives)
            throws IOException {
        this.folder = folder;
        this.archives = archives;
        this.shortLived = shortLived;
        directives = Files.copy(Path.of("src/test/resources/compiler-directives.json"), folder.resolve("directives"));
        environment.put("GLOVEBOX_HOME", folder.resolve("home").toString());
        environment.put("LC_ALL", "C.UTF-8");
        String classPath = String.join(":", ClassArchives.CLASS_PATH);
        if (ordinaryUser && HostProcess.testsRunAsRoot()) {
            classPath = handOverToNobody();
        }
        environment.putAll(variables);
        properties.forEach((name, value) -> options.add("-D" + name + "=" + value));
        Collections.addAll(options, "-cp", classPath, Main.class.getName());
    }

    ProcessBuilder command(String flags, String... arguments) {
        List<String> line = new ArrayList<>(prefix);
        line.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        try {
            Resources.readLines(Resources.getResource(Main.class, flags), StandardCharsets.UTF_8).stream()
                    .filter(flag -> flag.startsWith("-"))
                    .forEach(line::add);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (shortLived && flags.equals("daemon.flags")) {
            line.addAll(SHORT_LIVED);
            line.add("-XX:CompilerDirectivesFile=" + directives);
        }
        line.addAll(archives.apply(flags));
        line.addAll(options);
        Collections.addAll(line, arguments);
        var builder = new ProcessBuilder(line).directory(folder.toFile());
        builder.environment().keySet().removeAll(Set.of("GLOVEBOX_URL", "GLOVEBOX_API_KEY", "GLOVEBOX_ISOLATION"));
        builder.environment().putAll(environment);
        return builder;
    }

    /** Root's cache and jars may lie where no one else can go, so the folder gets links and copies of its own. */
    private String handOverToNobody() throws IOException {
        Path home = Files.createDirectory(
                folder.resolve("home"),
                PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        Assets assets = Assets.open(home.resolve("store"));
        assets.builtInImage("base", Progress.NONE);
        Levels.all().forEach(level -> assets.engineAssets(level, Progress.NONE));

        List<String> copies = new ArrayList<>();
        for (String entry : ClassArchives.CLASS_PATH) {
            Path source = Path.of(entry);
            Path copy = folder.resolve("class-path-" + copies.size());
            if (Files.exists(source)) {
                try (Stream<Path> tree = Files.walk(source)) {
                    for (Path file : tree.toList()) {
                        Files.copy(file, copy.resolve(source.relativize(file)));
                    }
                }
                copies.add(copy.toString());
            }
        }
        try (Stream<Path> tree = Files.walk(folder)) {
            for (Path path : tree.toList()) {
                // A file with other links is the cache's, and stays root's.
                if (Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)
                        || Files.getAttribute(path, "unix:nlink", LinkOption.NOFOLLOW_LINKS)
                                .equals(1)) {
                    Files.setAttribute(path, "unix:uid", NOBODY, LinkOption.NOFOLLOW_LINKS);
                }
            }
        }
        Collections.addAll(prefix, "setpriv", "--reuid=" + NOBODY, "--regid=" + NOBODY);
        Path kvm = Path.of("/dev/kvm");
        Object kvmGroup = Files.exists(kvm) ? Files.getAttribute(kvm, "unix:gid") : 0;
        prefix.add(kvmGroup.equals(0) ? "--clear-groups" : "--groups=" + kvmGroup);
        environment.put("HOME", folder.toString());
        environment.put("GLOVEBOX_CACHE", folder.resolve("cache").toString());
        return String.join(":", copies);
    }
}
