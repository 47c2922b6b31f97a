package io.sluice.it

import java.io.ByteArrayOutputStream

import scala.collection.JavaConverters._

import org.apache.orc.OrcProto._

/** The footer, statistics and row indexes of an uncompressed ORC file, to be edited and written anew. */
final class OrcMetadata(file: Array[Byte]) {
  private val postscriptStart = file.length - 1 - (file.last & 0xff)
  private val postscript = PostScript.parseFrom(file.slice(postscriptStart, file.length - 1))
  private val footerStart = postscriptStart - postscript.getFooterLength.toInt

  val footer: Footer.Builder = Footer.parseFrom(file.slice(footerStart, postscriptStart)).toBuilder
  private val statistics =
    Metadata
      .parseFrom(file.slice(footerStart - postscript.getMetadataLength.toInt, footerStart))
      .toBuilder

  /** Given a column and its stored row index. */
  private var editIndex: (Int, Array[Byte]) => Array[Byte] = (_, stored) => stored

  def editStoredIndex(column: Int)(edit: Array[Byte] => Array[Byte]): Unit =
    editIndex = (own, stored) => if (own == column) edit(stored) else stored

  def editRowIndex(column: Int)(edit: Seq[RowIndexEntry] => Seq[RowIndexEntry]): Unit =
    editStoredIndex(column) { stored =>
      val entries = edit(RowIndex.parseFrom(stored).getEntryList.asScala.toVector)
      RowIndex.newBuilder.addAllEntry(entries.asJava).build.toByteArray
    }

  /** Of the file, of each stripe and of each stride. */
  def editStatistics(column: Int)(edit: ColumnStatistics.Builder => Any): Unit = {
    def edited(stored: ColumnStatistics) = {
      val builder = stored.toBuilder; edit(builder); builder.build
    }
    footer.setStatistics(column, edited(footer.getStatistics(column)))
    for (stripe <- statistics.getStripeStatsBuilderList.asScala)
      stripe.setColStats(column, edited(stripe.getColStats(column)))
    editRowIndex(column)(
      _.map(entry => entry.toBuilder.setStatistics(edited(entry.getStatistics)).build))
  }

  def bytes: Array[Byte] = {
    val out = new ByteArrayOutputStream
    out.write(file, 0, 3)
    val stripes = footer.getStripesList.asScala.toVector.map(writeStripe(_, out))
    val contentLength = out.size.toLong
    val parts = Seq(
      statistics.build.toByteArray,
      footer.build.toBuilder
        .clearStripes()
        .addAllStripes(stripes.asJava)
        .setContentLength(contentLength)
        .build
        .toByteArray)
    val end = postscript.toBuilder
      .setMetadataLength(parts.head.length.toLong)
      .setFooterLength(parts.last.length.toLong)
      .build
      .toByteArray
    out.toByteArray ++ parts.flatten ++ end :+ end.length.toByte
  }

  private def writeStripe(stripe: StripeInformation, out: ByteArrayOutputStream) = {
    val end = (stripe.getOffset + stripe.getIndexLength + stripe.getDataLength).toInt
    val stripeFooter =
      StripeFooter.parseFrom(file.slice(end, end + stripe.getFooterLength.toInt)).toBuilder
    val offset = out.size
    var position = stripe.getOffset.toInt
    for (stream <- stripeFooter.getStreamsBuilderList.asScala) {
      val stored = file.slice(position, position + stream.getLength.toInt)
      val edited =
        if (stream.getKind == Stream.Kind.ROW_INDEX) editIndex(stream.getColumn, stored) else stored
      position += stored.length
      stream.setLength(edited.length.toLong)
      out.write(edited)
    }
    val (indexLength, written) =
      (out.size - offset - stripe.getDataLength, stripeFooter.build.toByteArray)
    out.write(written)
    stripe.toBuilder
      .setOffset(offset.toLong)
      .setIndexLength(indexLength)
      .setFooterLength(written.length.toLong)
      .build
  }
}
