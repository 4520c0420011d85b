import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.client.JobCancellationException;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.apache.flink.util.ExceptionUtils;

/**
 * Flink SQL on its local cluster, which runs in this JVM.
 *
 * <p>Fault tolerance: none. Checkpoints are off, and the state is on the heap and never expires.
 */
public final class FlinkPeer {
  private static final String PAIRS = """
      SELECT COUNT(*), step_of(ts), `model`, version, label, prediction
      FROM events
      GROUP BY step_of(ts), `model`, version, label, prediction
      """;

  // Grouping by id keeps one small row for an id, where JOIN keeps a map of rows for each side.
  private static final String JOIN = """
      SELECT COUNT(*), pair_step(p, l), pair_cell(p, l)
      FROM (
        SELECT MAX(p) AS p, MAX(l) AS l
        FROM (
          SELECT id, prediction_side(ts, `model`, version, prediction) AS p, CAST(NULL AS BIGINT) AS l
          FROM events
          UNION ALL
          SELECT id, CAST(NULL AS BIGINT), label_side(ts, label) FROM labels
        )
        GROUP BY id
      )
      WHERE p IS NOT NULL AND l IS NOT NULL
      GROUP BY pair_step(p, l), pair_cell(p, l)
      """;

  // Flink serializes functions and sinks to deploy them, so they find the counts here.
  static volatile Counts counts;

  public static void main(String[] arguments) throws Exception {
    Peer.run(arguments, FlinkPeer::start);
  }

  private static AutoCloseable start(Peer peer, Counts emptyCounts) throws Exception {
    counts = emptyCounts;
    var environment = StreamExecutionEnvironment.getExecutionEnvironment(settings(peer));
    var tables = StreamTableEnvironment.create(environment);
    Functions.register(tables);
    String columns = "`model` STRING, version STRING, prediction INT, "
        + (peer.joins() ? "id STRING" : "label INT");
    tables.executeSql(table("events", columns, peer.topic(), peer));
    if (peer.joins()) {
      tables.executeSql(table("labels", "id STRING, label INT", peer.labelsTopic(), peer));
    }
    var query = tables.sqlQuery(peer.joins() ? JOIN : PAIRS);
    tables
        .toChangelogStream(query, Schema.derived(), ChangelogMode.upsert())
        .sinkTo(new CountsSink(peer.joins()));
    var job = environment.executeAsync();
    var ended = job.getJobExecutionResult().exceptionally(error -> {
      if (ExceptionUtils.findThrowable(error, JobCancellationException.class).isEmpty()) {
        Peer.die(error);
      }
      return null;
    });
    return () -> {
      job.cancel();
      ended.get();
    };
  }

  private static String table(String name, String columns, String topic, Peer peer) {
    return """
        CREATE TABLE %s (%s, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL) WITH (
          'connector' = 'kafka',
          'topic' = '%s',
          'format' = 'json',
          'scan.startup.mode' = 'earliest-offset',
          'properties.bootstrap.servers' = '%s',
          'properties.isolation.level' = 'read_committed',
          'properties.max.poll.records' = '5000'
        )
        """.formatted(name, columns, topic, peer.brokers());
  }

  private static Configuration settings(Peer peer) {
    Map<String, String> settings = new HashMap<>();
    for (String key : new String[] {
      "rest.address", "rest.bind-address", "jobmanager.rpc.address", "jobmanager.bind-host",
      "taskmanager.host", "taskmanager.bind-host"
    }) {
      settings.put(key, "127.0.0.1");
    }
    settings.put("rest.bind-port", "0");
    settings.put("parallelism.default", "2");
    settings.put("pipeline.object-reuse", "true");
    settings.put("state.backend.type", "hashmap");
    // An id comes at most twice, so in the join there is nothing to fold, and batching only costs time.
    if (!peer.joins()) {
      settings.put("table.exec.mini-batch.enabled", "true");
      settings.put("table.exec.mini-batch.allow-latency", "200 ms");
      settings.put("table.exec.mini-batch.size", "50000");
      settings.put("table.optimizer.agg-phase-strategy", "TWO_PHASE");
    }
    return Configuration.fromMap(settings);
  }

  /** In a join, a label adds to the events once it has paired, so their total is the last to be right. */
  private record CountsSink(boolean joins) implements Sink<Row> {
    @Override
    public SinkWriter<Row> createWriter(WriterInitContext context) {
      Counts target = counts;
      return new SinkWriter<>() {
        @Override
        public void write(Row row, Context unused) {
          int cell = joins
              ? row.getFieldAs(2)
              : target.cell(row.getFieldAs(2), row.getFieldAs(3), row.getFieldAs(4), row.getFieldAs(5));
          long count = row.getFieldAs(0);
          long added = count - target.cellsAt(row.getFieldAs(1)).getAndSet(cell, count);
          target.pending.add(joins ? -added : 0);
          target.events.add(added);
        }

        @Override
        public void flush(boolean endOfInput) {}

        @Override
        public void close() {}
      };
    }
  }
}
