package dev.glovebox.runtime.internal.image;

import dev.glovebox.api.ErrorCode;
import dev.glovebox.isolation.assets.TarReader;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** What {@code docker save} writes, or a tar of an OCI layout. */
public final class ImageArchive implements Closeable {
    private static final String WHAT = "the archive";
    private static final int MOST_FILES = 10_000;
    private static final Pattern NAMED_BY_HASH = Pattern.compile("(?:.*[/:])?([0-9a-f]{64})(?:\\.json)?");

    /** One image, and the name that it is to have. */
    public record Named(String name, OciImage image) {}

    private record Listed(List<String> names, JsonNode entry) {}

    private final Spool spool;
    private final Map<String, Spool.Piece> files = new HashMap<>();
    private final Map<String, String> links = new HashMap<>();

    /** Spools to the folder's disk, and leaves no file there. */
    public ImageArchive(Path folder) throws IOException {
        spool = new Spool(folder);
    }

    /** Reads the archive to its end. The name picks one image of several, and names the only one. */
    public Named read(InputStream archive, @Nullable String name) throws IOException {
        try (var tar = new Inflated(archive, Spool.LARGEST, WHAT)) {
            take(new TarReader(tar));
            tar.transferTo(OutputStream.nullOutputStream());
        }
        if (!files.containsKey("manifest.json") && !files.containsKey("index.json")) {
            throw Documents.refusal(
                    ErrorCode.INVALID_ARGUMENT,
                    "the archive has neither manifest.json nor index.json",
                    "Give what `docker save` wrote, not `docker export`, or an OCI archive");
        }
        boolean docker = files.containsKey("manifest.json");
        Listed chosen = choose(docker ? savedImages() : layoutImages(), name);
        // An OCI layout often names an image by a bare tag, which says too little.
        String own = chosen.names().stream()
                .filter(each -> each.contains(":") || each.contains("/"))
                .findFirst()
                .orElse(null);
        OciImage image = docker ? saved(chosen.entry()) : ManifestResolver.resolve(chosen.entry(), new Layout());
        String given = name != null ? name : own;
        if (given == null) {
            throw Documents.refusal(ErrorCode.INVALID_ARGUMENT, "the archive gives it no name", "Give one with --name");
        }
        return new Named(given, image);
    }

    private void take(TarReader tar) throws IOException {
        int count = 0;
        for (TarArchiveEntry entry; (entry = tar.next()) != null; ) {
            String path = plain(entry.getName());
            if (++count > MOST_FILES) {
                throw Documents.refusal(
                        ErrorCode.TOO_LARGE,
                        "the archive has more than %d files".formatted(MOST_FILES),
                        "Give what `docker save` wrote for one image");
            } else if (entry.isSymbolicLink() || entry.isLink()) {
                // Docker stores a layer once, and links its other places to that one.
                links.put(path, plain((entry.isLink() ? "" : path + "/../") + entry.getLinkName()));
            } else if (!entry.isDirectory()) {
                files.put(path, spool.add(tar.content(), entry.getRealSize(), WHAT));
            }
        }
    }

    private List<Listed> savedImages() throws IOException {
        return document("manifest.json")
                .valueStream()
                .map(entry -> new Listed(Documents.strings(entry.path("RepoTags")), entry))
                .toList();
    }

    /** Manifests of one name, or of none, are one image's platforms. */
    private List<Listed> layoutImages() throws IOException {
        Map<List<String>, ObjectNode> indexes = new LinkedHashMap<>();
        for (JsonNode entry : document("index.json").path("manifests")) {
            List<String> names = Stream.of("io.containerd.image.name", "org.opencontainers.image.ref.name")
                    .map(key -> entry.path("annotations").path(key).stringValue(""))
                    .filter(name -> !name.isEmpty())
                    .toList();
            indexes.computeIfAbsent(names, _ -> JsonNodeFactory.instance.objectNode())
                    .withArrayProperty("manifests")
                    .add(entry);
        }
        return indexes.entrySet().stream()
                .map(index -> new Listed(index.getKey(), index.getValue()))
                .toList();
    }

    private static Listed choose(List<Listed> images, @Nullable String name) {
        if (images.isEmpty()) {
            throw Documents.invalid("the archive lists no image");
        }
        return images.stream()
                .filter(image -> images.size() == 1
                        || image.names().stream().anyMatch(own -> own.equals(name) || own.equals(name + ":latest")))
                .findFirst()
                .orElseThrow(() -> Documents.refusal(
                        ErrorCode.INVALID_ARGUMENT,
                        "the archive holds %d images, named %s"
                                .formatted(
                                        images.size(),
                                        images.stream()
                                                .flatMap(image -> image.names().stream())
                                                .toList()),
                        "Pick one with --name"));
    }

    /** The configuration's name is its digest, and it holds those of the layers. */
    private OciImage saved(JsonNode entry) throws IOException {
        String path = entry.path("Config").stringValue("");
        byte[] config = Documents.bytes(spool.open(file(path)), "its configuration");
        Matcher hash = NAMED_BY_HASH.matcher(path);
        return new OciImage(
                hash.matches() ? new Digest("sha256:" + hash.group(1)).checked(config, "its configuration") : config,
                Documents.strings(entry.path("Layers")).stream()
                        .map(this::file)
                        .map(piece -> new OciImage.Layer(piece.size(), (_, _) -> spool.open(piece)))
                        .toList());
    }

    private JsonNode document(String path) throws IOException {
        return Documents.parse(Documents.bytes(spool.open(file(path)), path), path);
    }

    private Spool.Piece file(String path) {
        Spool.Piece piece = files.get(links.getOrDefault(plain(path), plain(path)));
        if (piece == null) {
            throw Documents.invalid("the archive lacks '%s'".formatted(path));
        }
        return piece;
    }

    private static String plain(String path) {
        return ImageConfig.absolute(path).substring(1);
    }

    @Override
    public void close() throws IOException {
        spool.close();
    }

    private final class Layout implements ManifestResolver.Blobs {
        @Override
        public InputStream manifest(Digest digest) {
            return blob(digest);
        }

        @Override
        public InputStream blob(Digest digest) {
            return spool.open(file("blobs/" + digest.text().replace(':', '/')));
        }
    }
}
