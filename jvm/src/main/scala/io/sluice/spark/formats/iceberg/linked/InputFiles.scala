package io.sluice.spark.formats.iceberg.linked

import java.nio.ByteBuffer

import org.apache.iceberg.exceptions.NotFoundException
import org.apache.iceberg.hadoop.HadoopInputFile
import org.apache.iceberg.io.{InputFile, RangeReadable}
import org.apache.spark.sql.execution.datasources.PartitionedFile

import io.sluice.spark.storage._

/** The ways to the bytes of a file that a table's FileIO has opened. */
private[linked] object InputFiles {

  /** Whatever the FileIO, a file that it opens with Hadoop's stock class is Hadoop's. */
  private def asHadoops(input: InputFile) = input match {
    case hadoop: HadoopInputFile if hadoop.getClass == classOf[HadoopInputFile] => Some(hadoop)
    case _ => None
  }

  def route(input: InputFile, choice: Route.Choice): Route = asHadoops(input) match {
    case Some(hadoop) => Route.of(hadoop.getPath, hadoop.getConf, choice)
    case None => ofFileIo(input, S3FileIo.of(input), choice)
  }

  private def ofFileIo(input: InputFile, s3: Option[S3FileIo], choice: Route.Choice) =
    s3 match {
      // Forcing takes away only the second try, since a FileIO's other settings cannot be ignored.
      case Some(s3) if choice != Route.ForceHadoop =>
        Route.of(s3, Route.Automatic) match {
          case native: Route.Native => native.copy(isForced = choice == Route.ForceNative)
          case other => other
        }
      case Some(s3) => Route.of(s3, choice)
      case None => Route.Hadoop(s"the FileIO gives ${input.getClass.getName}")
    }

  def split(file: PartitionedFile, input: InputFile, choice: Route.Choice): NativeSplit =
    asHadoops(input) match {
      case Some(hadoop) =>
        NativeSplit.onRoute(
          file,
          hadoop.getPath,
          hadoop.getFileSystem,
          route(input, choice),
          skipsCorruptFiles = false)
      case None =>
        val s3 = S3FileIo.of(input)
        NativeSplit.remote(
          file,
          input.location,
          s3.fold("")("/" + _.key),
          new InputFileRanges(input),
          ofFileIo(input, s3, choice),
          skipsCorruptFiles = false)
    }
}

private final class InputFileRanges(file: InputFile) extends RangeSource {

  /** A FileIO tells no two versions apart, so no footer may be reused. */
  override lazy val version: FileVersion =
    FileVersion(file.getLength, "", None, isSettled = false, isImmutable = true)

  override def read(position: Long, into: ByteBuffer, isCancelled: () => Boolean): Unit = {
    val stream = file.newStream()
    try
      stream -> S3FileIo.range(stream, position, into.remaining) match {
        case (_, Some(body)) =>
          try RangeSource.fill(into, body, isCancelled)
          finally body.close()
        // That of ADLS asks for too many bytes.
        case (ranges: RangeReadable, _) if stream.getClass.getSimpleName != "ADLSInputStream" =>
          RangeSource.fillAtOnce(into)(bytes => ranges.readFully(position, bytes))
        case _ =>
          stream.seek(position)
          RangeSource.fill(into, stream, isCancelled)
      }
    catch {
      // S3's stream says so only when it is read in sequence.
      case missing @ HttpStatus(404) =>
        throw new NotFoundException(missing, "Location does not exist: %s", file.location)
    } finally stream.close()
  }

  override def close(): Unit = ()
}
