package org.apache.spark.sql.sluice

import scala.util.Try

import org.apache.hadoop.fs.Path
import org.apache.spark.{SparkRuntimeException, TaskContext}
import org.apache.spark.sql.catalyst.expressions.Expression
import org.apache.spark.sql.errors.QueryExecutionErrors
import org.apache.spark.sql.execution.datasources.DataSourceStrategy
import org.apache.spark.sql.execution.datasources.parquet.ParquetSchemaConverter
import org.apache.spark.sql.internal.SQLConf
import org.apache.spark.sql.sources.Filter
import org.apache.spark.sql.types.{DataType, StructType}
import org.apache.spark.util.Utils

/** The few members of Spark's that Sluice needs and that are private to its `sql` package. */
object SparkInternals {
  def ambiguousName(name: String, matches: String): Throwable =
    QueryExecutionErrors.foundDuplicateFieldInCaseInsensitiveModeError(name, matches)

  def ambiguousId(id: Int, matches: String): Throwable =
    QueryExecutionErrors.foundDuplicateFieldInFieldIdLookupModeError(id, matches)

  def otherTimestampKind(asNtz: Boolean): Throwable =
    if (asNtz) QueryExecutionErrors.cannotConvertOrcTimestampToTimestampNTZError()
    else QueryExecutionErrors.cannotConvertOrcTimestampNTZToTimestampLTZError()

  def invalidReadType(message: String): Throwable =
    Try(ParquetSchemaConverter.checkConversionRequirement(false, message)).failed.get

  def runtimeError(
      condition: String,
      parameters: Map[String, String],
      cause: Throwable): Throwable =
    new SparkRuntimeException(condition, parameters, cause)

  def cannotReadFooter(file: Path, cause: Exception): Throwable =
    QueryExecutionErrors.cannotReadFooterForFileError(file, cause)

  def countInputRecords(rows: Long): Unit =
    Option(TaskContext.get()).foreach(_.taskMetrics().inputMetrics.incRecordsRead(rows))

  /** Another class loader's copy of Sluice may have done so already. */
  def define(key: String, default: Option[String], description: String): Unit =
    SQLConf.synchronized(if (!SQLConf.containsConfigKey(key)) {
      val entry = SQLConf.buildConf(key).doc(description).stringConf
      default.fold[Any](entry.createOptional)(entry.createWithDefault(_)): Unit
    })

  def redact(text: String): String = Utils.redact(SQLConf.get.stringRedactionPattern, text)

  def bytesToString(bytes: Long): String = Utils.bytesToString(bytes)

  def setTaskContext(task: TaskContext): Unit = TaskContext.setTaskContext(task)

  def contains(schema: StructType, test: DataType => Boolean): Boolean =
    schema.existsRecursively(test)

  def sourceFilter(condition: Expression): Option[Filter] =
    DataSourceStrategy.translateFilter(condition, supportNestedPredicatePushdown = true)

  def merge(left: StructType, right: StructType, caseSensitive: Boolean): StructType =
    try left.merge(right, caseSensitive)
    catch {
      case conflict: org.apache.spark.SparkException =>
        throw QueryExecutionErrors.failedMergingSchemaError(left, right, conflict)
    }
}
