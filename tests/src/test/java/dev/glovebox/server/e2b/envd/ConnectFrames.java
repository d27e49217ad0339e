package dev.glovebox.server.e2b.envd;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Map;

/** For fuzzing: reads a stream's request, with what only this package sees. */
public final class ConnectFrames {
    private ConnectFrames() {}

    public static byte[] sample() {
        return Rpc.frame(Map.of("process", Map.of("pid", 7), "input", Map.of("stdin", "aGk=")));
    }

    public static void read(byte[] body) throws IOException {
        var frames = new ByteArrayInputStream(body);
        while (Rpc.read(frames, Processes.Order.class) != null) {}
    }
}
