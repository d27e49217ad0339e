package dev.glovebox.runtime.internal.diff;

import com.google.common.io.ByteSource;
import dev.glovebox.api.support.Errors;
import dev.glovebox.isolation.HeapMeter;
import java.io.EOFException;
import java.io.IOException;

/** The fuzzer's way to the readers of git's files, which are private to their package. */
public final class GitInputs {
    public static final String INDEX = "DIRC\0\0\0\2\0\0\0\1" + "\0".repeat(60) + "\0\1a\0";

    private GitInputs() {}

    public static void ignore(byte[] input) {
        var file = new IgnoreFile("", "", IgnoreFile.parse(GuestPaths.raw(input), 100), null);
        var _ = file.ignores("/a/b/c.log", true, new Wildcards(true, true, new Effort(HeapMeter.unlimited())));
    }

    public static void index(byte[] input) throws IOException {
        try {
            GitIndex.forEachName(ByteSource.wrap(input), 20, _ -> {});
        } catch (EOFException | IllegalArgumentException e) {
            throw Errors.invalid("The index is damaged.");
        }
    }
}
