package dev.glovebox.isolation.jail;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** The calls of Linux on x86-64 that the JDK lacks. A system call gives its result, or the negated errno. */
final class Libc {
    static final int READ = 0;
    static final int WRITE = 1;
    static final int CLOSE = 3;
    static final int KILL = 62;
    static final int FCNTL = 72;
    static final int GETEUID = 107;
    static final int EPOLL_WAIT = 232;
    static final int EPOLL_CTL = 233;
    static final int EPOLL_CREATE = 291;
    static final int PIDFD_SEND_SIGNAL = 424;
    static final int PIDFD_OPEN = 434;
    private static final int OPEN = 2;
    private static final int STAT = 4;
    private static final int LSTAT = 6;
    private static final int POLL = 7;
    private static final int WAIT = 61;
    private static final int MKNOD = 133;
    private static final int PIPE = 293;

    static final int O_RDONLY = 0;
    static final int O_WRONLY = 1;
    static final int O_RDWR = 2;
    static final int O_NONBLOCK = 0x800;
    static final int O_CLOEXEC = 0x80000;
    static final int O_PATH = 0x200000;
    static final int O_NOFOLLOW = 0x20000;

    static final int SIGKILL = 9;
    static final int SIGCONT = 18;
    static final int SIGSTOP = 19;

    static final int EINTR = 4;
    static final int EAGAIN = 11;

    private static final short SPAWN_DEFAULT_SIGNALS_AND_NEW_SESSION = 0x04 | 0x08 | 0x80;
    private static final Linker LINKER = Linker.nativeLinker();
    private static final MemoryLayout STATE = Linker.Option.captureStateLayout();
    private static final Linker.Option ERRNO = Linker.Option.captureCallState("errno");
    private static final MemorySegment SYSCALL_ADDRESS = LINKER.defaultLookup().findOrThrow("syscall");
    private static final FunctionDescriptor FIVE_WORDS =
            FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
    private static final MethodHandle SYSCALL =
            LINKER.downcallHandle(SYSCALL_ADDRESS, FIVE_WORDS, ERRNO, Linker.Option.firstVariadicArg(1));
    private static final MethodHandle TRANSFER = LINKER.downcallHandle(
            SYSCALL_ADDRESS,
            FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, ADDRESS, JAVA_LONG),
            ERRNO,
            Linker.Option.firstVariadicArg(1),
            Linker.Option.critical(true));
    private static final MethodHandle FUNCTION = LINKER.downcallHandle(
            FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG));

    private Libc() {}

    static long syscall(int number, long... arguments) {
        long[] a = Arrays.copyOf(arguments, 4);
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment state = arena.allocate(STATE);
            long result = (long) SYSCALL.invokeExact(state, (long) number, a[0], a[1], a[2], a[3]);
            return result < 0 ? -state.get(JAVA_INT, 0) : result;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    /** Reads or writes straight from the heap, so the descriptor must be one that never blocks. */
    static int transfer(int number, int descriptor, byte[] bytes, int offset, int length) {
        MemorySegment buffer = MemorySegment.ofArray(bytes).asSlice(offset, length);
        MemorySegment state = MemorySegment.ofArray(new int[(int) STATE.byteSize() / Integer.BYTES]);
        try {
            long result = (long) TRANSFER.invokeExact(state, (long) number, (long) descriptor, buffer, (long) length);
            return result < 0 ? -state.get(JAVA_INT, 0) : (int) result;
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }

    static int check(long result, String action) throws IOException {
        if (result < 0) {
            MemorySegment words = MemorySegment.ofAddress(call("strerror", -result));
            throw new IOException(
                    "Cannot %s: %s".formatted(action, words.reinterpret(256).getString(0)));
        }
        return (int) result;
    }

    static int open(Path path, int flags) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            return check(syscall(OPEN, text(arena, path.toString()), flags | O_CLOEXEC), "open " + path);
        }
    }

    static void close(int descriptor) {
        syscall(CLOSE, descriptor);
    }

    static void makeFifo(Path path) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            check(syscall(MKNOD, text(arena, path.toString()), 0010600), "make " + path);
        }
    }

    /** The bytes that a file takes, without its holes, or 0 if it is gone. */
    static long allocated(Path path, boolean followLink) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment stat = arena.allocate(144, 8);
            long result = syscall(followLink ? STAT : LSTAT, text(arena, path.toString()), stat.address());
            return result < 0 ? 0 : stat.get(JAVA_LONG, 64) * 512;
        }
    }

    static boolean isReadable(int descriptor) {
        try (Arena arena = Arena.ofConfined()) {
            return syscall(
                            POLL,
                            arena.allocateFrom(JAVA_INT, descriptor, Poller.READABLE)
                                    .address(),
                            1,
                            0)
                    > 0;
        }
    }

    /** A pipe's reading and writing end. */
    static int[] pipe() throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment ends = arena.allocate(JAVA_INT, 2);
            check(syscall(PIPE, ends.address(), O_CLOEXEC), "make a pipe");
            return ends.toArray(JAVA_INT);
        }
    }

    /** Collects a child that has ended, and gives its exit code as a shell would. */
    static int collect(long pid) {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment word = arena.allocate(JAVA_INT);
            long collected = syscall(WAIT, pid, word.address(), 0, 0);
            int status = word.get(JAVA_INT, 0);
            return collected < 0 ? 255 : (status & 0x7f) == 0 ? status >> 8 : 128 + (status & 0x7f);
        }
    }

    /** Starts a program in a session of its own, with no environment, and these descriptors alone, numbered from 0. */
    static int spawn(List<String> command, List<Integer> descriptors) throws IOException {
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment argv = arena.allocate(JAVA_LONG, command.size() + 1L);
            for (int i = 0; i < command.size(); i++) {
                argv.setAtIndex(JAVA_LONG, i, text(arena, command.get(i)));
            }
            long attributes = arena.allocate(512, 8).address();
            call("posix_spawnattr_init", attributes);
            call("posix_spawnattr_setflags", attributes, SPAWN_DEFAULT_SIGNALS_AND_NEW_SESSION);
            call(
                    "posix_spawnattr_setsigdefault",
                    attributes,
                    arena.allocate(128, 8).fill((byte) -1).address());
            long actions = arena.allocate(128, 8).address();
            call("posix_spawn_file_actions_init", actions);
            try {
                // Two steps, because one descriptor's place may be another's source.
                int spare = Math.max(Collections.max(descriptors) + 1, descriptors.size());
                for (int i = 0; i < descriptors.size(); i++) {
                    addAction("adddup2", actions, descriptors.get(i), spare + i);
                }
                for (int i = 0; i < descriptors.size(); i++) {
                    addAction("adddup2", actions, spare + i, i);
                }
                addAction("addclosefrom_np", actions, descriptors.size(), 0);
                MemorySegment pid = arena.allocate(JAVA_INT);
                long program = argv.getAtIndex(JAVA_LONG, 0);
                long environment = arena.allocate(JAVA_LONG).address();
                int error = (int)
                        call("posix_spawn", pid.address(), program, actions, attributes, argv.address(), environment);
                check(-error, "start " + command.getFirst());
                return pid.get(JAVA_INT, 0);
            } finally {
                call("posix_spawn_file_actions_destroy", actions);
            }
        }
    }

    private static void addAction(String name, long actions, int first, int second) throws IOException {
        int error = (int) call("posix_spawn_file_actions_" + name, actions, first, second);
        check(-error, "pass a descriptor");
    }

    private static long text(Arena arena, String text) {
        if (text.indexOf(0) >= 0) {
            throw new IllegalArgumentException("An argument holds a NUL character.");
        }
        return arena.allocateFrom(text).address();
    }

    private static long call(String name, long... arguments) {
        long[] a = Arrays.copyOf(arguments, 6);
        MemorySegment function = LINKER.defaultLookup()
                .find(name)
                .orElseThrow(() -> new IllegalStateException("Glovebox needs glibc 2.34 or newer, for " + name));
        try {
            return (long) FUNCTION.invokeExact(function, a[0], a[1], a[2], a[3], a[4], a[5]);
        } catch (Throwable e) {
            throw new IllegalStateException(e);
        }
    }
}
