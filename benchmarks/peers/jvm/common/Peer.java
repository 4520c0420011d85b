import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;

/**
 * What the JVM peers share: their arguments, their warm-up and /metrics.
 *
 * <p>A peer does its job again and again for -Dwarm.up.cpu.s seconds of CPU, so that the JIT compiles
 * it, and then once more from the first offset with empty state. Only that last pass is served.
 */
record Peer(String brokers, String topic, int port, String labelsTopic) {
  interface Engine {
    /** Starts the job, which runs until the result is closed. */
    AutoCloseable start(Peer peer, Counts counts) throws Exception;
  }

  /** The arguments are BROKERS TOPIC PORT [LABELS_TOPIC]. */
  static void run(String[] arguments, Engine engine) throws Exception {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> die(error));
    String labelsTopic = arguments.length > 3 ? arguments[3] : null;
    var peer = new Peer(arguments[0], arguments[1], Integer.parseInt(arguments[2]), labelsTopic);
    peer.warmUp(engine);
    System.gc();
    var counts = new Counts();
    peer.serve(counts);
    engine.start(peer, counts);
  }

  static void die(Throwable error) {
    error.printStackTrace();
    Runtime.getRuntime().halt(1);
  }

  boolean joins() {
    return labelsTopic != null;
  }

  private void warmUp(Engine engine) throws Exception {
    long endMs = Long.MAX_VALUE;
    while (cpuMs() < endMs) {
      var counts = new Counts();
      try (var job = engine.start(this, counts)) {
        while (counts.events.sum() == 0) {
          Thread.sleep(10);
        }
        endMs = Math.min(endMs, cpuMs() + 1000 * Long.getLong("warm.up.cpu.s"));
        while (cpuMs() < endMs && counts.events.sum() < Long.getLong("events")) {
          counts.page();
          Thread.sleep(200);
        }
      }
    }
  }

  private static long cpuMs() {
    return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis();
  }

  private void serve(Counts counts) throws IOException {
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
    server.createContext("/metrics", exchange -> {
      byte[] page = counts.page().getBytes(StandardCharsets.UTF_8);
      exchange.sendResponseHeaders(200, page.length);
      exchange.getResponseBody().write(page);
      exchange.close();
    });
    server.start();
  }
}
