package dev.glovebox.cli.commands;

import dev.glovebox.api.Sizes;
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

    public TarUnpacker unpacker(InputStream tar) {
        return new TarUnpacker(tar, Sizes.parse(size), MOST_ENTRIES);
    }
}
