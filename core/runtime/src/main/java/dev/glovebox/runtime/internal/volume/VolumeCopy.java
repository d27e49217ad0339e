package dev.glovebox.runtime.internal.volume;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glovebox.api.Command;
import dev.glovebox.api.CommandEvent;
import dev.glovebox.api.CommandSpec;
import dev.glovebox.api.Exit;
import dev.glovebox.api.SafeText;
import dev.glovebox.api.support.Errors;
import dev.glovebox.channel.Guest;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;

/** Copies a volume from one guest to another with their own {@code tar}, which keeps owners and hard links. */
final class VolumeCopy {
    private static final String TAR = "tar --directory=" + VolumeTransfers.MOUNT + " --xattrs --numeric-owner ";
    private static final int MOST_COMPLAINT = 1024;

    private VolumeCopy() {}

    /**
     * @param fromOwners whether the source's storage keeps owners. If not, the files go to {@code user}.
     * @param toOwners whether the target's does
     */
    static void run(Guest from, boolean fromOwners, Guest to, boolean toOwners) throws IOException {
        String pack = TAR + "--create --format=posix --sparse " + (fromOwners ? "." : "--owner=user --group=user .");
        // Its complaints come only at the end, so it never waits for a reader while it is being written to.
        String unpack = "said=$(" + TAR + "--extract " + (toOwners ? "" : "--no-same-owner")
                + " 2>&1); code=$?; cat >/dev/null; echo \"$said\" >&2; exit $code";
        try (Command reader = from.start(script(pack));
                Command writer = to.start(script(unpack).withStdin(true))) {
            finish(reader, writer.stdin());
            writer.stdin().close();
            finish(writer, OutputStream.nullOutputStream());
        }
        to.beforeCapture();
    }

    private static CommandSpec script(String text) {
        return CommandSpec.of("sh", "-c", text).withUser("0").withWorkdir("/");
    }

    private static void finish(Command tar, OutputStream out) throws IOException {
        var complaint = new ByteArrayOutputStream();
        while (true) {
            switch (tar.next()) {
                case CommandEvent.Stdout(byte[] bytes) -> out.write(bytes);
                case CommandEvent.Stderr(byte[] bytes) ->
                    complaint.write(bytes, 0, Math.min(bytes.length, MOST_COMPLAINT - complaint.size()));
                case CommandEvent.Ended(Exit exit)
                when exit.code() == 0 -> {
                    return;
                }
                default ->
                    throw Errors.conflict(
                            "The volume cannot be converted for this isolation level, and is unchanged. Use it on its own level. "
                                    + SafeText.line(complaint.toString(UTF_8).strip()));
            }
        }
    }
}
