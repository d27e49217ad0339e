package dev.glovebox.cli.build;

import java.io.IOException;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassFileVersion;
import java.lang.classfile.ClassHierarchyResolver;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeTransform;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/**
 * Run by the build on its copy of picocli, which is compiled for Java 5. The AOT cache takes no class that old, so this
 * writes the same code in the format of Java 8. That halves the CPU time of a short command. The jar's classes must
 * also be on the class path, from another file.
 */
final class ClassUpgrade {
    private ClassUpgrade() {}

    static void main(String[] arguments) throws IOException {
        ClassFile format = ClassFile.of(
                ClassFile.StackMapsOption.GENERATE_STACK_MAPS,
                ClassFile.ClassHierarchyResolverOption.of(
                        ClassHierarchyResolver.ofResourceParsing(ClassLoader.getSystemClassLoader())));
        ClassTransform upgrade = ClassTransform.transformingMethodBodies(CodeTransform.ACCEPT_ALL)
                .andThen((built, element) -> built.with(
                        element instanceof ClassFileVersion
                                ? ClassFileVersion.of(ClassFile.JAVA_8_VERSION, 0)
                                : element));
        try (FileSystem jar = FileSystems.newFileSystem(Path.of(arguments[0]));
                Stream<Path> files = Files.walk(jar.getPath("/picocli"))) {
            for (Path file :
                    files.filter(it -> it.toString().endsWith(".class")).toList()) {
                Files.write(file, format.transformClass(format.parse(file), upgrade));
            }
        }
    }
}
