package dev.glovebox.runtime.internal.diff;

import dev.glovebox.api.Change;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A path that two states of a sandbox's files may disagree on. At least one of them has it.
 *
 * @param path absolute and raw
 */
record Difference(
        String path, @Nullable Inode before, @Nullable Inode after) {
    boolean isReal() throws IOException {
        return before == null || after == null || !before.sameAs(after);
    }

    Change.Kind kind() {
        return before == null ? Change.Kind.ADDED : after == null ? Change.Kind.REMOVED : Change.Kind.CHANGED;
    }
}
