package dev.lockstep.server.listener.grpc;

import dev.lockstep.api.v1.ConsumeRequest;
import dev.lockstep.api.v1.ConsumeResponse;
import dev.lockstep.server.broker.FetchApi;
import dev.lockstep.server.broker.FetchStream;
import dev.lockstep.server.broker.ReadOptions;
import dev.lockstep.server.listener.grpc.admission.CallContext;
import dev.lockstep.wire.ApiException;
import dev.lockstep.wire.GrpcErrors;
import io.grpc.stub.ServerCallStreamObserver;
import io.grpc.stub.StreamObserver;
import java.util.List;

/** One {@code Consume} call, which takes the messages of a {@link FetchStream}. */
record ConsumeStream(ServerCallStreamObserver<ConsumeResponse> caller, CallContext call)
    implements FetchStream.Sink {
  static void open(
      FetchApi fetch, ConsumeRequest request, StreamObserver<ConsumeResponse> observer) {
    var caller = (ServerCallStreamObserver<ConsumeResponse>) observer;
    CallContext call = CallContext.current();
    var options =
        new ReadOptions(request.getMaxBytes(), request.getEncoded(), request.getIsolation());
    try {
      FetchStream stream =
          fetch.openStream(
              call.session(),
              request.getPositionsList(),
              request.getAnyRole(),
              options,
              new ConsumeStream(caller, call));
      caller.setOnReadyHandler(stream::wake);
      caller.setOnCancelHandler(stream::cancel);
    } catch (ApiException refusal) {
      caller.onError(GrpcErrors.toGrpc(refusal));
    }
  }

  @Override
  public boolean isReady() {
    return caller.isReady();
  }

  @Override
  public void send(List<FetchStream.Part> parts) {
    ConsumeResponse.Builder message = ConsumeResponse.newBuilder();
    for (FetchStream.Part part : parts) {
      var encoded = ConsumeResponse.Part.newBuilder().setPositionIndex(part.index());
      if (part instanceof FetchStream.Records records) {
        encoded.setRecords(LogCodec.encode(records.page()));
      } else if (part instanceof FetchStream.Failure failure) {
        encoded.setError(failure.error());
      }
      message.addParts(encoded);
    }
    caller.onNext(message.build());
  }

  @Override
  public void complete() {
    caller.onCompleted();
  }

  @Override
  public void revoke(ApiException refusal) {
    call.abort().accept(refusal);
  }

  @Override
  public void reset() {
    call.reset().run();
  }
}
