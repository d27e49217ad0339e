package dev.glovebox.cli.terminal;

import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * Handlers for this process's signals. The JDK's class is reached by reflection, as naming it is a warning that cannot
 * be turned off. JLine's wrapper looks for a logger in every jar, which slows each command.
 */
public final class Signals {
    private Signals() {}

    /** Does nothing on a system that lacks the signal. */
    public static void register(String name, Runnable action) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            var run = MethodHandles.lookup()
                    .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                    .bindTo(action);
            Object proxy =
                    MethodHandleProxies.asInterfaceInstance(handler, MethodHandles.dropArguments(run, 0, signal));
            signal.getMethod("handle", signal, handler)
                    .invoke(null, signal.getConstructor(String.class).newInstance(name), proxy);
        } catch (ReflectiveOperationException e) {
            if (!(e.getCause() instanceof IllegalArgumentException)) {
                throw new LinkageError("This Java runtime cannot handle signals.", e);
            }
        }
    }
}
