package dev.glovebox.isolation.jail;

import java.util.ArrayList;
import java.util.List;

/** Descriptors that are opened for a child, and closed together once it has them. */
final class Descriptors implements AutoCloseable {
    private final List<Integer> open = new ArrayList<>();

    int add(int descriptor) {
        open.add(descriptor);
        return descriptor;
    }

    @Override
    public void close() {
        open.forEach(Libc::close);
        open.clear();
    }
}
