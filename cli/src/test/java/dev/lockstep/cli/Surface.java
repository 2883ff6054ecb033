package dev.lockstep.cli;

import static java.util.stream.Collectors.joining;

import com.google.common.collect.Collections2;
import com.google.common.io.MoreFiles;
import com.google.common.reflect.TypeToken;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.Descriptors.MethodDescriptor;
import com.google.protobuf.Descriptors.ServiceDescriptor;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.errors.LockstepException;
import java.io.IOException;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine;

/** What programs can depend on, one fact to a line. A release may add lines, and take none away. */
final class Surface {
  private Surface() {}

  /** The public messages and calls, and those that are stored or pass between nodes. */
  static SortedSet<String> ofProtos() throws IOException, ReflectiveOperationException {
    var lines = new TreeSet<String>();
    for (Path source :
        MoreFiles.fileTraverser().breadthFirst(Path.of("../proto/src/main/protobuf"))) {
      if (Files.isRegularFile(source)) {
        String text = Files.readString(source);
        Class<?> outer =
            Class.forName(
                option(text, "java_package") + "." + option(text, "java_outer_classname"));
        add((FileDescriptor) outer.getMethod("getDescriptor").invoke(null), lines);
      }
    }
    return lines;
  }

  private static String option(String proto, String name) {
    return Pattern.compile("option " + name + " = \"(.*)\"")
        .matcher(proto)
        .results()
        .findFirst()
        .orElseThrow()
        .group(1);
  }

  private static void add(FileDescriptor file, Set<String> lines) {
    file.getMessageTypes().forEach(message -> add(message, lines));
    file.getEnumTypes().forEach(type -> add(type, lines));
    for (ServiceDescriptor service : file.getServices()) {
      for (MethodDescriptor call : service.getMethods()) {
        lines.add(
            "%s(%s%s) %s%s"
                .formatted(
                    call.getFullName(),
                    call.isClientStreaming() ? "stream " : "",
                    call.getInputType().getName(),
                    call.isServerStreaming() ? "stream " : "",
                    call.getOutputType().getName()));
      }
    }
  }

  private static void add(Descriptor message, Set<String> lines) {
    message.getNestedTypes().forEach(nested -> add(nested, lines));
    message.getEnumTypes().forEach(type -> add(type, lines));
    for (FieldDescriptor field : message.getFields()) {
      String type =
          switch (field.getType()) {
            case MESSAGE -> field.getMessageType().getFullName();
            case ENUM -> field.getEnumType().getFullName();
            default -> field.getType().name();
          };
      String shape =
          field.getRealContainingOneof() != null
              ? "oneof " + field.getRealContainingOneof().getName()
              : field.isRepeated() ? "repeated" : field.hasPresence() ? "optional" : "plain";
      lines.add("%s = %s: %s %s".formatted(field.getFullName(), field.getNumber(), shape, type));
    }
  }

  private static void add(EnumDescriptor type, Set<String> lines) {
    type.getValues().forEach(value -> lines.add(value.getFullName() + " = " + value.getNumber()));
  }

  /** Whatever can be reached from {@link Lockstep}, and the exceptions. */
  static SortedSet<String> ofClient() {
    var lines = new TreeSet<String>();
    var seen = new HashSet<Class<?>>();
    add(Lockstep.class, seen, lines);
    new ClassFileImporter()
        .importPackagesOf(LockstepException.class)
        .forEach(type -> add(type.reflect(), seen, lines));
    return new TreeSet<>(
        Collections2.transform(
            lines,
            line -> line.replaceAll("dev\\.lockstep\\.client\\.|java\\.lang\\.|public ", "")));
  }

  private static void add(Type used, Set<Class<?>> seen, Set<String> lines) {
    if (used instanceof ParameterizedType generic) {
      add(generic.getRawType(), seen, lines);
      Stream.of(generic.getActualTypeArguments()).forEach(argument -> add(argument, seen, lines));
    } else if (used instanceof Class<?> type
        && type.getName().startsWith("dev.lockstep.client.")
        && Modifier.isPublic(type.getModifiers())
        && seen.add(type)) {
      lines.add(type.getName() + (type.isInterface() ? " is an interface" : " is a class"));
      TypeToken.of(type).getTypes().rawTypes().stream()
          .filter(
              parent ->
                  parent != type
                      && Modifier.isPublic(parent.getModifiers())
                      && parent.getName().matches("dev\\..*|.*(Exception|Closeable)"))
          .forEach(
              parent -> {
                lines.add(type.getName() + " is a " + parent.getName());
                add(parent, seen, lines);
              });
      Stream.of(type.getFields())
          .forEach(field -> lines.add(type.getName() + "." + field.getName()));
      Stream.concat(Stream.of(type.getDeclaredMethods()), Stream.of(type.getConstructors()))
          .filter(Surface::isForUsers)
          .forEach(member -> add(member, seen, lines));
    }
  }

  private static void add(Executable member, Set<Class<?>> seen, Set<String> lines) {
    String owner = member.getDeclaringClass().getName();
    String parameters =
        Stream.of(member.getGenericParameterTypes())
            .map(Type::getTypeName)
            .collect(joining(", ", "(", ")"));
    Stream.of(member.getGenericParameterTypes()).forEach(parameter -> add(parameter, seen, lines));
    if (member instanceof Method method) {
      add(method.getGenericReturnType(), seen, lines);
      lines.add(
          owner
              + (Modifier.isStatic(method.getModifiers()) ? "::" : ".")
              + method.getName()
              + parameters
              + " "
              + method.getGenericReturnType().getTypeName());
    } else {
      lines.add("new " + owner + parameters);
    }
  }

  /** Some members are public only so that the client's packages can reach each other. */
  private static boolean isForUsers(Executable member) {
    return Modifier.isPublic(member.getModifiers())
        && !member.isSynthetic()
        && !member
            .toGenericString()
            .matches(
                ".*(dev\\.lockstep\\.(api|client\\.routing)\\.|\\.(equals|hashCode|toString)\\().*");
  }

  static SortedSet<String> ofCommands(CommandLine command) {
    String name = command.getCommandSpec().qualifiedName();
    var lines = new TreeSet<>(Set.of(name));
    command
        .getCommandSpec()
        .options()
        .forEach(option -> Stream.of(option.names()).forEach(flag -> lines.add(name + " " + flag)));
    command.getSubcommands().values().forEach(subcommand -> lines.addAll(ofCommands(subcommand)));
    return lines;
  }
}
