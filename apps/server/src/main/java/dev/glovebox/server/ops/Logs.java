package dev.glovebox.server.ops;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.rolling.FixedWindowRollingPolicy;
import ch.qos.logback.core.rolling.RollingFileAppender;
import ch.qos.logback.core.rolling.SizeBasedTriggeringPolicy;
import ch.qos.logback.core.util.FileSize;
import java.nio.file.Path;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The daemon's log: {@code logs/daemon.log} in the home, and a few older files beside it. */
public final class Logs {
    private static final String LARGEST = "8MB";
    private static final int OLDER_FILES = 4;

    /**
     * How to log.
     *
     * @param json one JSON object a line, in place of text
     * @param stderr whether standard error gets a copy
     * @param debug whether each call is logged too
     */
    public record Options(boolean json, boolean stderr, boolean debug) {}

    private Logs() {}

    /** Sends all of this JVM's logging there. */
    public static void writeTo(Path home, Options options) {
        var context = (LoggerContext) LoggerFactory.getILoggerFactory();
        context.reset();

        var appender = new RollingFileAppender<ILoggingEvent>();
        appender.setContext(context);
        appender.setFile(home.resolve("logs/daemon.log").toString());
        appender.setEncoder(new LogEncoder(options.json()));

        var rolling = new FixedWindowRollingPolicy();
        rolling.setContext(context);
        rolling.setParent(appender);
        rolling.setFileNamePattern(home.resolve("logs").toString().replaceAll("[%()]", "\\\\$0") + "/daemon.%i.log");
        rolling.setMaxIndex(OLDER_FILES);
        rolling.start();

        var trigger = new SizeBasedTriggeringPolicy<ILoggingEvent>();
        trigger.setContext(context);
        trigger.setMaxFileSize(FileSize.valueOf(LARGEST));
        trigger.start();

        appender.setRollingPolicy(rolling);
        appender.setTriggeringPolicy(trigger);
        appender.start();

        var root = context.getLogger(Logger.ROOT_LOGGER_NAME);
        root.setLevel(Level.WARN);
        root.addAppender(appender);
        context.getLogger("dev.glovebox").setLevel(options.debug() ? Level.DEBUG : Level.INFO);
        if (options.stderr()) {
            var copy = new ConsoleAppender<ILoggingEvent>();
            copy.setContext(context);
            copy.setTarget("System.err");
            copy.setEncoder(new LogEncoder(options.json()));
            copy.start();
            root.addAppender(copy);
        }
    }
}
