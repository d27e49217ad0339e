package dev.glovebox.runtime.oci;

import java.io.IOException;
import java.io.InputStream;

/** Where an image's parts are, by digest. Nothing that it gives has been checked. */
interface Blobs {
    InputStream manifest(Digest digest) throws IOException;

    InputStream blob(Digest digest) throws IOException;
}
