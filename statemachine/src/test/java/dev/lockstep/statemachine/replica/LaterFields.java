package dev.lockstep.statemachine.replica;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.Descriptor;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.DynamicMessage;
import com.google.protobuf.Message;
import dev.lockstep.internal.state.Operation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** Finds the fields and enum values of an operation that release 0.1.0 does not know. */
final class LaterFields {
  private final Set<String> released;
  private final Set<String> found = new TreeSet<>();

  private LaterFields(Set<String> released) {
    this.released = released;
  }

  /**
   * Those that leave a command at the first level, and all fields of the API's messages: a leader
   * of 0.1.0 passes these on without asking for their level.
   */
  static Set<String> withoutLevel() throws IOException {
    var fields =
        new LaterFields(
            Files.readAllLines(Path.of("../compatibility/0.1.0/protos.txt")).stream()
                .map(line -> line.replaceFirst(" .*", ""))
                .collect(Collectors.toSet()));
    fields.search(Operation.getDescriptor(), UnaryOperator.identity());
    return fields.found;
  }

  static String nameOf(FieldDescriptor field) {
    return field.getContainingType().getName() + "." + field.getName();
  }

  /** The function puts a message of the type into an operation. */
  private void search(Descriptor type, UnaryOperator<Message> wrap) {
    for (FieldDescriptor field : type.getFields()) {
      if (!released.contains(field.getFullName())) {
        if (field.getFullName().startsWith("lockstep.v1.")
            || isOfFirstLevel(wrap.apply(with(field, sampleOf(field))))) {
          found.add(nameOf(field));
        }
      } else if (field.getJavaType() == FieldDescriptor.JavaType.MESSAGE) {
        search(field.getMessageType(), inner -> wrap.apply(with(field, inner)));
      } else if (field.getJavaType() == FieldDescriptor.JavaType.ENUM) {
        for (EnumValueDescriptor value : field.getEnumType().getValues()) {
          if (!released.contains(value.getType().getFullName() + "." + value.getName())
              && isOfFirstLevel(wrap.apply(with(field, value)))) {
            found.add(value.getType().getName() + "." + value.getName());
          }
        }
      }
    }
  }

  private static boolean isOfFirstLevel(Message operation) {
    return CommandLevels.of(Operation.newBuilder().mergeFrom(operation)) == CommandLevels.FIRST;
  }

  private static Message with(FieldDescriptor field, Object value) {
    Message.Builder message = DynamicMessage.newBuilder(field.getContainingType());
    return (field.isRepeated()
            ? message.addRepeatedField(field, value)
            : message.setField(field, value))
        .build();
  }

  private static Object sampleOf(FieldDescriptor field) {
    return switch (field.getJavaType()) {
      case INT -> 1;
      case LONG -> 1L;
      case FLOAT -> 1f;
      case DOUBLE -> 1d;
      case BOOLEAN -> true;
      case STRING -> "x";
      case BYTE_STRING -> ByteString.copyFromUtf8("x");
      case ENUM -> field.getEnumType().getValues().get(1);
      case MESSAGE -> DynamicMessage.getDefaultInstance(field.getMessageType());
    };
  }
}
