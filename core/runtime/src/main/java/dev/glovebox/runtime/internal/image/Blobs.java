package dev.glovebox.runtime.internal.image;

import java.io.IOException;
import java.io.InputStream;

/** Opens an image's parts by digest. The caller must check the bytes against that digest. */
interface Blobs {
    InputStream manifest(Digest digest) throws IOException;

    InputStream blob(Digest digest) throws IOException;
}
