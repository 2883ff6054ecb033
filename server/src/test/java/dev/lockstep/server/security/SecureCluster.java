package dev.lockstep.server.security;

import static dev.lockstep.server.KeyedTopic.eventually;
import static dev.lockstep.server.LocalCluster.PATIENCE;

import dev.lockstep.api.v1.AccessGrpc;
import dev.lockstep.api.v1.ListCallersRequest;
import dev.lockstep.client.Lockstep;
import dev.lockstep.client.admin.AccessAdmin;
import dev.lockstep.client.admin.AccessAdmin.NewToken;
import dev.lockstep.client.admin.AccessRule;
import dev.lockstep.server.LocalCluster;
import dev.lockstep.server.node.Platform;
import dev.lockstep.server.runtime.config.CallerLimits;
import dev.lockstep.server.runtime.config.SecurityConfig;
import dev.lockstep.wire.tls.TlsFiles;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/** Nodes with TLS. The plain calls of {@link #nodes} are made with a node's certificate. */
final class SecureCluster implements AutoCloseable {
  final Authority authority = new Authority();
  final LocalCluster nodes;
  final Path directory;
  final Lockstep root;
  final MockProvider provider;

  private final List<Runnable> closers = new ArrayList<>();

  SecureCluster(int size, CallerLimits limits) {
    nodes = new LocalCluster(size, LocalCluster.tuning(256 << 20, 1 << 30), name -> Platform.REAL);
    directory = nodes.config("n1").dataDirectory().getParent();
    provider = new MockProvider(directory);
    closers.add(provider::close);
    for (String name : nodes.names()) {
      TlsFiles files = authority.node(name).writeTo(directory, name, authority);
      nodes.secure(
          name,
          new SecurityConfig(
              Optional.of(files), /* insecure= */ false, limits, Optional.of(provider.config())));
    }
    TlsFiles ofNode = nodes.config("n1").security().tls().orElseThrow();
    nodes.callWith(Authority.unchecked(ofNode).channelCredentials());
    nodes.startAll();
    root = connect(ofNode);
  }

  AccessAdmin access() {
    return root.admin().access();
  }

  /** Grants the rules, and returns a new token. */
  NewToken admit(String caller, AccessRule... rules) {
    Stream.of(rules).forEach(rule -> access().grant(caller, rule));
    return access().createToken(caller);
  }

  /** As {@link #admit}, but waits also for a node that is too slow for the controller to. */
  NewToken admitEverywhere(String caller, AccessRule... rules) {
    NewToken token = admit(caller, rules);
    var all = ListCallersRequest.getDefaultInstance();
    for (String node : nodes.names()) {
      eventually()
          .ignoreExceptions()
          .until(
              () ->
                  AccessGrpc.newBlockingStub(nodes.channel(node))
                      .listCallers(all)
                      .toString()
                      .contains(token.id()));
    }
    return token;
  }

  TlsFiles anonymous() {
    return new TlsFiles(directory.resolve("n1.ca"), Optional.empty());
  }

  TlsFiles certificateOf(String caller) {
    return authority.client(caller).writeTo(directory, caller, authority);
  }

  Lockstep connect(TlsFiles files) {
    TlsFiles.Identity own = files.identity().orElseThrow();
    return connect(
        client -> client.tls(files.authorities()).certificate(own.certificate(), own.key()));
  }

  Lockstep connect(NewToken token) {
    return connect(client -> client.token(token.secret()));
  }

  Lockstep connect(UnaryOperator<Lockstep.Builder> credentials) {
    Lockstep client =
        credentials
            .apply(
                Lockstep.builder()
                    .servers(nodes.servers())
                    .timeout(PATIENCE)
                    .tls(anonymous().authorities()))
            .build();
    closers.add(client::close);
    return client;
  }

  /** A new connection. */
  ManagedChannel channel(String node, TlsFiles files) {
    ManagedChannel channel =
        Grpc.newChannelBuilder(
                nodes.config(node).advertise().toString(),
                Authority.unchecked(files).channelCredentials())
            .build();
    closers.add(channel::shutdownNow);
    return channel;
  }

  Channel channel(String node, String token) {
    return withHeader(channel(node, anonymous()), "authorization", "Bearer " + token);
  }

  static Channel withHeader(Channel channel, String name, String value) {
    var headers = new Metadata();
    headers.put(Metadata.Key.of(name, Metadata.ASCII_STRING_MARSHALLER), value);
    return ClientInterceptors.intercept(
        channel, MetadataUtils.newAttachHeadersInterceptor(headers));
  }

  HttpResponse<String> get(String node, String path, TlsFiles files, Optional<String> authorization)
      throws IOException, InterruptedException, GeneralSecurityException {
    var request =
        HttpRequest.newBuilder(URI.create("https://" + nodes.config(node).http() + path))
            .timeout(PATIENCE);
    authorization.ifPresent(value -> request.header("Authorization", value));
    return HttpClient.newBuilder()
        .version(HttpClient.Version.HTTP_1_1)
        .proxy(HttpClient.Builder.NO_PROXY)
        .sslContext(Authority.contextOf(files))
        .build()
        .send(request.build(), HttpResponse.BodyHandlers.ofString());
  }

  @Override
  public void close() throws IOException {
    closers.forEach(Runnable::run);
    nodes.close();
  }
}
