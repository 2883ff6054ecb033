package dev.lockstep.server.runtime.diagnostics;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Splitter;
import com.google.protobuf.ByteString;
import dev.lockstep.api.v1.CollectDiagnosticsResponse;
import dev.lockstep.api.v1.Reason;
import dev.lockstep.server.runtime.concurrent.Threads;
import dev.lockstep.wire.ApiException;
import java.io.OutputStreamWriter;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import java.util.zip.GZIPOutputStream;

/** Makes this node's files of a debug bundle. It reads no disk and asks no other node. */
public final class DiagnosticFiles {
  /** Compressed. Five of them fit a gRPC message, with what the compressor still holds. */
  private static final int MAX_FILE_BYTES = 700 << 10;

  private static final int MAX_WAITING_CALLS = 4;

  private final ProcessDetails process;
  private final Callable<String> metrics;

  /** Its own, since a bundle is wanted most when the node's other threads are stuck. */
  private final Executor thread = Threads.pool("diagnostics", 1);

  private final Semaphore waiting = new Semaphore(MAX_WAITING_CALLS);

  public DiagnosticFiles(ProcessDetails process, Callable<String> metrics) {
    this.process = process;
    this.metrics = metrics;
  }

  public CompletableFuture<CollectDiagnosticsResponse> collect() {
    if (!waiting.tryAcquire()) {
      throw new ApiException(
          Reason.REASON_OVERLOADED, "The node is collecting diagnostics for other calls. Retry.");
    }
    return CompletableFuture.supplyAsync(this::all, thread)
        .whenComplete((files, failure) -> waiting.release());
  }

  private CollectDiagnosticsResponse all() {
    return CollectDiagnosticsResponse.newBuilder()
        .addFiles(file("threads.txt", JvmReports::threads))
        .addFiles(file("runtime.txt", JvmReports::runtime))
        .addFiles(file("metrics.txt", metrics))
        .addFiles(ifKnown("settings.txt", process.settings()))
        .addFiles(ifKnown("log.txt", process.recentLog().map(Supplier::get)))
        .build();
  }

  private static CollectDiagnosticsResponse.File.Builder ifKnown(
      String name, Optional<String> text) {
    return text.isPresent()
        ? file(name, text::get)
        : CollectDiagnosticsResponse.File.newBuilder()
            .setName(name)
            .setProblem("The node runs within another program, which does not give this.");
  }

  private static CollectDiagnosticsResponse.File.Builder file(String name, Callable<String> text) {
    var file = CollectDiagnosticsResponse.File.newBuilder().setName(name);
    ByteString.Output compressed = ByteString.newOutput();
    try (var gzip = new OutputStreamWriter(new GZIPOutputStream(compressed), UTF_8)) {
      for (String line : Splitter.on('\n').split(text.call().stripTrailing())) {
        if (compressed.size() > MAX_FILE_BYTES) {
          file.setProblem("It is too large, and is cut short.");
          break;
        }
        gzip.append(Secrets.hide(line)).append('\n');
      }
    } catch (Exception e) {
      file.setProblem("It could not be made: " + e.getClass().getName() + ".");
    }
    return file.setGzip(compressed.toByteString());
  }
}
