package dev.lockstep.client.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Stopwatch;
import dev.lockstep.api.v1.CollectDiagnosticsRequest;
import dev.lockstep.api.v1.CollectDiagnosticsResponse;
import dev.lockstep.api.v1.DiagnosticsGrpc;
import dev.lockstep.client.errors.LockstepException;
import dev.lockstep.client.errors.Reason;
import dev.lockstep.client.routing.ClusterClient;
import dev.lockstep.client.routing.NodeConnection;
import dev.lockstep.client.routing.SingleCall;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.zip.GZIPInputStream;

/** Fetches one node's diagnostics through any node, or else from that node itself. */
record DiagnosticsCall(ClusterClient cluster, String node) {
  private static final Duration DIRECT_TIMEOUT = Duration.ofSeconds(5);
  private static final int MAX_FILE_BYTES = 64 << 20;

  List<DiagnosticFile> run() {
    var request = CollectDiagnosticsRequest.newBuilder().setNode(node).build();
    LockstepException failure;
    try {
      var answer = cluster.call(DiagnosticsGrpc.getCollectDiagnosticsMethod(), request);
      if (!answer.getUnreachable()) {
        return filesOf(answer);
      }
      failure =
          new LockstepException(
              Reason.NODE_UNAVAILABLE, "Node " + node + " is down, or cannot be reached.");
    } catch (LockstepException e) {
      if (e.reason() != Reason.UPGRADE_NEEDED) {
        throw e;
      }
      failure = e;
    }
    return askDirectly(request, failure);
  }

  /** The node that was asked may be the one that is cut off, or that runs an earlier release. */
  private List<DiagnosticFile> askDirectly(
      CollectDiagnosticsRequest request, LockstepException failure) {
    NodeConnection connection = cluster.nodeNamed(node);
    if (connection != null) {
      Stopwatch waited = Stopwatch.createStarted();
      try {
        var answer =
            new SingleCall<>(connection, DiagnosticsGrpc.getCollectDiagnosticsMethod(), request)
                .run(() -> waited.elapsed(TimeUnit.MILLISECONDS) < DIRECT_TIMEOUT.toMillis());
        if (!answer.getUnreachable()) {
          return filesOf(answer);
        }
      } catch (LockstepException e) {
        throw failure.reason() == Reason.UPGRADE_NEEDED ? e : failure;
      }
    }
    throw failure;
  }

  private static List<DiagnosticFile> filesOf(CollectDiagnosticsResponse answer) {
    return answer.getFilesList().stream().map(DiagnosticsCall::decompress).toList();
  }

  private static DiagnosticFile decompress(CollectDiagnosticsResponse.File file) {
    Optional<String> problem = AdminResponses.unlessEmpty(file.getProblem());
    try (var gzip = new GZIPInputStream(file.getGzip().newInput())) {
      return new DiagnosticFile(
          file.getName(), new String(gzip.readNBytes(MAX_FILE_BYTES), UTF_8), problem);
    } catch (IOException e) {
      return new DiagnosticFile(
          file.getName(), "", problem.or(() -> Optional.of("It is not gzip.")));
    }
  }
}
