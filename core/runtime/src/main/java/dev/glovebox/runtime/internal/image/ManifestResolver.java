package dev.glovebox.runtime.internal.image;

import com.google.common.hash.HashingInputStream;
import dev.glovebox.api.ErrorCode;
import dev.glovebox.api.GloveboxException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import tools.jackson.databind.JsonNode;

/** Follows an index to the manifest for this CPU, and that to its parts. Docker's schema 2 reads the same. */
final class ManifestResolver {
    static final String PLATFORM = "linux/amd64";

    private static final int DEEPEST = 8;

    /** Opens an image's parts by digest. The caller must check the bytes against that digest. */
    interface Blobs {
        InputStream manifest(Digest digest) throws IOException;

        InputStream blob(Digest digest) throws IOException;
    }

    private ManifestResolver() {}

    static OciImage resolve(JsonNode top, Blobs blobs) throws IOException {
        JsonNode manifest = top;
        for (int depth = 0; manifest.has("manifests"); depth++) {
            if (depth == DEEPEST) {
                throw Documents.invalid("its indexes are nested more than %d deep".formatted(DEEPEST));
            }
            Digest digest = digest(choose(manifest.path("manifests")
                    .valueStream()
                    .filter(ManifestResolver::isKnown)
                    .toList()));
            byte[] bytes = Documents.bytes(blobs.manifest(digest), "a manifest");
            manifest = Documents.parse(digest.checked(bytes, "a manifest"), "a manifest");
        }
        if (!manifest.at("/config/mediaType")
                .stringValue("")
                .matches(".*\\.(image\\.config|container\\.image)\\.v1\\+json")) {
            throw Documents.refusal(
                    ErrorCode.INVALID_ARGUMENT,
                    "its manifest is not that of a container image, in the OCI's format or Docker's schema 2",
                    "Name another one");
        }
        Digest config = digest(manifest.path("config"));
        return new OciImage(
                config.checked(Documents.bytes(blobs.blob(config), "its configuration"), "its configuration"),
                manifest.path("layers")
                        .valueStream()
                        .map(layer -> layer(layer, blobs))
                        .toList());
    }

    /** An index may list other kinds of content too. */
    private static boolean isKnown(JsonNode entry) {
        return entry.path("mediaType")
                .stringValue("")
                .matches(
                        "|application/vnd\\.(oci\\.image\\.(manifest|index)\\.v1|docker\\.distribution\\.manifest(\\.list)?\\.v2)\\+json");
    }

    private static JsonNode choose(List<JsonNode> manifests) {
        return manifests.stream()
                .filter(each ->
                        !each.has("platform") || platform(each.path("platform")).equals(PLATFORM))
                // Every x86-64 CPU runs the lowest variant, which mostly has no name.
                .min(Comparator.comparing((JsonNode each) -> !each.has("platform"))
                        .thenComparing(each -> each.at("/platform/variant").stringValue("")))
                .orElseThrow(() -> otherCpu(manifests.stream()
                        .map(each -> platform(each.path("platform")))
                        .filter(platform -> !platform.startsWith("unknown"))
                        .distinct()
                        .collect(Collectors.joining(", "))));
    }

    static String platform(JsonNode object) {
        return object.path("os").stringValue("unknown") + "/"
                + object.path("architecture").stringValue("unknown");
    }

    static GloveboxException otherCpu(String platforms) {
        return Documents.refusal(
                ErrorCode.INVALID_ARGUMENT,
                "it is for %s, and sandboxes run %s"
                        .formatted(platforms.isEmpty() ? "no platform" : platforms, PLATFORM),
                "Build or save it with --platform " + PLATFORM);
    }

    /** A layer is read whole and checked before anything in it is parsed. */
    private static OciImage.Layer layer(JsonNode descriptor, Blobs blobs) {
        Digest digest = digest(descriptor);
        long size = descriptor.path("size").longValue(-1);
        String type = descriptor.path("mediaType").stringValue("");
        if (size < 0 || !type.matches(".*\\.tar([.+](gzip|zstd))?")) {
            throw Documents.invalid(
                    "a layer has no size, or the type '%s' is not a tar in gzip or zstd".formatted(type));
        }
        return new OciImage.Layer(size, (scratch, what) -> {
            try (var content = new HashingInputStream(digest.function(), blobs.blob(digest))) {
                Spool.Piece piece = scratch.add(content, size, what);
                digest.require(content.hash(), what);
                return scratch.open(piece);
            }
        });
    }

    private static Digest digest(JsonNode descriptor) {
        return new Digest(descriptor.path("digest").stringValue(""));
    }
}
