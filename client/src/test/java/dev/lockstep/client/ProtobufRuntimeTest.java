package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.lockstep.client.producer.ProducerRecord;
import java.util.ArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The build runs this twice: on protobuf-java 3.25, and on 4. */
@Timeout(60)
class ProtobufRuntimeTest {
  @RegisterExtension final ScriptedCluster cluster = ScriptedCluster.start();

  @Test
  void theClientWorksOnTheApplicationsProtobuf() {
    assertThat(Message.class.getProtectionDomain().getCodeSource().getLocation().getPath())
        .contains("protobuf-java-" + System.getProperty("protobuf.runtime", "3.25") + ".");

    var values = new ArrayList<String>();
    ClientExamples.firstRecord(cluster.servers(), r -> values.add(new String(r.value(), UTF_8)));
    String refusal =
        ClientExamples.sendAndReport(
            cluster.connect().producer().build(), ProducerRecord.of("none", null, null));

    assertThat(values).containsExactly("paid");
    assertThat(refusal).isEqualTo("not stored: UNKNOWN_TOPIC");
  }
}
