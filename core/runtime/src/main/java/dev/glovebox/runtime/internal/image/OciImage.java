package dev.glovebox.runtime.internal.image;

import com.google.common.hash.HashingInputStream;
import dev.glovebox.api.Progress;
import dev.glovebox.api.Sizes;
import dev.glovebox.isolation.assets.TarEntries;
import dev.glovebox.isolation.assets.TarReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.apache.commons.io.input.CloseShieldInputStream;
import tools.jackson.databind.JsonNode;

/** An image for this CPU whose configuration has been read, and whose layers have not. */
public final class OciImage {
    private static final int MOST_LAYERS = 256;
    private static final int TAR_END = 1024;
    private static final int MOST_PADDING = 4 << 20;

    /** Gives a layer as it is stored. It may keep the bytes in the spool, which lasts until they are read. */
    interface Opener {
        InputStream open(Spool scratch, String what) throws IOException;
    }

    record Layer(long size, Opener opener) {}

    private final ImageConfig config;
    private final List<Layer> layers;
    private final List<Digest> unpackedDigests;

    OciImage(byte[] configuration, List<Layer> layers) {
        JsonNode json = Documents.parse(configuration, "its configuration");
        if (!ManifestResolver.platform(json).equals(ManifestResolver.PLATFORM)) {
            throw ManifestResolver.otherCpu(ManifestResolver.platform(json));
        }
        config = ImageConfig.read(json.path("config"));
        this.layers = layers;
        unpackedDigests = Documents.strings(json.at("/rootfs/diff_ids")).stream()
                .map(Digest::new)
                .toList();
        if (layers.size() > MOST_LAYERS) {
            throw Documents.tooLarge("it has more than %d layers".formatted(MOST_LAYERS));
        } else if (layers.size() != unpackedDigests.size()) {
            throw Documents.invalid("it has %d layers, but its configuration names %d"
                    .formatted(layers.size(), unpackedDigests.size()));
        }
    }

    public ImageConfig config() {
        return config;
    }

    /** Applies the layers, and hands the result to the packer. Spools to the folder's disk, and leaves no file there. */
    public <T> T unpack(Path folder, Progress progress, Function<TarEntries, T> packer) throws IOException {
        try (var files = new Spool(folder)) {
            var tree = new RootTree(files);
            long allowance = Spool.LARGEST;
            for (int i = 0; i < layers.size(); i++) {
                String what = "layer " + (i + 1);
                Layer layer = layers.get(i);
                progress.step("Reading %s of %d (%s)".formatted(what, layers.size(), Sizes.format(layer.size())));
                try (var scratch = new Spool(folder);
                        var tar = new Inflated(layer.opener().open(scratch, what), allowance, what)) {
                    apply(tar, unpackedDigests.get(i), tree, what);
                    allowance = tar.allowance();
                }
            }
            progress.step("Packing the image");
            return packer.apply(tree.finish(config.workdir()));
        }
    }

    /** Some tools leave out a layer's last padding and its end. The digest shows whether it is whole. */
    private static void apply(InputStream tar, Digest digest, RootTree tree, String what) throws IOException {
        var hashed = new HashingInputStream(digest.function(), tar);
        var end = new ByteArrayInputStream(new byte[2 * TAR_END]);
        tree.apply(new TarReader(new SequenceInputStream(CloseShieldInputStream.wrap(hashed), end)), what);
        if (hashed.readNBytes(MOST_PADDING + 1).length > MOST_PADDING) {
            throw Documents.invalid(
                    "%s goes on for more than %s after its end".formatted(what, Sizes.format(MOST_PADDING)));
        }
        digest.require(hashed.hash(), "the content of " + what);
    }
}
