package dev.glovebox.runtime.internal.image;

import dev.glovebox.egress.oci.ImageRepository;
import java.io.IOException;
import java.io.InputStream;

/** An image in a registry, of which only the first manifest has been read. */
public final class RemoteImage {
    private static final String WHAT = "its manifest";

    private final ImageRepository repository;
    private final byte[] manifest;
    private final Digest digest;

    /** The version is a tag or a digest. */
    public RemoteImage(ImageRepository repository, String version) throws IOException {
        this.repository = repository;
        ImageRepository.Manifest answer = repository.manifest(version);
        manifest = Documents.bytes(answer.content(), WHAT);
        String stated = version.contains(":") ? version : answer.digest();
        digest = stated == null ? Digest.of(manifest) : new Digest(stated);
    }

    public String digest() {
        return digest.text();
    }

    public OciImage resolve() throws IOException {
        var top = Documents.parse(digest.checked(manifest, WHAT), WHAT);
        return ManifestResolver.resolve(top, new ManifestResolver.Blobs() {
            @Override
            public InputStream manifest(Digest wanted) {
                return repository.manifest(wanted.text()).content();
            }

            @Override
            public InputStream blob(Digest wanted) {
                return repository.blob(wanted.text());
            }
        });
    }
}
