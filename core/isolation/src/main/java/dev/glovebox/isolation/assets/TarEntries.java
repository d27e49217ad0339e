package dev.glovebox.isolation.assets;

import java.io.IOException;
import java.io.InputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.jspecify.annotations.Nullable;

/** Files one after the other, as a tar holds them. */
public interface TarEntries {
    /** Null after the last one. */
    @Nullable
    TarArchiveEntry next() throws IOException;

    /** The content of the entry that was given last. The caller does not close it. */
    InputStream content() throws IOException;
}
