package dev.glovebox.isolation.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Duplex;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.channel.Guest;
import dev.glovebox.channel.GuestSetup;
import dev.glovebox.isolation.Machine;
import dev.glovebox.isolation.TestMachines;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;

/** A real guest's agent, whose outbound connections the test takes itself. */
final class AgentSession {
    final TestMachines machines;
    final BlockingQueue<Dialled> dialled = new LinkedBlockingQueue<>();
    TestMachines.Running running;
    Guest guest;
    Duplex link;

    record Dialled(String host, int port, Duplex connection) {}

    record Output(ByteArrayOutputStream out, ByteArrayOutputStream err, AtomicLong skipped, CommandEvent last) {
        String text() {
            return out.toString(StandardCharsets.UTF_8).strip();
        }

        Exit exit() {
            return ((CommandEvent.Ended) last).exit();
        }
    }

    AgentSession(TestMachines machines, TestMachines.Running running) {
        this.machines = machines;
        this.running = running;
        this.guest = running.guest();
        renew();
    }

    /** What a restart of the daemon does. */
    void renew() {
        hangUp();
        Machine machine = running.machine();
        var file = new GuestSetup.File("/run/glovebox/note", "placed".getBytes(StandardCharsets.UTF_8), 0644);
        var setup = new GuestSetup(
                "box",
                machine.platformSettings(),
                TestMachines.MEMORY,
                TestMachines.PROCESSES,
                GuestSetup.Memory.LIVE,
                List.of(file));
        link = machine.connect();
        guest = Guest.attach(link, setup, (host, port, connection) -> dialled.add(new Dialled(host, port, connection)));
        running = new TestMachines.Running(running.spec(), machine, guest);
    }

    void hangUp() {
        running.hangUp();
    }

    static CommandSpec script(String text) {
        return CommandSpec.of("bash", "-c", text).withUser("user");
    }

    Output run(CommandSpec spec) {
        return drain(guest.start(spec));
    }

    String sh(String text) {
        Output output = run(script(text));
        assertThat(output.exit().code())
                .as(output.err().toString(StandardCharsets.UTF_8))
                .isZero();
        return output.text();
    }

    static Output drain(Command command) {
        var out = new ByteArrayOutputStream();
        var err = new ByteArrayOutputStream();
        var skipped = new AtomicLong();
        while (true) {
            switch (command.next()) {
                case CommandEvent.Stdout(byte[] bytes) -> out.writeBytes(bytes);
                case CommandEvent.Stderr(byte[] bytes) -> err.writeBytes(bytes);
                case CommandEvent.Skipped(long bytes) -> skipped.addAndGet(bytes);
                case CommandEvent last -> {
                    return new Output(out, err, skipped, last);
                }
            }
        }
    }

    static void awaitOutput(Command command, String text) {
        var seen = new StringBuilder();
        while (seen.indexOf(text) < 0) {
            if (!(command.next() instanceof CommandEvent.Stdout(byte[] bytes))) {
                throw new AssertionError("No '%s' in: %s".formatted(text, seen));
            }
            seen.append(new String(bytes, StandardCharsets.UTF_8));
        }
    }

    static void type(Command command, String text) throws IOException {
        command.stdin().write(text.getBytes(StandardCharsets.UTF_8));
    }

    static byte[] noise(int size) {
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        return bytes;
    }

    static CompletableFuture<Boolean> sendAndClose(OutputStream to, byte[] bytes) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try (to) {
                        to.write(bytes);
                        return true;
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                Thread::startVirtualThread);
    }

    static void assertFails(Runnable call, ErrorCode code, String named) {
        assertThatThrownBy(call::run)
                .hasMessageContaining(named)
                .isInstanceOfSatisfying(
                        GloveboxException.class, e -> assertThat(e.code()).isEqualTo(code));
    }
}
