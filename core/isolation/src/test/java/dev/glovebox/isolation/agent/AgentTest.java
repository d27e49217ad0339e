package dev.glovebox.isolation.agent;

import static dev.glovebox.isolation.agent.AgentSession.assertFails;
import static dev.glovebox.isolation.agent.AgentSession.awaitOutput;
import static dev.glovebox.isolation.agent.AgentSession.drain;
import static dev.glovebox.isolation.agent.AgentSession.noise;
import static dev.glovebox.isolation.agent.AgentSession.script;
import static dev.glovebox.isolation.agent.AgentSession.sendAndClose;
import static dev.glovebox.isolation.agent.AgentSession.type;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.FileWatch;
import dev.glovebox.api.GuestFiles;
import dev.glovebox.api.Isolation;
import dev.glovebox.api.Replay;
import dev.glovebox.api.TerminalSize;
import dev.glovebox.channel.Guest;
import dev.glovebox.isolation.TestMachines;
import dev.glovebox.isolation.agent.AgentSession.Dialled;
import dev.glovebox.isolation.agent.AgentSession.Output;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The real agent on each level, through the host's end of the channel. All cases share one machine. */
@ParameterizedClass
@MethodSource("dev.glovebox.isolation.TestMachines#levels")
@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@Tag("guest")
class AgentTest {
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final TerminalSize SIZE = new TerminalSize(100, 30);

    @TempDir
    static Path folder;

    static AgentSession box;

    @Parameter
    Isolation level;

    @BeforeParameterizedClassInvocation
    static void start(Isolation level) {
        var machines = TestMachines.of(level, folder);
        box = new AgentSession(machines, machines.start());
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        box.hangUp();
        box.machines.close();
    }

    @Test
    void aCommandGetsItsUserPlaceAndSetup() {
        assertThat(box.sh("echo $USER $HOME $PWD $HOSTNAME $(</run/glovebox/note) >/dev/stdout"))
                .isEqualTo("user /home/user /home/user box placed");
        assertThat(box.run(script("echo $UID $(id -g) $A $PWD")
                                .withUser("4321:77")
                                .withEnv(Map.of("A", "b"))
                                .withWorkdir("/usr"))
                        .text())
                .isEqualTo("4321 77 b /usr");
        assertFails(() -> box.run(script("").withUser("nemo")), ErrorCode.UNKNOWN_USER, "nemo");
        assertFails(() -> box.run(script("").withWorkdir("/gone")), ErrorCode.FILE_NOT_FOUND, "/gone");
        assertFails(() -> box.run(CommandSpec.of("absent")), ErrorCode.COMMAND_NOT_FOUND, "absent");
        assertFails(() -> box.run(CommandSpec.of("/etc/passwd")), ErrorCode.COMMAND_NOT_EXECUTABLE, "/etc/passwd");
        assertThat(box.run(script("kill $$")).exit()).isEqualTo(new Exit(143, Exit.Reason.SIGNALLED));
    }

    @Test
    void theOutcomesOfCommandsOutlastTheirPlaceInTheList() {
        Instant before = Instant.now().minus(PATIENCE);
        int first;
        try (Command command = box.guest.start(script("exit 5"))) {
            first = command.pid();
            var _ = drain(command);
        }
        for (int i = 0; i < 65; i++) {
            var _ = box.run(CommandSpec.of("true"));
        }

        assertThat(box.guest.processes()).noneMatch(process -> process.pid() == first);
        Guest.Outcome outcome = box.guest.outcomes().get(first);
        assertThat(outcome.exit()).isEqualTo(new Exit(5, Exit.Reason.EXITED));
        assertThat(outcome.endedAt()).isAfter(before);
    }

    @Test
    void argumentsMayBeLargerThanAWindow() {
        List<String> argv = new ArrayList<>(List.of("printf", "%s"));
        argv.addAll(Collections.nCopies(16, "$;".repeat(32 << 10)));
        assertThat(box.run(CommandSpec.of(argv)).out().size()).isEqualTo(1 << 20);
    }

    @Test
    void aLinkThatIsCutLosesNoByte() {
        byte[] bytes = noise(12 << 20);
        Command tee = box.guest.start(script("tee /dev/stderr").withStdin(true));
        var sent = sendAndClose(tee.stdin(), bytes);
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        int cuts = 0;
        for (var event = tee.next(); !(event instanceof CommandEvent.Ended); event = tee.next()) {
            switch (event) {
                case CommandEvent.Stdout(byte[] chunk) -> out.writeBytes(chunk);
                case CommandEvent.Stderr(byte[] chunk) -> err.writeBytes(chunk);
                default -> throw new AssertionError(event);
            }
            if (out.size() > cuts * 500_000) {
                cuts++;
                box.link.close();
                assertThat(box.guest.failed().join().kind()).isEqualTo(Guest.Failure.Kind.CUT);
                box.link = box.running.machine().connect();
                box.guest.reconnect(box.link);
            }
        }
        assertThat(sent.join()).isTrue();
        assertThat(Arrays.mismatch(out.toByteArray(), bytes)).isEqualTo(-1);
        assertThat(Arrays.mismatch(err.toByteArray(), bytes)).isEqualTo(-1);
    }

    @Test
    void aCommandOutlivesASessionThatEndsInMidFrame() throws IOException {
        Command first = box.guest.start(script("head -c 3000000 /dev/zero; echo full; read line; echo $line")
                .withStdin(true));
        first.next();
        box.hangUp();
        assertFails(() -> drain(first), ErrorCode.CONFLICT, "hung up");
        try (Duplex link = box.running.machine().connect()) {
            link.output().write(new byte[] {4, 0, 0, 0, 3, 0, 0, 100, 0, 'h', 'a', 'l', 'f'});
        }
        box.renew();

        await().atMost(PATIENCE)
                .until(() ->
                        drain(box.guest.attach(first.pid(), Replay.KEPT)).text().endsWith("full"));
        Command again = box.guest.attach(first.pid(), Replay.ALL);
        type(again, "still here\n");
        Output output = drain(again);
        assertThat(output.text()).endsWith("full\nstill here");
        assertThat(output.skipped().get() + output.out().size()).isEqualTo(3_000_016);
        assertThat(output.skipped()).hasPositiveValue();
        assertThat(box.guest.processes().getLast().exit()).isEqualTo(new Exit(0, Exit.Reason.EXITED));
    }

    @Test
    void aSignalReachesWhatRemainsOfATree() {
        Command command = box.guest.start(script("setsid sleep 999 & sudo sleep 999 & echo done"));
        assertThat(drain(command).text()).isEqualTo("done");
        assertThat(box.guest.idle()).isFalse();
        command.signal(9);
        await().atMost(PATIENCE).until(box.guest::idle);
        assertFails(() -> box.guest.signal(54_321, 9), ErrorCode.PROCESS_NOT_FOUND, "54321");
    }

    @Test
    void aTerminalHasASizeAndKeys() throws IOException {
        Command shell = box.guest.start(
                script("stty size; read; stty size; exec sed s/ping/pong/").withTerminal(SIZE));
        awaitOutput(shell, "30 100");
        shell.resize(new TerminalSize(50, 20));
        type(shell, "\n");
        awaitOutput(shell, "20 50");
        // Bash lets an interrupt pass that comes as a child ends, so wait until it has gone.
        type(shell, "ping\n");
        awaitOutput(shell, "pong");
        type(shell, "\3");
        assertThat(drain(shell).exit().code()).isEqualTo(130);
    }

    @Test
    void sudoPassesOnStdioTheTerminalAndTheExit() throws IOException {
        assertThat(box.sh("cd /usr; echo in | B=2 sudo -n A=1 sh -c 'echo $(cat) $USER $HOME $PWD $A $B $SUDO_USER'"))
                .isEqualTo("in root /root /usr 1 2 user");
        assertThat(box.sh("sudo -u nobody id -un; sudo -i echo '$PWD' 'a  b'; sudo sh -c 'exit 70'; echo $?"))
                .isEqualTo("nobody\n/root a  b\n70");
        Command asking = box.guest.start(
                script("sudo sh -c 'stty size; read a; echo got $a; exec cat'").withTerminal(SIZE));
        awaitOutput(asking, "30 100");
        type(asking, "yes\r");
        awaitOutput(asking, "got yes");
        type(asking, "\3");
        assertThat(drain(asking).exit().code()).isEqualTo(130);
    }

    @Test
    void filesHaveTheUsersRightsAndDistinctErrors() throws IOException {
        GuestFiles files = box.guest.files("user", "/tmp");
        byte[] bytes = noise(3 << 20);
        files.write("new/a 🙂", new ByteArrayInputStream(bytes));
        files.move("new", "~/moved");
        assertThat(Arrays.mismatch(files.read("~/moved/a 🙂").readAllBytes(), bytes))
                .isEqualTo(-1);
        assertThat(files.list("~/moved"))
                .extracting(file -> file.path() + " " + file.owner() + " " + file.size())
                .containsExactly("/home/user/moved/a 🙂 user 3145728");
        files.move("~/moved", "/dev/shm/across");
        assertThat(files.stat("/dev/shm/across/a 🙂").size()).isEqualTo(bytes.length);
        files.remove("/dev/shm/across");
        assertThat(List.of(files.makeDirectory("d/e"), files.makeDirectory("d/e")))
                .containsExactly(true, false);

        assertFails(() -> files.read("/dev/shm/across"), ErrorCode.FILE_NOT_FOUND, "/dev/shm/across");
        assertFails(() -> files.read("d"), ErrorCode.IS_A_DIRECTORY, "/tmp/d");
        assertFails(() -> files.read("/etc/shadow"), ErrorCode.FILE_PERMISSION_DENIED, "/etc/shadow");
        assertFails(() -> files.write("/dev/full", new ByteArrayInputStream(bytes)), ErrorCode.DISK_FULL, "/dev/full");
    }

    @Test
    void aTreeKeepsItsModesLinksAndOwners() {
        box.sh("mkdir -p t/ro; cd t; for i in {1..20}; do echo $i >$i; done; :>ro/empty; chmod 555 ro; chmod 4750 1;"
                + " ln -s ../nowhere link; echo long >" + "n".repeat(200));
        GuestFiles files = box.guest.files("root", null);
        files.extract("/tmp/copy", files.archive("/home/user/t"));
        String listing = "cd %s; find . -printf '%%p %%M %%u %%l %%Ts\\n' | sort; cat [0-9n]* | cksum";
        assertThat(box.sh(listing.formatted("/tmp/copy/t"))).isEqualTo(box.sh(listing.formatted("t")));
        assertFails(
                () -> files.extract("/tmp/copy", new ByteArrayInputStream(noise(2048))),
                ErrorCode.INVALID_ARGUMENT,
                "archive");
    }

    @Test
    void aWatchFollowsNewDirectories() {
        box.sh("mkdir w");
        try (FileWatch watch = box.guest.watch("user", null, "w", true)) {
            box.sh("mkdir w/d");
            assertThat(watch.next()).isEqualTo(new FileWatch.Event(FileWatch.Kind.CREATE, "d"));
            box.sh("echo 1 >w/d/f; rm -r w");
            List<String> seen = new ArrayList<>();
            assertFails(
                    () -> Stream.generate(watch::next).forEach(event -> seen.add(event.kind() + " " + event.name())),
                    ErrorCode.FILE_NOT_FOUND,
                    "/home/user/w");
            assertThat(seen).containsSubsequence("CREATE d/f", "WRITE d/f", "REMOVE d/f", "REMOVE d");
        }
    }

    @Test
    void aConnectionComesWithItsNameAndEndsInARestoredCopy() throws Exception {
        Command client = box.guest.start(script("exec 3<>/dev/tcp/API.Example.test/8443; echo hi >&3; cat <&3"));
        Dialled dialled = box.dialled.take();
        assertThat(dialled.host() + ":" + dialled.port()).isEqualTo("api.example.test:8443");
        assertThat(dialled.connection().input().readNBytes(3)).asString(UTF_8).isEqualTo("hi\n");

        var copy = new AgentSession(box.machines, box.machines.restore(box.machines.capture(box.running)));
        assertThat(drain(copy.guest.attach(client.pid(), Replay.ALL)).exit().code())
                .isOne();
        Command second = copy.guest.start(script("cat </dev/tcp/api.example.test/80"));
        try (Duplex connection = copy.dialled.take().connection()) {
            connection.output().write("copy".getBytes(UTF_8));
        }
        assertThat(drain(second).text()).isEqualTo("copy");
        copy.hangUp();

        byte[] bytes = noise(2 << 20);
        var sent = sendAndClose(dialled.connection().output(), bytes);
        assertThat(Arrays.mismatch(drain(client).out().toByteArray(), bytes)).isEqualTo(-1);
        assertThat(sent.join()).isTrue();
        assertThat(dialled.connection().input().read()).isEqualTo(-1);
        dialled.connection().close();
    }

    @Test
    void theHostConnectsToAGuestsPort() throws IOException {
        assertFails(() -> box.guest.connect(8123), ErrorCode.PORT_CLOSED, "8123");
        Command server = box.guest.start(CommandSpec.of("perl", "-MSocket", "-e", """
                socket(S, AF_INET, SOCK_STREAM, 0); bind(S, pack_sockaddr_in(8123, INADDR_ANY)); listen(S, 1);
                syswrite(STDOUT, "ready"); accept(C, S); print C uc join("", <C>);"""));
        awaitOutput(server, "ready");
        try (Duplex connection = box.guest.connect(8123)) {
            assertThat(sendAndClose(connection.output(), "half closed".getBytes(UTF_8))
                            .join())
                    .isTrue();
            assertThat(connection.input().readAllBytes()).asString(UTF_8).isEqualTo("HALF CLOSED");
        }
        assertThat(drain(server).exit().code()).isZero();
    }
}
