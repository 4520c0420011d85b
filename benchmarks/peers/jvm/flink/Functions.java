import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.functions.ScalarFunction;

/** The queries' own functions. They take Flink's internal timestamp, to spare a conversion. */
public final class Functions {
  private static final String TIME = "TIMESTAMP_LTZ(3)";

  static void register(TableEnvironment tables) {
    tables.createTemporarySystemFunction("step_of", StepOf.class);
    tables.createTemporarySystemFunction("prediction_side", PredictionSide.class);
    tables.createTemporarySystemFunction("label_side", LabelSide.class);
    tables.createTemporarySystemFunction("pair_step", PairStep.class);
    tables.createTemporarySystemFunction("pair_cell", PairCell.class);
  }

  public static final class StepOf extends ScalarFunction {
    public long eval(@DataTypeHint(value = TIME, bridgedTo = TimestampData.class) TimestampData time) {
      return Counts.stepOf(time.getMillisecond());
    }
  }

  /** Also counts the predictions, which spares the query a branch for that. */
  public static final class PredictionSide extends ScalarFunction {
    public long eval(
        @DataTypeHint(value = TIME, bridgedTo = TimestampData.class) TimestampData time,
        String model,
        String version,
        Integer prediction) {
      Counts counts = FlinkPeer.counts;
      counts.pending.increment();
      counts.events.increment();
      return Side.ofPrediction(time.getMillisecond(), counts.cell(model, version, 0, prediction));
    }
  }

  public static final class LabelSide extends ScalarFunction {
    public long eval(
        @DataTypeHint(value = TIME, bridgedTo = TimestampData.class) TimestampData time, Integer label) {
      return Side.ofLabel(time.getMillisecond(), label);
    }
  }

  public static final class PairStep extends ScalarFunction {
    public long eval(Long one, Long other) {
      return Side.step(one, other);
    }
  }

  public static final class PairCell extends ScalarFunction {
    public int eval(Long one, Long other) {
      return Side.cell(one, other);
    }
  }
}
