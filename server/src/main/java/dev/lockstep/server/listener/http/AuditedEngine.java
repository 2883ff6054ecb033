package dev.lockstep.server.listener.http;

import com.google.common.base.Throwables;
import dev.lockstep.server.security.AccessControl;
import dev.lockstep.server.security.audit.Source;
import java.nio.ByteBuffer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.HandshakeStatus;
import javax.net.ssl.SSLEngineResult.Status;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSession;

/**
 * Records the failure of a connection's TLS handshake, of which the JDK's server tells nobody, and
 * keeps that server from blocking when it closes the connection.
 */
final class AuditedEngine extends SSLEngine {
  /**
   * The server makes an engine with only the name that reverse DNS gives, which the caller may
   * choose. So the address comes as its parameters, which change nothing else.
   */
  static final class Peer extends SSLParameters {
    private final String address;

    Peer(String address) {
      this.address = address;
    }
  }

  private interface Step {
    SSLEngineResult take() throws SSLException;
  }

  private final SSLEngine engine;
  private final AccessControl access;
  private volatile String address = "unknown";
  private volatile boolean handshakeEnded;
  private volatile boolean established;
  private volatile boolean closing;

  AuditedEngine(SSLEngine engine, AccessControl access) {
    this.engine = engine;
    this.access = access;
  }

  @Override
  public void setSSLParameters(SSLParameters parameters) {
    if (parameters instanceof Peer peer) {
      address = peer.address;
    } else {
      engine.setSSLParameters(parameters);
    }
  }

  @Override
  public SSLEngineResult wrap(ByteBuffer[] sources, int offset, int length, ByteBuffer target)
      throws SSLException {
    if (closing) {
      return new SSLEngineResult(Status.CLOSED, HandshakeStatus.NOT_HANDSHAKING, 0, 0);
    }
    return audited(() -> engine.wrap(sources, offset, length, target));
  }

  @Override
  public SSLEngineResult unwrap(ByteBuffer source, ByteBuffer[] targets, int offset, int length)
      throws SSLException {
    return audited(() -> engine.unwrap(source, targets, offset, length));
  }

  private SSLEngineResult audited(Step step) throws SSLException {
    try {
      SSLEngineResult result = step.take();
      if (result.getHandshakeStatus() == HandshakeStatus.FINISHED) {
        handshakeEnded = true;
        established = true;
      }
      return result;
    } catch (SSLException e) {
      if (!handshakeEnded) {
        handshakeEnded = true;
        String cause = String.valueOf(Throwables.getRootCause(e).getMessage());
        access.handshakeFailed(Source.Protocol.HTTP, address, cause);
      }
      throw e;
    }
  }

  @Override
  public Runnable getDelegatedTask() {
    return engine.getDelegatedTask();
  }

  @Override
  public void closeInbound() throws SSLException {
    engine.closeInbound();
  }

  @Override
  public boolean isInboundDone() {
    return engine.isInboundDone();
  }

  /**
   * Sends no close_notify. The port's only dispatcher would write it, and wait for as long as the
   * caller does not read. Every answer has a length, so none can be cut short unnoticed.
   */
  @Override
  public void closeOutbound() {
    closing = established;
    engine.closeOutbound();
  }

  @Override
  public boolean isOutboundDone() {
    return engine.isOutboundDone();
  }

  @Override
  public String[] getSupportedCipherSuites() {
    return engine.getSupportedCipherSuites();
  }

  @Override
  public String[] getEnabledCipherSuites() {
    return engine.getEnabledCipherSuites();
  }

  @Override
  public void setEnabledCipherSuites(String[] suites) {
    engine.setEnabledCipherSuites(suites);
  }

  @Override
  public String[] getSupportedProtocols() {
    return engine.getSupportedProtocols();
  }

  @Override
  public String[] getEnabledProtocols() {
    return engine.getEnabledProtocols();
  }

  @Override
  public void setEnabledProtocols(String[] protocols) {
    engine.setEnabledProtocols(protocols);
  }

  @Override
  public SSLSession getSession() {
    return engine.getSession();
  }

  @Override
  public void beginHandshake() throws SSLException {
    engine.beginHandshake();
  }

  @Override
  public HandshakeStatus getHandshakeStatus() {
    return engine.getHandshakeStatus();
  }

  @Override
  public void setUseClientMode(boolean mode) {
    engine.setUseClientMode(mode);
  }

  @Override
  public boolean getUseClientMode() {
    return engine.getUseClientMode();
  }

  @Override
  public void setNeedClientAuth(boolean need) {
    engine.setNeedClientAuth(need);
  }

  @Override
  public boolean getNeedClientAuth() {
    return engine.getNeedClientAuth();
  }

  @Override
  public void setWantClientAuth(boolean want) {
    engine.setWantClientAuth(want);
  }

  @Override
  public boolean getWantClientAuth() {
    return engine.getWantClientAuth();
  }

  @Override
  public void setEnableSessionCreation(boolean enable) {
    engine.setEnableSessionCreation(enable);
  }

  @Override
  public boolean getEnableSessionCreation() {
    return engine.getEnableSessionCreation();
  }
}
