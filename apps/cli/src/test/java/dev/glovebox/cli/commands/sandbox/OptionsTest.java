package dev.glovebox.cli.commands.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.OnExpiry;
import dev.glovebox.api.SandboxSpec;
import dev.glovebox.api.Sizes;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.cli.Commands;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class OptionsTest {
    private static <T> T parse(Class<T> type, String line) {
        String[] args = line.split(" ", -1);
        return type.cast(
                Commands.parser(args).parseArgs(args).subcommand().commandSpec().userObject());
    }

    private static SandboxSpec spec(String options) throws IOException {
        return parse(LifecycleCommands.Create.class, "create " + options)
                .options
                .spec()
                .build();
    }

    @Test
    void readsEveryOptionOfASandbox() throws IOException {
        SandboxSpec spec = spec("--isolation microvm,GVISOR --image i --name n --label a=b=c --volume v:/d:ro --cpus 2"
                + " --memory 1.5GiB --disk 512m -e A= -e UNSET_HERE -w /w -u root --lifetime 1h30m --on-expiry rm"
                + " --idle-pause 90s --snapshot-every 10m --keep-snapshots 3");

        assertThat(spec)
                .isEqualTo(SandboxSpec.builder()
                        .isolation(Isolation.MICROVM, Isolation.GVISOR)
                        .image("i")
                        .name("n")
                        .labels(Map.of("a", "b=c"))
                        .volume(new VolumeMount("v", "/d", true))
                        .cpus(2)
                        .memory(1536 * Sizes.MIB)
                        .disk(512 * Sizes.MIB)
                        .env(Map.of("A", ""))
                        .workdir("/w")
                        .user("root")
                        .lifetime(Duration.ofMinutes(90))
                        .onExpiry(OnExpiry.RM)
                        .idlePause(Duration.ofSeconds(90))
                        .snapshotEvery(Duration.ofMinutes(10))
                        .keepSnapshots(3)
                        .build());
    }

    @Test
    void addsTheShorthandsToThePolicy(@TempDir Path folder) throws IOException {
        Path file = Files.writeString(folder.resolve("policy.yaml"), "\uFEFFegress:\r\n  - host: A.example.com\r\n");

        assertThat(spec("--policy " + file + " --allow b.example.com --allow-registry npm,apt")
                        .policy())
                .contains("a.example.com", "b.example.com", "npm", "apt");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            --memory lots        | is not a size
            --lifetime 0         | is not a duration
            --isolation docker   | is not an isolation level
            --label a            | is not KEY=VALUE
            --volume v           | is not NAME:PATH
            --volume v:/d:rx     | is not NAME:PATH
            --volume /srv:/d     | no host folder is ever mounted
            --copy /dev/null     | is not a folder
            --on-expiry stop     | stop
            """)
    void namesABadValue(String options, String message) {
        assertThatThrownBy(() -> spec(options)).hasMessageContaining(message);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"exec box -t -- grep -i @file -- ${HOME} --help", "exec -t box grep -i @file -- ${HOME} --help"})
    void leavesTheCommandsOwnWordsAlone(String line) {
        ProcessCommands.Exec exec = parse(ProcessCommands.Exec.class, line);

        assertThat(exec.id).isEqualTo("box");
        assertThat(exec.argv).containsExactly("grep", "-i", "@file", "--", "${HOME}", "--help");
        assertThat(exec.how.tty).isTrue();
        assertThat(exec.how.interactive).isFalse();
    }

    @Test
    void doesNotTakeAnUnknownOptionForTheCommand() {
        assertThatThrownBy(() -> parse(RunCommand.class, "run --isolaton gvisor -- true"))
                .isInstanceOf(CommandLine.UnmatchedArgumentException.class);
    }

    @Test
    void tellsGuestPathsFromHostPaths() {
        assertThat(CpCommand.GuestPath.parse("box:a:b")).hasValue(new CpCommand.GuestPath("box", "a:b"));
        assertThat(CpCommand.GuestPath.parse("box:")).hasValue(new CpCommand.GuestPath("box", "."));
        assertThat(Stream.of("./a:b", "/a:b", "a", ":a", "C:\\a").map(CpCommand.GuestPath::parse))
                .allMatch(Optional::isEmpty);
    }

    @Test
    void readsSignalsByNameAndNumber() {
        assertThat(Stream.of("hup", "SIGKILL", "15", "WINCH", "SYS").map(ProcessCommands.Kill::number))
                .containsExactly(1, 9, 15, 28, 31);
        assertThatThrownBy(() -> ProcessCommands.Kill.number("0")).hasMessageContaining("is not a signal");
    }

    @Test
    void theManualNamesEveryCommandAndOption() throws IOException {
        var manual = new StringBuilder();
        try (Stream<Path> pages = Files.walk(Path.of("../../docs"))) {
            for (Path page : pages.filter(it -> it.toString().endsWith(".md")).toList()) {
                manual.append(Files.readString(page));
            }
        }
        String page = Files.readString(Path.of("../../docs/reference/cli.md"));
        Map<String, CommandLine> commands = Commands.parser().getSubcommands();

        assertThat(commands.keySet())
                .filteredOn(name -> !page.matches("(?s).*`" + name + "[ `].*"))
                .isEmpty();
        assertThat(commands.values().stream().flatMap(OptionsTest::options).distinct())
                .filteredOn(option ->
                        !Pattern.compile(option + "\\b").matcher(manual).find())
                .isEmpty();
    }

    private static Stream<String> options(CommandLine command) {
        return Stream.concat(
                command.getCommandSpec().options().stream().map(option -> option.longestName()),
                command.getSubcommands().values().stream().flatMap(OptionsTest::options));
    }
}
