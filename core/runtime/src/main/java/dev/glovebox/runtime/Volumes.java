package dev.glovebox.runtime;

import dev.glovebox.api.Isolation;
import dev.glovebox.api.Principal;
import dev.glovebox.api.VolumeInfo;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The volumes of one home. The operator manages them; an agent mounts those that its policy names. */
public interface Volumes {
    VolumeInfo create(Principal caller, String name, @Nullable Long size);

    /** Measures each volume, which takes time for each of its files. */
    List<VolumeInfo> list(Principal caller);

    /** The id of whoever has the volume mounted for writing, if anyone has. It reads no file. */
    @Nullable
    String writer(String name);

    /** A number that changes whenever a writer mounts the volume or releases it. */
    long generation(String name);

    /** Unpacks a tar stream into a volume, inside a sandbox at one of these levels. */
    void importTar(Principal caller, String name, List<Isolation> levels, InputStream tar);

    /** Writes a volume's content as a tar stream, read inside a sandbox at one of these levels. */
    void exportTar(Principal caller, String name, List<Isolation> levels, OutputStream tar);

    void remove(Principal caller, String name);
}
