package dev.glovebox.isolation.qemu;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Exit;
import dev.glovebox.api.GloveboxException;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.channel.Guest;
import dev.glovebox.channel.GuestSetup;
import dev.glovebox.isolation.MachineSpec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Reads a captured disk with a fresh machine, in which only the guest agent has ever run. */
final class ChangeExport {
    private static final int SLOT = 0;
    private static final int MAX_COMPLAINT = 2048;
    private static final Duration DEADLINE = Duration.ofMinutes(10);

    private ChangeExport() {}

    /** Puts the disk in a slot, under a layer that takes the replay of its journal and is thrown away. */
    static QemuStarter.Extras attach(Path capture) {
        VmManifest captured = VmManifest.read(capture);
        captured.check(capture, captured.diskFiles());
        return (files, command) -> {
            List<String> missing = captured.diskFiles().stream()
                    .filter(name -> !Files.exists(files.file(name)))
                    .toList();
            MachineFiles.link(missing, capture, files.files());
            command.foreignDisk(
                    SLOT,
                    captured.withLayer(files.newLayer(captured.blankLayer())).disk());
        };
    }

    static void run(QemuMachine reader, MachineSpec spec, OutputStream layer) throws IOException {
        Guest guest = Guest.attach(
                reader.connect(),
                new GuestSetup("export", List.of(), 0, 0, GuestSetup.Memory.LIVE, List.of()),
                Guest.NO_EGRESS);
        CompletableFuture<String> trouble = guest.failed()
                .thenApply(Guest.Failure::message)
                .completeOnTimeout("it took longer than ten minutes", DEADLINE.toSeconds(), TimeUnit.SECONDS);
        var _ = trouble.thenAccept(cause -> guest.close(unreadable(cause)));
        CommandSpec export = CommandSpec.of(Guest.PROGRAM, "vm", "export", Integer.toString(SLOT))
                .withWorkdir("/");
        try (Command command = guest.start(export)) {
            // A renamed directory brings the image's files along, and holes are written out.
            copy(command, layer, 4 * (spec.disk() + Files.size(spec.image().path())));
        } finally {
            trouble.complete("it is over");
        }
    }

    private static void copy(Command command, OutputStream layer, long limit) throws IOException {
        ByteArrayOutputStream complaint = new ByteArrayOutputStream();
        long size = 0;
        while (true) {
            switch (command.next()) {
                case CommandEvent.Stdout(byte[] bytes) -> {
                    size += bytes.length;
                    if (size > limit) {
                        throw Errors.tooLarge(
                                "The sandbox's changes are far larger than its disk. Remove its sparse files, and try again.");
                    }
                    layer.write(bytes);
                }
                case CommandEvent.Stderr(byte[] bytes) ->
                    complaint.write(bytes, 0, Math.min(bytes.length, MAX_COMPLAINT - complaint.size()));
                case CommandEvent.Ended(Exit exit)
                when exit.code() == 0 -> {
                    return;
                }
                default ->
                    throw unreadable(SafeText.line(
                            complaint.toString(StandardCharsets.UTF_8).strip()));
            }
        }
    }

    private static GloveboxException unreadable(String cause) {
        return Errors.guestFailed(
                "The sandbox's changes cannot be read: %s. Try an earlier snapshot.".formatted(cause));
    }
}
