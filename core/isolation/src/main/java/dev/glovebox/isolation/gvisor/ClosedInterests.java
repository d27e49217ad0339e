package dev.glovebox.isolation.gvisor;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Mends a fault that gVisor had until its commit 5d857245b. It saves epoll's interest in some descriptors that were
 * closed, and a restored kernel reports their events without end, so that an event loop such as Node's spins.
 */
final class ClosedInterests {
    private static final Logger LOG = LoggerFactory.getLogger(ClosedInterests.class);
    /** The bit that says that a number goes on in the next byte. */
    private static final int MORE = 0x80;

    private ClosedInterests() {}

    /** Sets the mask of each such interest to zero, in a new capture. Its length in the file stays the same. */
    static void mute(Path capture) {
        try (var saved = new SavedDisk(capture);
                var file = FileChannel.open(
                        capture.resolve(SavedDisk.STATE), StandardOpenOption.WRITE, LinkOption.NOFOLLOW_LINKS)) {
            Map<Long, Set<Long>> open = new HashMap<>();
            for (List<Long> mask : saved.kernel()
                    .all("pkg/sentry/vfs.epollInterest")
                    .filter(interest -> !open.computeIfAbsent(
                                    interest.field("epoll").id(), _ -> siblings(interest))
                            .contains(interest.id()))
                    .map(interest -> interest.placesOfNumber("mask"))
                    .toList()) {
                for (long place : mask) {
                    file.write(ByteBuffer.wrap(new byte[] {(byte) (place == mask.getLast() ? 0 : MORE)}), place);
                }
            }
        } catch (IOException | RuntimeException e) {
            // The capture is as gVisor wrote it, and is worth more than none.
            LOG.warn("Could not look for closed descriptors in {}", capture, e);
        }
    }

    private static Set<Long> siblings(SavedGraph.Value interest) {
        return interest.field("epoll").field("interest").list().stream()
                .map(SavedGraph.Value::id)
                .collect(Collectors.toSet());
    }
}
