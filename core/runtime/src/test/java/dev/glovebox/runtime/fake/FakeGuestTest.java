package dev.glovebox.runtime.fake;

import static dev.glovebox.api.Principal.OPERATOR;
import static dev.glovebox.runtime.fake.Calls.exitOf;
import static dev.glovebox.runtime.fake.Calls.read;
import static dev.glovebox.runtime.fake.Calls.run;
import static dev.glovebox.runtime.fake.Calls.write;
import static dev.glovebox.runtime.fake.Checks.failure;
import static dev.glovebox.runtime.fake.FakeRuntime.spec;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.FileInfo;
import dev.glovebox.api.ImageInfo;
import dev.glovebox.api.Replay;
import dev.glovebox.api.VolumeMount;
import dev.glovebox.runtime.Sandbox;
import java.io.IOException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The fake guest does, through the runtime and the real channel, what other tests rely on. */
class FakeGuestTest {
    @AutoClose
    private final FakeRuntime fake = new FakeRuntime();

    private final Sandbox sandbox = fake.create(spec());

    @Test
    void commandsHaveOutputAndAnEnd() {
        assertThat(run(sandbox, "echo", "one", "two")).isEqualTo("one two");
        assertThat(exitOf(sandbox.exec(CommandSpec.of("false")))).isEqualTo(new Exit(1, Exit.Reason.EXITED));
        failure(ErrorCode.COMMAND_NOT_FOUND, () -> run(sandbox, "missing"));

        Command sleeper = sandbox.exec(CommandSpec.of("sleep"));
        sandbox.signal(sleeper.pid(), 15);
        assertThat(exitOf(sleeper)).isEqualTo(new Exit(143, Exit.Reason.SIGNALLED));
        assertThat(sandbox.processes())
                .extracting(process -> process.exit().code())
                .containsExactly(0, 1, 143);
    }

    @Test
    void filesLargerThanTheWindowsGoBothWays() {
        String content = "0123456789".repeat(300_000);
        write(sandbox, "a/large", content);
        sandbox.files(null).move("a", "b");
        sandbox.files(null).extract("/tmp", sandbox.files(null).archive("b"));
        sandbox.files(null).remove("b");

        assertThat(sandbox.files(null).list("/tmp/b"))
                .extracting(FileInfo::path)
                .containsExactly("/tmp/b/large");
        assertThat(read(sandbox, "/tmp/b/large")).isEqualTo(content);
        failure(ErrorCode.FILE_NOT_FOUND, () -> read(sandbox, "b/large"));
    }

    @Test
    void aServerOfAnImageGoesOnInEachCopyOfItsSnapshot() throws IOException {
        fake.host().install("counter", process -> {
            while (process.readLine() != null) {
                process.print(process.memory().merge("seen", "x", String::concat));
            }
            return 0;
        });
        ImageInfo image = fake.addImage("example.test/counter:1", "counter");
        Sandbox first = fake.create(spec().image(image.name()));
        Command server = first.exec(CommandSpec.of(image.entrypoint()).withStdin(true));
        assertThat(ask(server)).isEqualTo("x");
        String snapshot = first.snapshot(null).id();

        for (int copy = 0; copy < 2; copy++) {
            Command restored = fake.create(spec().from(snapshot)).attach(server.pid(), Replay.NEW);
            assertThat(ask(restored)).isEqualTo("xx");
            restored.stdin().close();
            assertThat(exitOf(restored).code()).isZero();
        }
    }

    @Test
    void aVolumeOutlivesItsWriter() {
        fake.runtime().volumes().create(OPERATOR, "data", null);
        Sandbox writer = fake.create(spec().volume(new VolumeMount("data", "/data", false)));
        write(writer, "/data/note", "kept");
        writer.remove();

        Sandbox reader = fake.create(spec().volume(new VolumeMount("data", "/in", true)));
        assertThat(read(reader, "/in/note")).isEqualTo("kept");
        failure(ErrorCode.FILE_PERMISSION_DENIED, () -> write(reader, "/in/note", "changed"));
    }

    @Test
    void aConnectionReachesTheProxy() {
        fake.host().install("fetch", process -> {
            try (Duplex connection = process.dial("example.test", 80)) {
                connection.output().write("GET / HTTP/1.1\r\nHost: example.test\r\n\r\n".getBytes(UTF_8));
                process.print(new String(connection.input().readNBytes(12), UTF_8));
            }
            return 0;
        });

        assertThat(run(sandbox, "fetch")).isEqualTo("HTTP/1.1 403");
    }

    private static String ask(Command server) throws IOException {
        server.stdin().write('\n');
        return new String(((CommandEvent.Stdout) server.next()).bytes(), UTF_8);
    }
}
