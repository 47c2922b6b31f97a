package io.sluice.spark.plan

import com.fasterxml.jackson.databind.util.RawValue
import org.apache.spark.sql.types.StructType

import io.sluice.spark.jni.Json

/**
 * What a scan has promised Spark. Every file is read by it, natively or not.
 *
 * @param filters a row is kept if all are true
 * @param hints only let data be skipped, and Spark applies them. They test only the scan's columns.
 * @param native or else why the whole scan is left to the replaced reader
 */
private[spark] final case class ScanPlan(
    schema: ScanSchema,
    filters: Seq[Expr],
    hints: Seq[Expr],
    output: Output,
    limit: Option[Int],
    @transient native: Either[String, ScanPlan.Native],
    @transient computed: ComputedFilter = ComputedFilter(),
    parameters: Parameters = new Parameters,
    joinFilters: Seq[JoinFilter] = Nil) {

  // `native` and `computed` stay on the driver. These three are what tasks need of them.
  val fallbackReason: Option[String] = native.left.toOption
  val returnsDeletedRows: Boolean = native.forall(_.dialect.returnsDeletedRows)

  /** The native library's `ScanPlan`. */
  val request: Option[Array[Byte]] = native.toOption.map { native =>
    val conjuncts = Expr.canonical(filters)
    native.request(
      "filters" -> conjuncts.map(new RawValue(_)),
      "computed" -> computed.conjuncts.map(_.raw),
      "hints" -> Expr.canonical(hints).diff(conjuncts).map(new RawValue(_)),
      "output" -> output.encoded,
      "limit" -> limit)
  }

  val outputSchema: StructType = output.schema(schema)

  def withComputed(filter: ComputedFilter): ScanPlan =
    copy(computed = filter, parameters = new Parameters)

  def isNative: Boolean = fallbackReason.isEmpty

  def aggregates: Option[Aggregates] = Some(output).collect { case aggregates: Aggregates =>
    aggregates
  }

  def top: Option[Top] = Some(output).collect { case top: Top => top }

  /** Whether Spark's reader gives the output as it is. */
  def isPlain: Boolean = filters.isEmpty && aggregates.isEmpty && schema.metadata.isEmpty

  /** Equal for plans that make the same of the same columns, so that Spark may reuse an exchange. */
  lazy val identity: String = Json.text(
    Seq[Any](
      Expr.canonical(filters),
      computed.identity,
      joinFilters.map(filter => Seq(filter.column, filter.origin)),
      schema.unused.toSeq.sorted,
      aggregates.map(_.toString),
      output.encoded,
      limit))

  /** For EXPLAIN, after the reader's name. */
  def reducing: String = {
    val filtering =
      Some(allFilters ++ joinFilters).filter(_.nonEmpty).map(_.mkString("filtering [", ", ", "]"))
    (filtering ++ top).map(", " + _).mkString
  }

  /** For EXPLAIN. */
  def allFilters: Seq[Expr] = filters ++ computed.conjuncts
}

private[spark] object ScanPlan {

  /** How the native library finds the fields in each file, and whose rules it follows. */
  final case class Native(inputs: Seq[Field], dialect: Dialect, settings: Settings) {
    def request(work: (String, Any)*): Array[Byte] = Json.bytes(
      Json.obj(
        "inputs" -> inputs.map(_.encoded),
        "dialect" -> dialect.encoded,
        "settings" -> settings.encoded,
        "storage" -> settings.storage) ++ work)
  }
}
