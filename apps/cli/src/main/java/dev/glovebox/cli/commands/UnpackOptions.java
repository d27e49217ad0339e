package dev.glovebox.cli.commands;

import dev.glovebox.api.Sizes;
import dev.glovebox.cli.archive.CopyRecord;
import dev.glovebox.cli.archive.Overwrites;
import dev.glovebox.cli.archive.TarUnpacker;
import java.io.InputStream;
import picocli.CommandLine.Option;

/** Bounds on what a guest may write to the host. */
public final class UnpackOptions {
    private static final int MOST_ENTRIES = 1_000_000;

    @Option(
            names = "--max-size",
            paramLabel = "SIZE",
            description = "Refuse to unpack more than this on the host. Default: 16GiB.")
    String size = "16GiB";

    @Option(names = "--force", description = "Also replace host files that have changed since they were copied.")
    boolean force;

    public Overwrites overwrites(CopyRecord record) {
        return new Overwrites(record, force);
    }

    public TarUnpacker unpacker(InputStream tar, CopyRecord record) {
        return new TarUnpacker(tar, Sizes.parse(size), MOST_ENTRIES, overwrites(record));
    }
}
