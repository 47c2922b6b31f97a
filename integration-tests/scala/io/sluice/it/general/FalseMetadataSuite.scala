package io.sluice.it.general

import java.io.File
import java.nio.ByteBuffer
import java.nio.file.Files

import scala.collection.JavaConverters._
import scala.util.Random

import org.apache.orc.OrcProto.RowIndexEntry
import org.apache.parquet.format.{ColumnChunk, Encoding, PageLocation}

import io.sluice.it.{Answer, OrcMetadata, Outcome, ParquetFiles, SluiceSuite}

/** Falsifies one column's statistics or indexes in a sound file, and filters the result at random. */
abstract class FalseMetadataSuite extends SluiceSuite {
  import FalseMetadataSuite._

  protected def rows: Int
  protected def layout: Map[String, String]

  /** `falsify` edits a copy of the sound file, and names a trusted writer in it or not. */
  protected final class Lie(val name: String, val isConsistent: Boolean, val movesRows: Boolean)(
      val falsify: Case => Unit)

  protected lazy val sound: File = dataFiles(
    withConf("spark.sql.parquet.outputTimestampType" -> "TIMESTAMP_MICROS")(write(
      s"""select id, if(id % 7 = 0 or id between 200 and 299, null, int(id div 3)) n,
       |  if(id % 11 = 0, null, concat('s', lpad(string(id div 2), 4, '0'))) s,
       |  if(id % 97 = 5, double('NaN'), double(id)) f,
       |  if(id % 5 = 0, null, cast(timestamp_seconds(id) as timestamp_ntz)) ntz,
       |  sequence(id * 10, id * 10 + id % 3) l
       |from range(0, $rows, 1, 1)""".stripMargin,
      options = layout))).head

  private lazy val schema = spark.read.format(fileFormat).load(sound.getPath).schema

  protected def checkLie(lie: Lie): Unit = test(lie.name) {
    val random = new Random(lie.name.hashCode + sys.env.getOrElse("SLUICE_SEED", "0").toLong)
    for (round <- 0 until 4) {
      val (column, isTrusted) = (random.nextInt(Columns.size), round % 2 == 0)
      val file = falsified(lie, column, isTrusted, random)
      // A false index also harms the columns that a filter on another leaves few rows of.
      for (tested <- Seq(Columns(column), Columns(random.nextInt(Columns.size)))) {
        val filter =
          condition(tested, random) + (if (random.nextInt(4) == 0) s" or ${condition("n", random)}"
                                       else "")
        withClue(s"In ${Columns(column)}, trusted: $isTrusted, where $filter: ")(
          compare(file, filter, lie, isTrusted, round))
      }
    }
    // Each column must jump by the false index, which only a trusted writer's makes it do.
    for (column <- Columns.indices if lie.movesRows) {
      val file = falsified(lie, column, isTrusted = true, random)
      for (quarter <- 1 to 3) {
        val row = quarter * rows / 4 + random.nextInt(rows / 4 - 3)
        withClue(s"In ${Columns(column)}, from row $row: ")(
          compare(file, s"id between $row and ${row + 3}", lie, isTrusted = true, round = quarter))
      }
    }
  }

  private def falsified(lie: Lie, column: Int, isTrusted: Boolean, random: Random) = {
    val file = Files.copy(sound.toPath, new File(s"${newPath()}.$fileFormat").toPath).toFile
    lie.falsify(Case(file, column, isTrusted, random))
    file
  }

  private def compare(file: File, filter: String, lie: Lie, isTrusted: Boolean, round: Int) = {
    def query(file: File): Query = _.schema(schema).load(file.getPath).where(filter)
    def bySparksFormat = Outcome.of(query(file)(spark.read.format(fileFormat)))
    val right = answered(viaSpark(query(sound))).rows
    val ours =
      if (round < 2) native(query(file)).rows
      else natively(withTakeover(answered(bySparksFormat))).rows
    assert(ours.diff(right).isEmpty, "rows that fail the filter, or have another row's values")
    val lost = right.diff(ours)
    if (lost.nonEmpty) {
      assert(lie.isConsistent, "rows were lost by metadata that contradicts itself")
      if (!isTrusted) bySparksFormat match {
        case sparks: Answer => assert(lost.intersect(sparks.rows).isEmpty, "rows that Spark keeps")
        case _ =>
      }
      withConf(s"spark.sql.$fileFormat.filterPushdown" -> false)(
        assert(native(query(file)).rows == right))
    }
  }

  private def condition(column: String, random: Random): String = {
    def literal(row: Int) = column match {
      case "n" => (row / 3).toString
      case "s" => f"'s${row / 2}%04d'"
      case "ntz" => s"cast(timestamp_seconds($row) as timestamp_ntz)"
      case _ => row.toString
    }
    def value = literal(random.nextInt(rows))
    val row = random.nextInt(rows)
    val tested = if (column == "l") "id" else column
    pick(
      random,
      Seq(
        s"$tested = $value",
        s"$tested != $value",
        s"$tested > $value",
        s"$tested <= $value",
        s"$tested between ${literal(row)} and ${literal(row + 70)}",
        Seq.fill(2 + random.nextInt(14))(value).mkString(s"$tested in (", ", ", ")"),
        s"$column is null",
        s"$column is not null",
        s"s like '%${100 + random.nextInt(400)}'"))
  }
}

object FalseMetadataSuite {
  private val Columns = Vector("id", "n", "s", "f", "ntz", "l")

  final case class Case(file: File, column: Int, isTrusted: Boolean, random: Random)

  def pick[T](random: Random, choices: Seq[T]): T = choices(random.nextInt(choices.size))
}

class FalseParquetSuite extends FalseMetadataSuite {
  import FalseMetadataSuite._

  override protected def rows: Int = 4000
  override protected def layout: Map[String, String] = Map(
    "parquet.page.row.count.limit" -> "100",
    "parquet.page.size.row.check.min" -> "50",
    "parquet.dictionary.page.size" -> "4000",
    "parquet.block.size" -> "80000",
    "parquet.bloom.filter.enabled" -> "true",
    "parquet.bloom.filter.max.bytes" -> "1024")

  private final class Chunk(
      val stored: ColumnChunk,
      val rows: Long,
      val body: ParquetFiles.Body,
      val random: Random) {
    def statistics = stored.getMeta_data.getStatistics
    def locations(edit: Seq[PageLocation] => Any) =
      body.editOffsetIndex(stored)(index => edit(index.getPage_locations.asScala.toSeq))
    def scramble(offset: Long, length: Int) = for (_ <- 0 to random.nextInt(3) if length > 0)
      body.bytes(offset.toInt + random.nextInt(length)) = random.nextInt().toByte
  }

  private def lie(name: String, isConsistent: Boolean, movesRows: Boolean = false)(
      edit: Chunk => Any) = checkLie(new Lie(name, isConsistent, movesRows)(lie =>
    ParquetFiles.editTail(lie.file) { (footer, body) =>
      if (!lie.isTrusted) footer.setCreated_by("Polars")
      for (group <- footer.getRow_groups.asScala)
        edit(new Chunk(group.getColumns.get(lie.column), group.getNum_rows, body, lie.random))
    }))

  lie("bounds of only the first values", isConsistent = true)(chunk =>
    chunk.statistics.setMax_value(chunk.statistics.getMin_value))
  lie("bounds of only the last values", isConsistent = true)(chunk =>
    chunk.statistics.setMin_value(chunk.statistics.getMax_value))
  lie("random bounds", isConsistent = true) { chunk =>
    for (bound <- Seq(chunk.statistics.getMin_value, chunk.statistics.getMax_value)
      if bound != null) {
      bound(chunk.random.nextInt(bound.length)) = chunk.random.nextInt().toByte
      if (chunk.random.nextBoolean()) chunk.statistics.setMin_value(bound)
      else chunk.statistics.setMax_value(bound)
    }
  }
  lie("a count of no nulls", isConsistent = true)(_.statistics.setNull_count(0))
  lie("crossed bounds", isConsistent = false) { chunk =>
    val (min, max) = (chunk.statistics.getMin_value, chunk.statistics.getMax_value)
    chunk.statistics.setMin_value(max).setMax_value(min)
  }
  lie("more nulls than values", isConsistent = false)(chunk =>
    chunk.statistics.setNull_count(chunk.rows * 3).setMin_value(chunk.statistics.getMax_value))
  lie("all null beside bounds", isConsistent = false)(chunk =>
    chunk.statistics.setNull_count(chunk.rows))
  lie("all pages said to be keys of the dictionary", isConsistent = true)(
    _.stored.getMeta_data.getEncoding_stats.forEach(_.setEncoding(Encoding.PLAIN_DICTIONARY): Unit))

  lie("the bounds of other pages", isConsistent = true)(chunk =>
    chunk.body.editColumnIndex(chunk.stored) { index =>
      Seq(index.getMin_values, index.getMax_values).foreach(java.util.Collections.rotate(_, 1))
    })
  lie("crossed bounds of pages", isConsistent = false)(chunk =>
    chunk.body.editColumnIndex(chunk.stored) { index =>
      val (min, max) = (index.getMin_values, index.getMax_values)
      index.setMin_values(max).setMax_values(min)
    })
  lie("null pages with bounds", isConsistent = false)(chunk =>
    chunk.body.editColumnIndex(chunk.stored)(_.getNull_pages.replaceAll(_ => true)))
  lie("null pages that the chunk does not have", isConsistent = false)(chunk =>
    chunk.body.editColumnIndex(chunk.stored) { index =>
      index.getNull_pages.replaceAll(_ => true)
      index.getNull_counts.replaceAll(_ => 100L)
      Seq(index.getMin_values, index.getMax_values).foreach(_.replaceAll(_ =>
        ByteBuffer.allocate(0)))
    })

  lie("an empty offset index", isConsistent = false)(chunk =>
    chunk.body.editOffsetIndex(chunk.stored)(_.getPage_locations.clear()))
  lie("an offset index that counts elements", isConsistent = false)(
    _.locations(_.foreach(page => page.setFirst_row_index(page.getFirst_row_index * 2))))
  lie("a page that is missing from the offset index", isConsistent = false)(chunk =>
    chunk.body.editOffsetIndex(chunk.stored) { index =>
      index.getPage_locations.remove(chunk.random.nextInt(index.getPage_locationsSize))
    })
  lie("one page's first row", isConsistent = true, movesRows = true) { chunk =>
    chunk.locations(pages => {
      val page = pick(chunk.random, pages);
      page.setFirst_row_index(page.getFirst_row_index + chunk.random.nextInt(41) - 20)
    })
  }
  lie("the first rows of all later pages", isConsistent = true, movesRows = true) { chunk =>
    chunk.locations(_.drop(1 + chunk.random.nextInt(3)).foreach(page =>
      page.setFirst_row_index(page.getFirst_row_index - 1)))
  }
  lie("the first rows of the pages in the middle", isConsistent = true, movesRows = true) { chunk =>
    val shift = pick(chunk.random, Seq(-20, -1, 1, 20))
    chunk.locations(
      _.drop(1)
        .dropRight(2)
        .foreach(page => page.setFirst_row_index(page.getFirst_row_index + shift)))
  }
  lie("indexes and a bloom filter outside the file", isConsistent = false) { chunk =>
    chunk.stored
      .setOffset_index_offset(1L << 40)
      .setColumn_index_length(Int.MaxValue)
      .getMeta_data
      .setBloom_filter_offset(1L << 40)
  }
  lie("random bytes in an offset index", isConsistent = true)(chunk =>
    chunk.scramble(chunk.stored.getOffset_index_offset, chunk.stored.getOffset_index_length))
  lie("random bytes in a column index", isConsistent = true)(chunk =>
    chunk.scramble(chunk.stored.getColumn_index_offset, chunk.stored.getColumn_index_length))
  lie("random bytes in a bloom filter", isConsistent = true) { chunk =>
    if (chunk.stored.getMeta_data.isSetBloom_filter_offset)
      chunk.scramble(chunk.stored.getMeta_data.getBloom_filter_offset, 40)
  }
}

class FalseOrcSuite extends FalseMetadataSuite {
  import FalseMetadataSuite._

  override protected def fileFormat: String = "orc"

  /** A jump takes three strides to be worth it. */
  override protected def rows: Int = 12000
  override protected def layout: Map[String, String] =
    Map(
      "compression" -> "none",
      "orc.row.index.stride" -> "1000",
      "orc.bloom.filter.columns" -> "id,s")

  private val Cudf = 5

  private def lie(name: String, isConsistent: Boolean, movesRows: Boolean = false)(
      edit: (OrcMetadata, Int, Case) => Any) =
    checkLie(new Lie(name, isConsistent, movesRows)({ lie =>
      val metadata = new OrcMetadata(Files.readAllBytes(lie.file.toPath))
      if (!lie.isTrusted) metadata.footer.setWriter(Cudf)
      edit(metadata, lie.column + 1, lie)
      Files.write(lie.file.toPath, metadata.bytes): Unit
    }))

  private def withPositions(entry: RowIndexEntry)(edit: Long => Long) =
    entry.toBuilder
      .clearPositions()
      .addAllPositions(entry.getPositionsList.asScala.map(old => Long.box(edit(old))).asJava)
      .build

  private def withLastPosition(entry: RowIndexEntry)(edit: Long => Long) = {
    val last = entry.getPositionsCount - 1
    entry.toBuilder.setPositions(last, edit(entry.getPositions(last))).build
  }

  lie("a least value that is too high", isConsistent = true)((file, column, _) =>
    file.editStatistics(column) { stored =>
      if (stored.getIntStatistics.hasMaximum)
        stored.getIntStatisticsBuilder.setMinimum(stored.getIntStatistics.getMaximum)
      if (stored.getStringStatistics.hasMaximum)
        stored.getStringStatisticsBuilder.setMinimum(stored.getStringStatistics.getMaximum)
    })
  lie("crossed bounds", isConsistent = false)((file, column, _) =>
    file.editStatistics(column) { stored =>
      val (numbers, strings) = (stored.getIntStatistics, stored.getStringStatistics)
      if (numbers.hasMaximum)
        stored.getIntStatisticsBuilder.setMinimum(numbers.getMaximum).setMaximum(numbers.getMinimum)
      if (strings.hasMaximum)
        stored.getStringStatisticsBuilder
          .setMinimum(strings.getMaximum)
          .setMaximum(strings.getMinimum)
    })
  lie("no nulls by the flag alone", isConsistent = false)((file, column, _) =>
    file.editStatistics(column)(_.setHasNull(false)))
  lie("more values than rows", isConsistent = false)((file, column, _) =>
    file.editStatistics(column)(_.setNumberOfValues(5000)))
  lie("all null beside bounds", isConsistent = false)((file, column, _) =>
    file.editStatistics(column)(_.setNumberOfValues(0).setHasNull(true)))
  lie("the statistics of other strides", isConsistent = true)((file, column, _) =>
    file.editRowIndex(column) { entries =>
      entries.zip(entries.reverse).map { case (own, other) =>
        own.toBuilder.setStatistics(other.getStatistics).build
      }
    })
  lie("a stride that is missing", isConsistent = false)((file, column, _) =>
    file.editRowIndex(column)(_.tail))
  lie("positions in reverse", isConsistent = false)((file, column, _) =>
    file.editRowIndex(column) { entries =>
      entries.zip(entries.reverse).map { case (own, other) =>
        other.toBuilder.setStatistics(own.getStatistics).build
      }
    })
  lie("positions outside their streams", isConsistent = false)((file, column, _) =>
    file.editRowIndex(column)(_.map(withPositions(_)(_ + (1L << 30)))))
  lie("a row index that is cut short", isConsistent = false)((file, column, _) =>
    file.editStoredIndex(column)(_.dropRight(3)))
  lie("random positions", isConsistent = true, movesRows = true)((file, column, lie) =>
    file.editRowIndex(column)(_.map(withPositions(_)(_ + lie.random.nextInt(3)))))
  lie("one stride's position", isConsistent = true, movesRows = true)((file, column, lie) =>
    file.editRowIndex(column) { entries =>
      val stride = 1 + lie.random.nextInt(entries.size - 1)
      entries.updated(stride, withLastPosition(entries(stride))(_ + 1 + lie.random.nextInt(16)))
    })
  lie("the positions of all later strides", isConsistent = true, movesRows = true)(
    (file, column, lie) =>
      file.editRowIndex(column) { entries =>
        val (right, shifted) = entries.splitAt(1 + lie.random.nextInt(2))
        right ++ shifted.map(withLastPosition(_)(_ + 8))
      })
  lie("random bytes in a row index", isConsistent = true)((file, column, lie) =>
    file.editStoredIndex(column)(stored =>
      stored.updated(lie.random.nextInt(stored.length), lie.random.nextInt().toByte)))
}
